"""The types of settings, those that say how a study's files are written, and the limits of size."""

from collections.abc import Mapping
from typing import Any, NamedTuple

ITEMS = 500_000
FACETS = 2_000
JUDGMENTS = 5_000_000  # rows
JUDGMENTS_TIMES_FACETS = 100_000_000
MATRIX_ITEMS = 5_000  # in a precomputed distance matrix
FILE_BYTES = 1_000_000_000
CELLS = 100_000_000  # of one text file

KINDS: dict[type, str] = {
    str: "text in quotation marks",
    list: "a list of names",
    dict: "a table of settings",
    int: "a whole number",
}
IN_LAYOUT = "under [judgments] in facets.toml"
TO_SKIP = f'put invalid = "skip" {IN_LAYOUT}'


class Dialect(NamedTuple):
    """How a study's files are written, as far as facets.toml declares it.

    `missing` and `real` are each a list, or a list for each column's name.
    """

    decimal: str | None = None
    encoding: str | None = None
    missing: Any = None  # codes for "unknown"
    real: Any = None  # values that only look like codes, and are to be taken as they are written

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Dialect":
        dialect = cls(*(settings.get(key) for key in cls._fields))
        if dialect.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ","; got {dialect.decimal!r}.')
        try:
            "".encode(dialect.encoding or "utf-8")
        except LookupError as error:
            raise ValueError(str(error)) from None
        for key in ("missing", "real"):
            given = [] if settings.get(key) is None else settings[key]
            for codes in given.values() if isinstance(given, dict) else [given]:
                if not isinstance(codes, list) or {*map(type, codes)} - {int, float, str}:
                    raise ValueError(f'{key} must be a list such as [-99, "none"]; got {codes!r}.')
        return dialect


UNDECLARED = Dialect()


def checked(entry: object, kinds: Mapping[str, type]) -> dict[str, Any]:
    """The settings, once their keys and types are right. One name may stand for a list."""
    if not isinstance(entry, Mapping):
        raise ValueError(f"expected a table of settings; got {entry!r}.")
    settings = {}
    for key, value in entry.items():
        if key not in kinds:
            raise ValueError(f"unknown key {key!r}. Valid choices: {', '.join(kinds)}.")
        if kinds[key] is list and isinstance(value, str | tuple):
            value = [value] if isinstance(value, str) else list(value)
        right = isinstance(value, kinds[key])
        if not right or (kinds[key] is list and not all(isinstance(name, str) for name in value)):
            raise ValueError(f"{key} must be {KINDS[kinds[key]]}; got {value!r}.")
        settings[key] = value
    return settings


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"This study has {size:,} {what}; the limit is {limit:,}.")
