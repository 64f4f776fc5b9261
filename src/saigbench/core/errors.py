"""The errors that saigbench raises on purpose."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause and the fix."""


class Inapplicable(Exception):
    """An explainer cannot apply to this model or modality. It is recorded as skipped."""


class SaigbenchWarning(UserWarning):
    """A result was computed, but there is a reason to doubt it."""


def unknown(kind: str, name: object, valid: Iterable[object]) -> InputError:
    """The error for a name that is not among the valid ones."""
    names = [str(each) for each in valid]
    folded = {each.casefold(): each for each in names}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean '{folded[nearest[0]]}'?" if nearest else ""
    listing = f"Valid: {', '.join(names)}." if names else "It takes none."
    return InputError(f"Unknown {kind} '{name}'.{hint} {listing}")


def describe(error: BaseException) -> str:
    """One line on an error raised by code that is not ours."""
    message = " ".join(str(error).split())[:400]
    return message if isinstance(error, InputError) else f"{type(error).__name__}: {message}"
