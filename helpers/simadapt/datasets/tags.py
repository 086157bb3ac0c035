"""The paper's five steps of tag cleaning, driven by tag_merges.toml (notebook 01)."""

import tomllib
from pathlib import Path

import pandas as pd

MERGES: dict[str, dict[str, list[str]]] = tomllib.loads(
    Path(__file__).with_name("tag_merges.toml").read_text(encoding="utf-8")
)
MERGE_STEPS = ("plurals", "spelling", "synonyms", "meta-tags")


def cleaning_steps(raw: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The clips x tags table of booleans before the first step and after each."""
    tags = raw.astype(bool)
    steps = {"raw": tags}
    for step in MERGE_STEPS:
        steps[step] = tags = _merge(tags, MERGES[step])
    steps["unused removed"] = tags = tags.loc[:, tags.any()]
    steps["as released"] = tags.drop(columns=MERGES["exceptions"]["dropped"], errors="ignore")
    return steps


def clean_tags(raw: pd.DataFrame) -> pd.DataFrame:
    return cleaning_steps(raw)["as released"].sort_index(axis=1)


def _merge(tags: pd.DataFrame, groups: dict[str, list[str]]) -> pd.DataFrame:
    columns = dict(tags.items())
    for kept, members in groups.items():
        if present := [columns[tag] for tag in (kept, *members) if tag in columns]:
            columns[kept] = pd.concat(present, axis=1).any(axis=1)
    gone = {tag for members in groups.values() for tag in members}
    gone -= set(MERGES["exceptions"]["stays"])
    return pd.DataFrame({tag: column for tag, column in columns.items() if tag not in gone})
