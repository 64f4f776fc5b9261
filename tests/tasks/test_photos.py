import shutil

import numpy as np
import pytest
from helpers import photo_folder
from PIL import Image, ImageOps
from scipy.spatial import cKDTree

import saigbench as sb
from saigbench.core import limits
from saigbench.tasks.photos import cells, folder, reading
from saigbench.tasks.photos.copies import groups_of_copies
from saigbench.testing import check_task

ORANGE = (200, 100, 50)


@pytest.fixture
def photos(tmp_path):
    return photo_folder(tmp_path / "pets", count=10)


def task_of(path, **options):
    return sb.task("photos", path=path, size=32, **options)


def hashes(task, split):
    return {each.tobytes() for each in task.sample(task.available(split), split=split).inputs}


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        ("rgb.JPG", Image.new("RGB", (300, 200), ORANGE), ORANGE),
        ("tiny.WebP", Image.new("RGB", (5, 9), ORANGE), ORANGE),
        ("grey.jpeg", Image.new("L", (40, 40), 90), (90,) * 3),
        ("bits.png", Image.new("1", (40, 40), 1), (255,) * 3),
        ("palette.PNG", Image.new("RGB", (40, 40), ORANGE).quantize(), ORANGE),
        ("deep.png", Image.fromarray(np.full((40, 40), 90 * 257, np.uint16)), (90,) * 3),
        ("print.jpg", Image.new("RGB", (40, 40), ORANGE).convert("CMYK"), ORANGE),
        ("clear.png", Image.new("RGBA", (40, 40), (9, 9, 9, 0)), (255,) * 3),
        ("veiled.png", Image.new("LA", (40, 40), (0, 51)), (204,) * 3),
    ],
)
def test_every_kind_of_image_is_read_as_a_viewer_shows_it(tmp_path, name, image, expected):
    image.save(tmp_path / name)
    (found,) = reading.read([tmp_path / name], 32)
    assert found.shape == (3, 32, 32)
    np.testing.assert_allclose(255 * found.T, np.broadcast_to(expected, (32, 32, 3)), atol=3)


def test_a_palettes_transparent_colour_shows_as_white(tmp_path):
    Image.new("RGB", (40, 40), ORANGE).quantize().save(tmp_path / "a.png", transparency=0)
    assert (reading.read([tmp_path / "a.png"], 32) == 1).all()


def test_an_image_is_turned_upright_and_cropped_without_stretching(tmp_path):
    pixels = np.zeros((32, 96), np.uint8)
    pixels[:, 40:48] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned a quarter clockwise.
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    found = reading.read([tmp_path / "a.png"], 32)[0, 0]
    np.testing.assert_array_equal(found, np.rot90(pixels, -1)[32:64] / 255)


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>"])
def test_a_file_that_is_no_image_is_named_at_once(photos, content):
    (photos / "red" / "broken.jpg").write_bytes(content)
    with pytest.raises(sb.InputError, match=r"broken\.jpg is not a readable image"):
        task_of(photos)


def test_a_file_that_is_cut_short_is_named_at_once(photos):
    cut = photos / "red" / "3.png"
    cut.write_bytes(cut.read_bytes()[:200])
    with pytest.raises(sb.InputError, match=r"3\.png cannot be read"):
        task_of(photos)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_turned_as_pillow_turns_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as image:
        expected = np.asarray(ImageOps.exif_transpose(image))
    np.testing.assert_allclose(255 * reading.read([tmp_path / "a.png"], 32)[0, 0], expected, 1e-6)


def test_damaged_metadata_leaves_the_picture_readable(tmp_path):
    Image.new("RGB", (32, 32), ORANGE).save(tmp_path / "a.png", exif=b"Exif\0\0no tags at all")
    np.testing.assert_allclose(255 * reading.read([tmp_path / "a.png"], 32)[0, :, 0, 0], ORANGE)


def test_a_12_bit_camera_has_one_scale_for_the_whole_folder(tmp_path):
    rng = np.random.default_rng(0)
    for name, top in {"bright": 4096, "dim": 1024}.items():
        (tmp_path / name).mkdir()
        for number in range(5):
            levels = rng.integers(0, top, (32, 32), np.uint16)
            Image.fromarray(levels).save(tmp_path / name / f"{number}.png")
    batch = task_of(tmp_path).sample(2)
    means = batch.inputs.mean(axis=(1, 2, 3))[np.argsort(batch.labels)]
    np.testing.assert_allclose(means, [1 / 2, 1 / 8], atol=0.03)


