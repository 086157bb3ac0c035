"""The largest study that is accepted. The limits keep a fit within an ordinary machine's memory."""

ITEMS = 500_000
FACETS = 2_000
JUDGMENTS = 5_000_000  # rows
JUDGMENTS_TIMES_FACETS = 100_000_000
MATRIX_ITEMS = 5_000  # in a precomputed distance matrix


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"This study has {size:,} {what}; the limit is {limit:,}.")
