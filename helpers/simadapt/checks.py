"""What bad input meets: errors that name the argument, and warnings about a study."""

import inspect
import warnings
from collections.abc import Sequence
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any


def check_number(
    name: str,
    value: Any,
    low: float | None = None,
    high: float | None = None,
    *,
    whole: bool = False,
    strict: bool = False,
    optional: bool = False,
) -> None:
    """Refuse all but a finite number from `low` to `high`, or between them if `strict`."""
    if optional and value is None:
        return
    if isinstance(value, Integral if whole else Real) and not isinstance(value, bool):
        number = float(value)
        bottom, top = -inf if low is None else low, inf if high is None else high
        if isfinite(number) and (bottom < number < top if strict else bottom <= number <= top):
            return
    kind = "a whole number" if whole else "a number"
    words = ("above", "below") if strict else ("at least", "at most")
    bounds = zip(words, (low, high), strict=True)
    limits = " and ".join(f"{word} {bound:g}" for word, bound in bounds if bound is not None)
    raise ValueError(f"{name} must be {kind}{limits and ', ' + limits}; got {value!r}.")


def require_positive(name: str, value: object) -> None:
    check_number(name, value, 0, strict=True)


def require_whole(name: str, value: object) -> None:
    check_number(name, value, 1, whole=True)


def require_choice(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}; got {value!r}.")


class StudyWarning(UserWarning):
    """A doubt about a user's data. Silence it with `warnings.simplefilter("ignore", ...)`."""


class Doubt(str):
    """A note that is also a warning."""


def warn(doubt: str) -> None:
    """Warn at the line that called the package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("simadapt."):
        level, frame = level + 1, frame.f_back
    warnings.warn(str(doubt), StudyWarning, stacklevel=level)


def some_of(values: Sequence[object], most: int = 5) -> str:
    """The first few values, for a message."""
    listed = ", ".join(map(repr, values[:most]))
    return listed if len(values) <= most else f"{listed} and {len(values) - most:,} more"