def test_copies_at_another_size_or_quality_stay_on_one_side(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        for number in range(10):
            picture = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8)).resize((160, 120))
            picture.save(tmp_path / name / f"{number}.bmp")
            picture.resize((80, 60)).save(tmp_path / name / f"{number}.jpg", quality=60)
    splits = folder.of_classes(tmp_path, 0).splits
    train, test = ({each.path[:-4] for each in splits[split]} for split in ("train", "test"))
    assert (len(train), len(test), len(splits["test"]), train & test) == (16, 4, 8, set())


def test_pictures_of_a_fixed_camera_are_no_copies():
    rng = np.random.default_rng(0)
    frames = rng.uniform(0, 255, 256) + rng.normal(size=(40, 256))
    assert len(set(groups_of_copies([*frames, frames[0]]))) == 40


def test_splits_are_known_by_many_names_and_never_taken_for_classes(tmp_path):
    photo_folder(tmp_path / "seg_train", count=4), photo_folder(tmp_path / "Test set", 2, seed=1)
    task = task_of(tmp_path)
    assert (task.classes, task.available("train"), task.available("test")) == (
        ("blue", "red"),
        8,
        4,
    )
    (tmp_path / "seg_train").rename(tmp_path / "lernen")
    with pytest.raises(sb.InputError, match="may be splits"):
        task_of(tmp_path)


def test_folders_that_are_nested_too_deeply_are_refused(photos):
    photos.joinpath("red", *["again"] * 40).mkdir(parents=True)
    with pytest.raises(sb.InputError, match="more than 32 levels"):
        task_of(photos)


def test_limits_are_stated_when_they_are_passed(photos, monkeypatch):
    monkeypatch.setattr(limits, "MOST_PIXELS", 100)
    with pytest.raises(sb.InputError, match=r"\.png is over the limit of 100 pixels"):
        task_of(photos)
    monkeypatch.setattr(limits, "MOST_PHOTOS", 19)
    with pytest.raises(sb.InputError, match="over the limit of 19 files"):
        task_of(photos)


def test_hidden_files_are_ignored_and_other_files_are_reported(photos):
    for name in (".DS_Store", "red/._0.png", "red/Thumbs.db", ".git/a.png", "__MACOSX/a.png"):
        (photos / name).parent.mkdir(exist_ok=True)
        (photos / name).write_text("no image")
    (photos / "red" / "again").symlink_to(photos)
    task = task_of(photos)
    assert (task.classes, task.warnings) == (("blue", "red"), ())
    assert (task.available("train"), task.available("test")) == (16, 4)
    (photos / "red" / "phone.heic").write_text("")
    (warning,) = task_of(photos).warnings
    assert "phone.heic" in warning


def test_identical_files_are_used_once_and_never_on_both_sides(photos):
    shutil.copytree(photos / "red", photos / "red2")
    (photos / "red2").rename(photos / "red" / "backup")
    shutil.copy(photos / "blue" / "0.png", photos / "red" / "misfiled.png")
    for seed in range(3):
        task = task_of(photos, split_seed=seed)
        assert not hashes(task, "train") & hashes(task, "test")
        assert task.available("train") + task.available("test") == 19
    assert sorted(each.split(" are left")[0] for each in task.warnings) == [
        "Copies of another file",
        "Identical files in different classes",
    ]


@pytest.mark.parametrize("held_out", ["test", "Val"])
def test_a_given_split_is_kept_but_for_test_files_that_were_trained_on(tmp_path, held_out):
    train = photo_folder(tmp_path / "train", count=5)
    test = photo_folder(tmp_path / held_out, count=3, seed=1)
    shutil.copy(train / "red" / "0.png", test / "red" / "leak.png")
    task = task_of(tmp_path)
    assert (task.available("train"), task.available("test")) == (10, 6)
    assert hashes(task, "test") == {
        each.tobytes() for each in reading.read(sorted(test.glob("*/[0-9].png")), 32)
    }
    (test / "green").mkdir()
    with pytest.raises(sb.InputError, match="green is a class that train/ lacks"):
        task_of(tmp_path)


