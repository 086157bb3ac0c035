"""Every claim of the paper's sections 5.1 to 5.4, as a quantity and a band for it.

The paper's words become bands in one way throughout. *About* a count, or *almost the same*, is
within CLOSE violations. *A few* is from a half to CLOSE, and *none* is under a half. *Far* is more
than FAR, and *no improvement* is a gain of no more than that. *Fewer* or *more* is only a sign.
"""

from typing import Any

import numpy as np
import pandas as pd

from simadapt.course.experiment import stored_table
from simadapt.experiments.comparison.measures import (
    apart,
    count,
    counted,
    final,
    minus,
    minus_best,
    more_scatter,
    sizes,
    tried,
)
from simadapt.experiments.comparison.settings import DEFAULTS, HEAVIER, STEPS
from simadapt.experiments.comparison.verdicts import (
    OPEN,
    Band,
    Claim,
    Evidence,
    Tables,
    judge,
)

CLOSE, FAR = 10, 30  # violations. CLOSE is about as far as results move with the filter's seed.
TABLES = ("counts", "set_sizes", "trials", "filter_seeds", "fewest")  # what the claims read

NEGATIVE, POSITIVE = Band(-np.inf, -1e-9, "below 0"), Band(1e-9, np.inf, "above 0")
NONE, A_FEW = Band(-np.inf, 0.5, "under 0.5"), Band(0.5, CLOSE, f"0.5 to {CLOSE}")
SMALL, NO_GAIN = Band(-np.inf, CLOSE, f"up to {CLOSE}"), Band(-np.inf, FAR, f"up to {FAR}")
CLEARLY, LARGE = Band(CLOSE, np.inf, f"over {CLOSE}"), Band(FAR, np.inf, f"over {FAR}")
UNTESTED = Band(np.nan, np.nan, "")

DESCENT, HARD, SVM = "gradient-descent", "qp-change", "liblinear"
SLACK, SLACK2 = "qp-slack", "qp-slack2"
BOTH, BOTH2, HEAVY = "qp-change-slack", "qp-change-slack2", "qp-change-slack2-heavy"
VALID = [DESCENT, SLACK, SLACK2, BOTH, BOTH2, HEAVY]
EARLY, MIDDLE, WHOLE_RUN = (10, 20, 30, 50, 70, 100), (200, 300, 440), (*STEPS, "final")


def about(count: float, within: float = CLOSE) -> Band:
    words = f"{count - within:,g} to {count + within:,g}" if within else f"{count:,}"
    return Band(count - within, count + within, words)


def _round_trip(tables: Tables) -> Evidence:
    """Only a disagreement would be evidence."""
    distance = abs(count(tables, "net") - 860) + abs(count(tables, "net votes") - 6898)
    return {(DEFAULTS, ""): pd.Series([distance])} if distance else {}


def _annealed(tables: Tables) -> Evidence:
    finals = tables["filter_seeds"].query("learner == 'fewest-violations'")
    return {(DEFAULTS, ""): finals.violations}


def _bracket(tables: Tables) -> str:
    least, most = tables["fewest"].iloc[0][["at_least", "at_most"]]
    greedy = count(tables, "all") - count(tables, "selected")
    return (
        f"The estimate rests on a greedy search, which leaves out {greedy} here. With filter seed "
        f"0 the fewest possible is proven to lie from {least:.0f} to {most:.0f}."
    )


# fmt: off
ABOUT_THE_DATA = [
    Claim(
        "5.1", "Tags after merging", "99", "", UNTESTED, lambda t: {},
        lambda t: "The paper does not list its merges. We have a later release of the tags, "
        f"with {count(t, 'tags')}.",
    ),
    Claim(
        "5.2", "Votes before cancelling", "7,650 votes; 1,598 distinct edges", "", UNTESTED,
        lambda t: {}, lambda t: "It needs the raw votes; the release has only their differences.",
    ),
    Claim(
        "5.2", "Constraints (votes) after cancelling", "860 (6,898)",
        "distance from both counts", about(0, 0), _round_trip,
        lambda t: f"We get {count(t, 'net')} ({count(t, 'net votes'):,}), but that is no test: our "
        "votes are rebuilt from the release's constraints.",
    ),
    Claim(
        "5.2", "Constraints after the cycle filter", "674",
        "constraints left by the filter as described", about(674, 0), counted("directed"),
        lambda t: f"{count(t, 'net') - count(t, 'directed')} edges close a directed cycle. "
        f"Rejecting undirected cycles too leaves {count(t, 'all')}, and we use those.",
    ),
    Claim(
        "5.2", "Votes after the cycle filter", "6,007", "votes left by the undirected filter",
        about(6007, 60), sizes("votes", ("filter", "best of many orders", "votes_repeated")),
    ),
    Claim(
        "5.2", "No weights satisfy the full set, so QPmin(Δw) has no answer", "none do",
        "1 if a linear program finds some", NONE, sizes("satisfiable"),
    ),
    Claim(
        "5.2", "Size of the selected set", "521", "constraints", about(521),
        sizes("selected_most", ("selected set", "one order", "selected_mean")),
    ),
    Claim(
        "5.2", "One facet for all tags shrinks the selected set", "drastically",
        "constraints lost", LARGE, sizes("selected_first - selected_first_tags_merged"),
    ),
    Claim(
        "5.3", "The fewest violations possible with valid weights", "about 150",
        "the fewest that annealing finds", about(150), _annealed, _bracket,
    ),
]

