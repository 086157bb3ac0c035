"""The report's conclusions in words: its summary, warnings and notes."""

import numpy as np
import pandas as pd

from simadapt.learners.measures import parked_share
from simadapt.report._scores import (
    CHANCE,
    COMBINED,
    EMBEDDING,
    EXTENDED,
    FACETS,
    FEWEST_TRIPLETS,
    LEARNED,
    LOSS_SAVED,
    LOWER,
    PERSONAL,
    UNIFORM,
    UPPER,
    Scores,
)
from simadapt.studies.answers import Answers, Triples

TRIPLETS_PER_FACET, FEWEST_FOR_WEIGHTS = 10, 50  # a rule of thumb for "too few"
NEGLIGIBLE_LOSS = 0.2  # in hundredths of a nat for each vote
FEW_SUBJECTS = 9
NAMED = 5  # in one warning


def lacks_a_facet(scores: Scores) -> bool:
    """Whether one more facet clearly lowers the log loss, which is a finer gauge than accuracy."""
    saved = scores.estimate(scores.table[LOSS_SAVED])
    return _can_judge(scores) and saved.low > 0 and saved.percent > NEGLIGIBLE_LOSS


def falls_behind(scores: Scores) -> bool:
    """Whether the embedding clearly predicts more votes than the facets do."""
    return _can_judge(scores) and scores.gain(COMBINED, FACETS).low > 0


def summary(scores: Scores) -> str:
    def percent(model: str) -> str:
        hits = scores.table[model]
        if model == FACETS and COMBINED in scores:  # it may have been scored on more folds
            hits = hits.where(scores.table[COMBINED].notna())
        return f"{scores.estimate(hits).percent:.1f}%"

    first = FACETS if FACETS in scores else EMBEDDING
    subject = "The facets predict" if first == FACETS else "The embedding predicts"
    clear = _can_judge(scores) and scores.gain(first, CHANCE).low > 0
    against = "where a guess gets" if clear else "which is not clearly more than a guess's"
    sentences = [f"{subject} {percent(first)} of held-out votes, {against} {percent(CHANCE)}."]
    if COMBINED in scores and falls_behind(scores):
        share = np.clip(scores.explained(COMBINED), 0, 100)
        sentences.append(
            f"The embedding with facets predicts {percent(COMBINED)}, so the facets explain "
            f"{share[0]:.0f}% of what it gains over a guess (95% interval {share[1]:.0f} to "
            f"{share[2]:.0f})."
        )
    elif COMBINED in scores and lacks_a_facet(scores):
        sentences.append(
            f"A facet is missing: with one more, learned from the votes, they predict "
            f"{percent(EXTENDED)}."
        )
    elif FACETS in scores and LOWER in scores and scores.gain(LOWER, FACETS).low > 0:
        share = np.clip(scores.explained(LOWER), 0, 100)
        sentences.append(
            f"People predict each other clearly better, so the weights explain at most about "
            f"{share[0]:.0f}% of what people agree on (95% interval {share[1]:.0f} to "
            f"{share[2]:.0f}). This study does not show what is missing."
        )
    elif COMBINED in scores and not clear:
        sentences.append("No embedding does clearly better.")
    elif COMBINED in scores:
        sentences.append(
            "Nothing was found missing: neither an embedding nor one more facet does clearly "
            "better, though more judgments could change that."
        )
    if UPPER in scores:
        sentences.append(
            f"On the repeated triplets, people's agreement puts the best possible common model "
            f"between {percent(LOWER)} and {percent(UPPER)}."
        )
    return " ".join(sentences)


