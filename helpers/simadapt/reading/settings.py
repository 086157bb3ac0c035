"""The types of settings, and those that say how a study's files are written."""

from collections.abc import Mapping
from typing import Any, NamedTuple

KINDS: dict[type, str] = {
    str: "text in quotation marks",
    list: "a list of names",
    dict: "a table of settings",
    int: "a whole number",
}


class Dialect(NamedTuple):
    """How a study's files are written, as far as facets.toml declares it."""

    decimal: str | None = None
    encoding: str | None = None
    missing: Any = None  # codes for "unknown": a list, or a list for each column's name

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Dialect":
        dialect = cls(*(settings.get(key) for key in cls._fields))
        if dialect.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ","; got {dialect.decimal!r}.')
        try:
            "".encode(dialect.encoding or "utf-8")
        except LookupError as error:
            raise ValueError(str(error)) from None
        for codes in dialect.missing_by_column().values():
            if not isinstance(codes, list) or any(type(c) not in (int, float, str) for c in codes):
                raise ValueError(f'missing must be a list such as [-99, "none"]; got {codes!r}.')
        return dialect

    def missing_by_column(self) -> dict[str | None, Any]:
        """The codes for "unknown". Those under None hold for every column."""
        if isinstance(self.missing, dict):
            return self.missing
        return {} if self.missing is None else {None: self.missing}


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
        if right and kinds[key] is list:
            right = all(isinstance(name, str) for name in value)
        if not right:
            raise ValueError(f"{key} must be {KINDS[kinds[key]]}; got {value!r}.")
        settings[key] = value
    return settings


ITEMS = 500_000
FACETS = 2_000
JUDGMENTS = 5_000_000  # rows
JUDGMENTS_TIMES_FACETS = 100_000_000
MATRIX_ITEMS = 5_000  # in a precomputed distance matrix


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"This study has {size:,} {what}; the limit is {limit:,}.")