# Section 5.4: the claim, the paper's words, the quantity, its band, the evidence, perhaps a note.
ON_THE_SELECTED_SET: list[tuple[Any, ...]] = [
    ("The three earlier learners are almost identical, selected set", "almost identical",
     "mean gap between the curves", SMALL,
     tried(apart([DESCENT, HARD, SVM], "selected", WHOLE_RUN))),
    ("LibLinear starts a little steeper, selected set", "a bit steeper",
     "LibLinear minus the better of the other two, steps 10 to 100", NEGATIVE,
     tried(minus_best(SVM, [DESCENT, HARD], "selected", EARLY))),
    ("LibLinear scatters more from step 50 to 80, selected set", "a little more",
     "deviation between runs, minus QPmin(Δw)'s", POSITIVE,
     tried(more_scatter(SVM, HARD, "selected", (50, 70)))),
    ("QPmin(Δw) ends without violations, selected set", "0",
     "final violations", NONE, tried(final(HARD, "selected"))),
    ("GradDesc stops just short, selected set", "a few",
     "final violations", A_FEW, tried(final(DESCENT, "selected"))),
    ("LibLinear stops just short, selected set", "a few",
     "final violations", A_FEW, tried(final(SVM, "selected"))),
    ("Slack alone is almost identical to QPmin(Δw), selected set", "almost identical",
     "mean gap between the three curves", SMALL,
     tried(apart([HARD, SLACK, SLACK2], "selected", WHOLE_RUN))),
    ("QPmin(ξ) finds a solution, selected set", "0",
     "final violations", NONE, tried(final(SLACK, "selected"))),
    ("QPmin(Δw+ξ) finds a solution, selected set", "0",
     "final violations", NONE, tried(final(BOTH, "selected"))),
    ("QPmin(Δw+ξ²) falls short, selected set", "about 40",
     "final violations", about(40), tried(final(BOTH2, "selected"))),
    ("κ = 10⁵ converges too slowly, selected set", "too slowly",
     "minus QPmin(Δw+ξ), steps 200 to 440", CLEARLY, tried(minus(HEAVY, BOTH, "selected", MIDDLE))),
]

