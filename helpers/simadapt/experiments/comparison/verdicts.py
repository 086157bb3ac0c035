"""From measurements to verdicts and their reasons, by one rule.

A claim says that a quantity lies in a band. Under each setting, the quantity is averaged over the
permutations within each filter seed, and gets a 95% t interval over the seeds. The claim *holds*
there if the interval lies inside the band, *fails* if it lies outside, and is otherwise *open*.

    reproduced                       it holds at the defaults, and fails under no setting
    depends on an unstated setting   otherwise, if it holds under some setting
    too close to call                it holds under none, and is open under some
    differs                          it fails under every setting
    not checkable                    the data to test it is not at hand
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from simadapt.analysis.cross_validation import corrected_t
from simadapt.experiments.comparison.settings import DEFAULTS

REPRODUCED, DEPENDS, TOO_CLOSE, DIFFERS, NOT_CHECKABLE = VERDICTS = (
    "reproduced", "depends on an unstated setting", "too close to call", "differs", "not checkable",
)  # fmt: skip
HOLDS, OPEN, FAILS = "holds", "open", "fails"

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
    """A row per claim and setting: the quantity's mean and interval, and what that means."""
    rows = []
    for claim in claims:
        for (setting, value), values in claim.evidence(tables).items():
            mean, low, high, _ = corrected_t(values, 0)
            if len(values) == 1:  # a plain count has no interval
                low = high = mean
            inside = int(values.between(claim.band.low, claim.band.high).sum())
            outcome = claim.band.outcome(low, high)
            rows.append(
                (claim.claim, setting, value, mean, low, high, len(values), inside, outcome)
            )
    columns = ["claim", "setting", "value", "mean", "low", "high", "seeds", "inside", "outcome"]
    return pd.DataFrame(rows, columns=columns)


def judge(claims: Iterable[Claim], tables: Tables) -> pd.DataFrame:
    """A row per claim, with its verdict and the reason."""
    claims = list(claims)
    everything, rows = outcomes(claims, tables), []
    for claim in claims:
        found = everything[everything.claim == claim.claim]
        default = found[found.setting == DEFAULTS]
        note = claim.note(tables) if claim.note else ""
        rows.append(
            {
                "section": claim.section,
                "claim": claim.claim,
                "paper": claim.paper,
                "quantity": claim.quantity,
                "band": claim.band.words,
                "ours": _figure(default.iloc[0]) if len(default) else "",
                "at defaults": default.outcome.iloc[0] if len(default) else "",
                "verdict": verdict(found),
                "why": f"{_reason(found, claim)} {note}".strip(),
            }
        )
    return pd.DataFrame(rows)


def verdict(found: pd.DataFrame) -> str:
    """The verdict on one claim, from its rows of `outcomes`."""
    seen = set(found.outcome)
    if not seen:
        return NOT_CHECKABLE
    if FAILS not in seen and (found.outcome[found.setting == DEFAULTS] == HOLDS).any():
        return REPRODUCED
    if HOLDS in seen:
        return DEPENDS
    return TOO_CLOSE if OPEN in seen else DIFFERS


def _reason(found: pd.DataFrame, claim: Claim) -> str:
    if len(found) == 0 or (len(found) == 1 and found.seeds.iloc[0] == 1):
        return ""
    parts = [
        f"{word} {_settings(found[found.outcome == outcome])}."
        for outcome, word in ((HOLDS, "Holds at"), (OPEN, "Open at"), (FAILS, "Fails at"))
        if (found.outcome == outcome).any()
    ]
    off = np.maximum(claim.band.low - found["mean"], found["mean"] - claim.band.high)
    nearest = found.loc[off.idxmin()]
    if verdict(found) == TOO_CLOSE:
        where = _settings(found.loc[[nearest.name]])
        parts.append(
            f"At {where}, {nearest.inside} of {nearest.seeds} filter seeds are in the band."
        )
    elif verdict(found) == DIFFERS and len(found) > 1:
        parts.append(f"Nearest: {_figure(nearest)} at {_settings(found.loc[[nearest.name]])}.")
    if verdict(found) == DIFFERS and claim.note is None:
        parts.append("Unexplained.")
    return " ".join(parts)


def _settings(rows: pd.DataFrame) -> str:
    """Such as: the defaults; ε 1e-05, 1e-07; rate 0.3."""
    names = []
    for setting, values in rows.groupby("setting", sort=False).value:
        listed = ", ".join(f"({value})" if "," in value else value for value in values)
        names.append("the defaults" if setting == DEFAULTS else f"{setting} {listed}")
    return "; ".join(names)


def _figure(row: pd.Series) -> str:
    digits = 0 if row.high == row.low or row.high - row.low >= 4 else 1
    mean, low, high = (
        f"{round(row[end], digits) + 0:,.{digits}f}" for end in ("mean", "low", "high")
    )
    return mean if row.high == row.low else f"{mean} ({low} to {high})"
