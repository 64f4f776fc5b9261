"""One image file, as a viewer would show it."""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from saigbench.core import limits
from saigbench.core.arrays import Array, Floats
from saigbench.core.errors import InputError, describe

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
THUMBNAIL = 16
_TURN = Image.Transpose
_UPRIGHT = {2: _TURN.FLIP_LEFT_RIGHT, 3: _TURN.ROTATE_180, 4: _TURN.FLIP_TOP_BOTTOM}
_UPRIGHT |= {5: _TURN.TRANSPOSE, 6: _TURN.ROTATE_270, 7: _TURN.TRANSVERSE, 8: _TURN.ROTATE_90}


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        # Pillow warns of odd metadata, and of sizes that are refused below.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > limits.MOST_PIXELS:
                raise Image.DecompressionBombError
            if image.mode == "F":
                raise InputError(f"{path} holds floats of no known range. Save it as a PNG.")
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} is over the limit of {limits.MOST_PIXELS:,} pixels. Shrink it."
        ) from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is not a readable image. Replace or remove it.") from None
    except Exception as error:  # Pillow's decoders raise errors of many kinds.
        raise InputError(
            f"{path} cannot be read ({describe(error)}). Replace or remove it."
        ) from None


def _shown(image: Image.Image, size: int) -> Image.Image:
    """Upright, and in RGB or else in floats that hold its 16-bit grey levels."""
    # A large JPEG decodes several times faster at a fraction of its size.
    image.draft(None, (2 * size, 2 * size))
    image.load()
    # ImageOps.exif_transpose also writes the metadata back, which fails where that is damaged.
    with suppress(Exception):
        image = image.transpose(_UPRIGHT[image.getexif()[ExifTags.Base.Orientation]])
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16 bits at 255, which turns the picture white.
        levels = np.asarray(image)
        if levels.min() < 0 or levels.max() > 65535:
            raise ValueError("its values go beyond 16 bits")
        return Image.fromarray(levels.astype(np.float32))
    if image.mode.endswith("A") or "transparency" in image.info:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def upright(path: Path) -> Image.Image:
    """The whole image, in 8-bit RGB."""
    with _opened(path) as image:
        shown = _shown(image, max(image.size))
    if shown.mode == "F":
        shown = Image.fromarray(np.uint8(np.asarray(shown) / 257))
    return shown.convert("RGB")


def survey(path: Path) -> tuple[bytes, Array, int]:
    """A hash of the file, a flat grey thumbnail, and the top level of a 16-bit image, or 0."""
    with _opened(path) as image, path.open("rb") as file:
        shown = _shown(image, 4 * THUMBNAIL)
        top = int(np.asarray(shown).max()) if shown.mode == "F" else 0
        small = shown.convert("F").resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR)
        levels = np.asarray(small).ravel() / (257 if top else 1)
        return hashlib.file_digest(file, "sha256").digest()[:16], levels.astype(np.float16), top


def read(paths: Sequence[Path], size: int, white: int = 65535) -> Floats:
    """Each image's middle square, upright, in RGB from 0 to 1. -> float32 (N, 3, size, size).

    `white` is the top level of 16-bit images.
    """
    pixels = np.empty((len(paths), 3, size, size), np.float32)
    for row, path in zip(pixels, paths, strict=True):
        with _opened(path) as image:
            square = ImageOps.fit(_shown(image, size), (size, size), Image.Resampling.BICUBIC)
        levels = np.atleast_3d(np.asarray(square)).transpose(2, 0, 1)
        row[:] = levels.clip(0, white) * (255 / white) if square.mode == "F" else levels
    pixels /= 255
    return pixels