ON_THE_FULL_SET: list[tuple[Any, ...]] = [
    ("LibLinear learns fastest", "fastest",
     "LibLinear minus the best other, steps 10 to 100", NEGATIVE,
     tried(minus_best(SVM, VALID, "all", EARLY))),
    ("LibLinear scatters more than GradDesc", "slightly more",
     "difference of the deviations between runs", POSITIVE,
     tried(more_scatter(SVM, DESCENT, "all", STEPS))),
    ("LibLinear ends ahead of GradDesc", "by about 30",
     "GradDesc minus LibLinear", about(30), tried(minus(DESCENT, SVM, "all"))),
    ("LibLinear ends ahead of every valid learner", "significantly fewer",
     "LibLinear minus the best of them", NEGATIVE, tried(minus_best(SVM, VALID, "all"))),
    ("LibLinear's weights are invalid", "some are negative",
     "negative weights", POSITIVE, tried(final(SVM, "all", "negative"))),
    ("Only a few of LibLinear's weights are negative", "a few",
     "negative weights", A_FEW, tried(final(SVM, "all", "negative"))),
    ("QPmin(ξ) is no better than uniform weights", "almost no gain",
     "final gain over uniform", NO_GAIN, tried(lambda r: r.gain(SLACK, "all"))),
    ("QPmin(ξ) ends far behind QPmin(ξ²)", "only the second works",
     "their difference", LARGE, tried(minus(SLACK, SLACK2, "all"))),
    ("QPmin(ξ)'s scatter grows", "it increases",
     "deviation between runs at the end, minus that at step 30", POSITIVE,
     tried(lambda r: r.scatter(SLACK, "all", "final") - r.scatter(SLACK, "all", 30))),
    ("QPmin(ξ²) gains nothing in its first 30 steps", "no gain",
     "gain over uniform at step 30", SMALL, tried(lambda r: r.gain(SLACK2, "all", 30))),
    ("QPmin(ξ²) is ahead of GradDesc by step 100", "ahead",
     "QPmin(ξ²) minus GradDesc", NEGATIVE, tried(minus(SLACK2, DESCENT, "all", 100))),
    ("QPmin(ξ²) ends ahead of GradDesc", "ahead",
     "QPmin(ξ²) minus GradDesc", NEGATIVE, tried(minus(SLACK2, DESCENT, "all"))),
    ("GradDesc starts faster than QPmin(Δw+ξ)", "for 70 steps",
     "GradDesc minus QPmin(Δw+ξ), steps 10 to 70", NEGATIVE,
     tried(minus(DESCENT, BOTH, "all", EARLY[:-1]))),
    ("QPmin(ξ²) is ahead of QPmin(Δw+ξ) in the middle", "slightly",
     "QPmin(ξ²) minus QPmin(Δw+ξ), steps 200 to 440", NEGATIVE,
     tried(minus(SLACK2, BOTH, "all", MIDDLE))),
    ("QPmin(Δw+ξ) ends near 150", "just under 150",
     "final violations", about(150), tried(final(BOTH, "all"))),
    ("QPmin(Δw+ξ) is the best valid learner", "best",
     "QPmin(Δw+ξ) minus the best other", NEGATIVE, tried(minus_best(BOTH, VALID, "all"))),
    ("GradDesc, QPmin(ξ²) and QPmin(Δw+ξ) end close together", "very small differences",
     "highest minus lowest", SMALL, tried(apart([DESCENT, SLACK2, BOTH], "all", ["final"]))),
    ("QPmin(Δw+ξ²), phase 1: no gain up to step 440", "no gain",
     "gain over uniform, steps 200 to 440", NO_GAIN,
     tried(lambda r: r.gain(BOTH2, "all", MIDDLE))),
    ("QPmin(Δw+ξ²), phase 2: at uniform weights until step 525", "no gain, no scatter",
     "gain over uniform, steps 480 and 520", NO_GAIN,
     tried(lambda r: r.gain(BOTH2, "all", (480, 520)))),
    ("QPmin(Δw+ξ²), phase 3: it ends with the others", "comparable",
     "QPmin(Δw+ξ²) minus QPmin(Δw+ξ)", about(0), tried(minus(BOTH2, BOTH, "all"))),
    ("κ = 10⁵ adapts earlier than κ = 1", "earlier",
     "their difference, steps 100 to 300", NEGATIVE,
     tried(minus(HEAVY, BOTH2, "all", (100, 200, 300)))),
    ("κ = 10⁵ scatters more than QPmin(Δw+ξ)", "very high variance",
     "ratio of the deviations between runs", Band(1.5, np.inf, "over 1.5"),
     tried(lambda r: r.scatter(HEAVY, "all", STEPS) / r.scatter(BOTH, "all", STEPS))),
    ("κ = 10⁵ is still behind QPmin(Δw+ξ)", "inferior",
     "their difference over the whole run", POSITIVE, tried(minus(HEAVY, BOTH, "all", WHOLE_RUN))),
    ("A higher κ gains nothing more", "no significant gain",
     "κ = 10⁵ minus κ = 10⁷ over the whole run", SMALL,
     tried(minus(HEAVY, HEAVIER, "all", WHOLE_RUN))),
    ("Table 3's times", "up to 28 s", "", UNTESTED, lambda t: {},
     lambda t: "The times, and their order, belong to the paper's machine and programs."),
]
# fmt: on
CLAIMS = ABOUT_THE_DATA + [Claim("5.4", *row) for row in ON_THE_SELECTED_SET + ON_THE_FULL_SET]


def claims(tables: Tables) -> pd.DataFrame:
    """The verdicts as the first release's notebooks read them, which have no word for open ones.

    Those are left out. Any of TABLES that is not given is read from figures/tables.
    """
    complete = {name: tables[name] if name in tables else stored_table(name) for name in TABLES}
    rows = judge(CLAIMS, complete)
    rows["ours"] = (rows.quantity + ": " + rows.ours).where(rows.ours != "", "")
    return rows.loc[rows["at defaults"] != OPEN, ["claim", "paper", "ours", "verdict", "why"]]