def test_a_folder_without_classes_is_refused_with_the_layout(photos):
    with pytest.raises(sb.InputError, match="a subfolder per class"):
        task_of(photos / "red")
    (photos / "green").mkdir()
    with pytest.raises(sb.InputError, match="green has no JPEG"):
        task_of(photos)
    with pytest.raises(sb.InputError, match="There is no folder"):
        task_of(photos / "none")


def test_labels_follow_their_images(photos):
    task = task_of(photos)
    batch, examples = task.sample(4), task.examples(0, 40, 0, removals=False)
    for inputs, labels in (batch.inputs, batch.labels), (examples.inputs, examples.targets[:, 1]):
        np.testing.assert_array_equal((inputs[:, 0] - inputs[:, 2]).mean((1, 2)) > 0, labels)


def test_the_key_follows_content_and_not_names(photos, tmp_path):
    before = task_of(photos).options
    moved = photos.rename(tmp_path / "moved")
    (moved / "red" / "0.png").rename(moved / "red" / "z.png")
    assert task_of(moved).options == before
    Image.new("RGB", (9, 9)).save(moved / "red" / "z.png")
    assert task_of(moved).options != before


@pytest.mark.parametrize("options", [{}, {"fill": "blur", "cells": 7}])
def test_the_task_conforms_and_each_scene_has_cells_of_its_own(photos, options):
    task = task_of(photos, **options)
    check_task(task)
    masks = np.concatenate([task.sample(4, seed).masks for seed in (0, 1)])
    assert (masks.sum(axis=1) == 1).all()
    assert len({each.tobytes() for each in masks}) == 8


@pytest.mark.parametrize(("count", "height", "width"), [(2, 8, 8), (64, 32, 32), (13, 20, 70)])
def test_each_pixel_belongs_to_its_nearest_site_and_no_cell_is_empty(count, height, width):
    uniforms = np.random.default_rng(0).random((20, count, 2))
    first, beyond = cells._grid(count, height, width).transpose(1, 0, 2)
    assert (beyond - first).prod(axis=1).sum() == height * width
    pixels = np.indices((height, width)).reshape(2, -1).T
    for row, owner in zip(uniforms, cells.voronoi(uniforms, height, width), strict=True):
        sites = np.floor(first + row * (beyond - first))
        nearest = cKDTree(sites).query(pixels)[0]
        np.testing.assert_allclose(np.hypot(*(pixels - sites[owner.ravel()]).T), nearest)
        assert len(np.unique(owner)) == count


def test_a_removal_writes_the_mean_training_colour_or_a_blur(photos):
    task, nothing = task_of(photos), np.zeros(16, bool)
    colour = task.sample(16, split="train").inputs.mean(axis=(0, 2, 3))
    filled = task.sample(4).render(nothing)
    np.testing.assert_allclose(filled, np.broadcast_to(colour[:, None, None], filled.shape), 1e-4)
    batch = task_of(photos, fill="blur").sample(4)
    blurred = batch.render(nothing)
    np.testing.assert_allclose(blurred.mean(axis=(2, 3)), batch.inputs.mean(axis=(2, 3)), 1e-4)
    assert np.abs(np.diff(blurred, 2)).mean() < 0.05 * np.abs(np.diff(batch.inputs, 2)).mean()


def test_half_the_training_images_lack_cells(photos):
    task = task_of(photos)
    whole, some = (task.examples(0, 200, 0, removals).inputs for removals in (False, True))
    assert 0.4 < (whole != some).any(axis=(1, 2, 3)).mean() < 0.6


def test_a_removed_bird_shows_the_photograph_behind_it(photos):
    task, plain = sb.task("colour", size=32, backgrounds=photos), sb.task("colour", size=32)
    check_task(task)
    known, seen = {each.tobytes() for each in reading.read(list(photos.glob("*/*")), 32)}, []
    for split in ("train", "test"):
        batch = task.sample(60, split=split)
        seen.append({each.tobytes() for each in batch.render(np.zeros(9, bool))})
        bird = batch.masks.any(axis=1)
        np.testing.assert_array_equal(
            batch.inputs * bird, plain.sample(60, split=split).inputs * bird
        )
    train, test = seen
    assert train | test <= known
    assert len(test) == 4
    assert not train & test
