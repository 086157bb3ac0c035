"""From measurements to verdicts, by one rule.

A claim says that a quantity lies in a band. Each filter seed is one draw of the experiment, and
gives one value of the quantity. The paper had a single draw. So a claim

    holds    if the 95% confidence interval of our mean lies inside the band;
    fails    if the 95% prediction interval, which is for one more draw, lies outside the band;
    is open  otherwise.

The verdict is that at our defaults. Other settings are judged alike, and reported beside it.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from simadapt.analysis.cross_validation import corrected_t
from simadapt.experiments.comparison.settings import DEFAULTS

HOLDS, FAILS, OPEN, NOT_CHECKABLE = VERDICTS = "holds", "fails", "open", "not checkable"
RELEASED_WORDS = {HOLDS: "reproduced", FAILS: "differs", OPEN: "too close to call"}

Tables = Mapping[str, pd.DataFrame]
Evidence = Mapping[tuple[str, str], pd.Series]  # by setting and value: a number per filter seed


class Band(NamedTuple):
    """Both ends belong to it."""

    low: float
    high: float
    words: str

    def outcome(self, low: float, high: float) -> str:
        if self.low <= low and high <= self.high:
            return HOLDS
        return FAILS if high < self.low or self.high < low else OPEN


class Claim(NamedTuple):
    section: str
    claim: str
    paper: str
    quantity: str
    band: Band
    evidence: Callable[[Tables], Evidence]  # empty if the claim cannot be checked
    note: Callable[[Tables], str] | None = None  # a cause or a limit, from the tables


def outcomes(claims: Iterable[Claim], tables: Tables) -> pd.DataFrame:
    """A row per claim and setting, with its `verdict`.

    `low` to `high` is the interval of the mean, and `draw_low` to `draw_high` that of one draw.
    `outcome` says where the first lies, and `inside` counts the seeds in the band.
    """
    rows = [
        {"claim": claim.claim, "setting": setting, "value": value} | _test(values, claim.band)
        for claim in claims
        for (setting, value), values in claim.evidence(tables).items()
    ]
    return pd.DataFrame(rows, columns=None if rows else ["claim", "setting", "value", "verdict"])


def _test(values: pd.Series, band: Band) -> dict[str, object]:
    mean, low, high, _ = corrected_t(values, 0)
    _, draw_low, draw_high, _ = corrected_t(values, 1)  # the variance s²(1/n + 1)
    if len(values) == 1:  # a plain count has no interval
        low = high = draw_low = draw_high = mean
    outcome = band.outcome(low, high)
    return {
        "mean": mean,
        "low": low,
        "high": high,
        "draw_low": draw_low,
        "draw_high": draw_high,
        "seeds": len(values),
        "inside": int(values.between(band.low, band.high).sum()),
        "outcome": outcome,
        "verdict": HOLDS if outcome == HOLDS else band.outcome(draw_low, draw_high),
    }


def verdict(found: pd.DataFrame) -> str:
    """The verdict on one claim, from its rows of `outcomes`."""
    return next(iter(found.verdict[found.setting == DEFAULTS]), NOT_CHECKABLE)


def setting_names(rows: pd.DataFrame) -> pd.Series:
    """Such as "defaults" or "rate: 0.1"."""
    return (rows.setting + ": " + rows.value.astype(str)).where(rows.setting != DEFAULTS, DEFAULTS)


def verdict_table(claims: Iterable[Claim], tables: Tables) -> pd.DataFrame:
    """A row per claim: its figures and verdict at the defaults, then a column per other setting.

    `changes` is true if some setting gives another verdict.
    """
    claims = list(claims)
    everything, rows = outcomes(claims, tables), []
    for claim in claims:
        found = everything[everything.claim == claim.claim]
        default, others = found[found.setting == DEFAULTS], found[found.setting != DEFAULTS]
        row = {
            "section": claim.section,
            "claim": claim.claim,
            "paper": claim.paper,
            "quantity": claim.quantity,
            "band": claim.band.words,
            **(_figures(default.iloc[0]) if len(default) else {"ours": "", "one draw": ""}),
            "verdict": verdict(found),
            "note": claim.note(tables) if claim.note else "",
            "changes": found.verdict.nunique() > 1,
        }
        rows.append(row | dict(zip(setting_names(others), others.verdict, strict=True)))
    return pd.DataFrame(rows).fillna("")


def _figures(row: pd.Series) -> dict[str, str]:
    digits = 0 if row.high == row.low or row.high - row.low >= 4 else 1
    mean, low, high, draw_low, draw_high = (
        f"{round(row[end], digits) + 0:,.{digits}f}"
        for end in ("mean", "low", "high", "draw_low", "draw_high")
    )
    if row.high == row.low:
        return {"ours": mean, "one draw": mean}
    return {"ours": f"{mean} ({low} to {high})", "one draw": f"{draw_low} to {draw_high}"}


def judge(claims: Iterable[Claim], tables: Tables) -> pd.DataFrame:
    """`verdict_table` with the words and columns that notebooks of earlier releases select by."""
    table = verdict_table(claims, tables)
    table["at defaults"] = table.verdict.replace(NOT_CHECKABLE, "")
    why = (table.verdict.str.capitalize() + " at the defaults. " + table.note).str.strip()
    return table.assign(why=why, verdict=table.verdict.replace(RELEASED_WORDS))