def on_weights(given: Answers, weights: np.ndarray, twins: pd.DataFrame) -> list[str]:
    warnings, triplets = [], given.triplet.max() + 1
    if triplets < (enough := max(FEWEST_FOR_WEIGHTS, TRIPLETS_PER_FACET * len(weights))):
        warnings.append(
            f"Too few judgments: these facets call for at least {enough:,} distinct triplets, and "
            f"the study has {triplets:,}."
        )
    if (weights < 0).any():
        warnings.append("Some weights are negative, so this is not a distance.")
    rows = given.X.reshape(-1, len(weights))
    if (rows.min(axis=0) >= 0).any() and (share := parked_share(rows, weights)) > 0.5:
        warnings.append(
            f"{share:.0%} of the weight is on facets that no judgment opposes, so its size there "
            "is not measured."
        )
    if len(twins):
        pairs = [f"{a!r} and {b!r} (correlation {r:.2f})" for a, b, r in twins.to_numpy()]
        warnings.append(
            f"Some facets are too alike to be told apart with confidence: {_some(pairs)}. Either "
            "can take the other's weight, so a weight near 0 does not show that it is unused."
        )
    return warnings


def on_learning(scores: Scores) -> list[str]:
    def gains(model: str, over: str) -> bool:
        return scores.estimate(scores.table[model] - scores.table[over]).low > 0

    warnings = []
    if not gains(LEARNED, UNIFORM):
        warnings.append(
            "Learning did not help: on held-out judgments the weights are not clearly better than "
            "uniform ones."
        )
    elif scores.gain(LEARNED, UNIFORM).low <= 0:
        warnings.append(
            "Learning did not help, beyond breaking the ties that uniform weights leave."
        )
    if not scores.gain(LEARNED, CHANCE).low > 0:
        warnings.append("The weights do not clearly predict better than a random guess.")
    if PERSONAL in scores and not gains(PERSONAL, LEARNED):
        warnings.append("The subjects' own weights are not clearly better than common ones.")
    return warnings


def on_subjects(checks: pd.DataFrame) -> list[str]:
    flagged = checks[checks.flag != ""]
    return [
        f"Flagged as answering {'in ' * (flag == 'one position')}{flag}: "
        f"{_some([f'subject {name!r}' for name in rows.index.tolist()])}. Their answers are "
        "included in every result."
        for flag, rows in flagged.groupby("flag")
    ]


def on_few_subjects(count: int) -> list[str]:
    if count > FEW_SUBJECTS:
        return []
    return [
        f"The weights' intervals speak for the population, of which {count} subjects tell little. "
        "For these subjects themselves, read the intervals over triplets."
    ]


def on_ceiling(scores: Scores) -> list[str]:
    """A note if the ceiling rests on other votes than the models' scores do."""
    if UPPER not in scores:
        return []
    share = np.average(scores.table[UPPER].notna(), weights=scores.votes)
    if share > 0.95:
        return []
    return [
        f"The noise ceiling rests on the {share:.0%} of the votes whose question was repeated. "
        "Compare it with a model by its gain, which is paired on those votes."
    ]


def on_overlap(train: Triples, test: Triples) -> tuple[list[str], list[str]]:
    """Warnings and notes on what a test set shares with the training data."""
    anchored = train.head_start.shape[1] == test.head_start.shape[1] == 1

    def shared(by_anchor: bool) -> tuple[int, int]:
        keys = [
            pd.MultiIndex.from_arrays([*np.sort(rows).T, rows[:, 0] * by_anchor]).unique()
            for rows in (train.positions, test.positions)
        ]
        return int(keys[1].isin(keys[0]).sum()), len(keys[1])

    warnings, notes = [], []
    (questions, asked), (triplets, shown) = shared(anchored), shared(False)
    if questions:
        warnings.append(
            f"The test set shares {questions:,} of its {asked:,} triplets with the training data. "
            "That flatters every fitted model, and the embeddings most."
        )
    elif triplets:
        notes.append(
            f"The test set shares no question with the training data, but {triplets:,} of its "
            f"{shown:,} triplets are there under another anchor."
        )
    else:
        notes.append("The test set shares no triplet with the training data.")
    if shown < FEWEST_TRIPLETS:
        warnings.append(f"The test set has under {FEWEST_TRIPLETS} triplets: too few to judge by.")
    return warnings, notes


def _can_judge(scores: Scores) -> bool:
    return len(np.unique(scores.triplet)) >= FEWEST_TRIPLETS


def _some(names: list[str]) -> str:
    more = [f"and {len(names) - NAMED:,} more"] if len(names) > NAMED else []
    return "; ".join(names[:NAMED] + more)
