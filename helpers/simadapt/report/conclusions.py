"""The report's conclusions in words: its summary, warnings and notes."""

import numpy as np
import pandas as pd

from simadapt.learners.measures import parked_share
from simadapt.report.scores import (
    CHANCE,
    COMBINED,
    EMBEDDING,
    ESTIMATE,
    EXTENDED,
    FACETS,
    FEWEST_TRIPLETS,
    LEARNED,
    LOSS_SAVED,
    LOWER,
    MINKOWSKI,
    MODELS,
    PERSONAL,
    UNIFORM,
    UPPER,
    Estimate,
    Scores,
)
from simadapt.studies.actions import row_numbers
from simadapt.studies.trials import Trials

TRIPLETS_PER_FACET, FEWEST_FOR_WEIGHTS = 10, 50  # a rule of thumb for "too few"
NEGLIGIBLE_LOSS = 0.2  # in hundredths of a nat for each vote
FEW_SUBJECTS = 9
PEOPLE_DIFFER, GROUPS_DIFFER = 0.01, 0.05  # p-values; only the second test is exact
NAMED = 5  # in one warning


def lacks_a_facet(scores: Scores) -> bool:
    """Whether one more facet clearly improves on the facets' best way of combining.

    The log loss is the finer gauge. But where answers are nearly noiseless a few confident mistakes
    swamp it, so a very clear gain in accuracy counts too.
    """
    losses = scores.losses or scores
    saved = losses.estimate(losses.table[LOSS_SAVED])
    saves_loss = saved.low > 0 and saved.percent > NEGLIGIBLE_LOSS
    more_accurate = _very_clearly(scores.gain(EXTENDED, _best_of_facets(scores)))
    return _can_judge(scores) and (saves_loss or more_accurate)


def falls_behind(scores: Scores) -> bool:
    """Whether the embedding clearly predicts more than the facets do, however they combine."""
    return _can_judge(scores) and scores.gain(COMBINED, _best_of_facets(scores)).low > 0


def summary(scores: Scores, scored: str = "votes", *, searched: bool = True) -> str:
    """`searched` is False if a known cause leaves no room to say that something is missing."""

    def percent(model: str) -> str:
        hits = scores.fair(model)
        if model == FACETS and COMBINED in scores:  # it may have been scored on more folds
            hits = hits.where(scores.table[COMBINED].notna())
        return f"{scores.estimate(hits).percent:.1f}%"

    def explained(reference: str, whole: str) -> str:
        share, low, high = np.clip(scores.explained(reference, best), 0, 100)
        return f"{share:.0f}% of {whole} (95% interval {low:.0f} to {high:.0f})"

    first, best = FACETS if FACETS in scores else EMBEDDING, _best_of_facets(scores)
    subject = "The facets predict" if first == FACETS else "The embedding predicts"
    clear = _can_judge(scores) and scores.gain(first, CHANCE).low > 0
    against = "where a guess gets" if clear else "which is not clearly more than a guess's"
    sentences = [f"{subject} {percent(first)} of held-out {scored}, {against} {percent(CHANCE)}."]
    if best == MINKOWSKI and scores.gain(MINKOWSKI, FACETS).low > 0:
        sentences.append(f"As a Minkowski sum they predict {percent(MINKOWSKI)}.")
    compared = COMBINED in scores and searched
    if compared and falls_behind(scores):
        sentences.append(
            f"The embedding with facets predicts {percent(COMBINED)}, so the facets explain "
            f"{explained(COMBINED, 'what it gains over a guess')}."
        )
    elif compared and lacks_a_facet(scores):
        sentences.append(
            f"A facet is missing: with one more, learned from the {scored}, they predict "
            f"{percent(EXTENDED)}."
        )
    elif searched and FACETS in scores and LOWER in scores and scores.gain(LOWER, best).low > 0:
        sentences.append(
            "People predict each other clearly better, so the weights explain at most about "
            f"{explained(LOWER, 'what people agree on')}. This study does not show what is missing."
        )
    elif compared and not clear:
        sentences.append("No embedding does clearly better.")
    elif COMBINED in scores and clear and not (falls_behind(scores) or lacks_a_facet(scores)):
        sentences.append(
            "Nothing was found missing: neither an embedding nor one more facet does clearly "
            "better, though more judgments could change that."
        )
    return " ".join(sentences + _on_agreement(scores))


def _on_agreement(scores: Scores) -> list[str]:
    """The noise ceiling, without a lower bound that one of our own models has passed."""
    if UPPER not in scores:
        return []
    if not scores.gain(LOWER, CHANCE).low > 0:
        return ["The repeated questions do not clearly show that people agree with each other."]
    lower, estimate, upper = (
        scores.estimate(scores.table[row]).percent for row in (LOWER, ESTIMATE, UPPER)
    )
    common = [model for model in MODELS if model in scores and model != PERSONAL]
    ahead = max(scores.gain(model, LOWER).percent for model in common)
    bounds = "at most" if ahead > 0 else f"between {lower:.1f}% and"
    reached = ", and a model here reaches that" if lower + ahead >= estimate else ""
    return [
        "On the repeated questions, people's agreement puts the best possible common model at "
        f"about {estimate:.1f}% ({bounds} {upper:.1f}%){reached}."
    ]


def on_combination(table: pd.DataFrame) -> list[str]:
    """A sentence for the summary, if the facets clearly do not just add up."""
    if table.empty:
        return []
    exponent, saturation = (Estimate(*row) for row in table.to_numpy())
    found, logs = [], np.log(exponent)
    if _very_clearly(Estimate(*logs)) or _very_clearly(Estimate(*-logs[[0, 2, 1]])):
        found.append(f"the exponent is {_with_interval(exponent)}, where 1 is a sum")
    if _very_clearly(saturation):
        found.append(f"large differences saturate, at {_with_interval(saturation)}")
    return [f"The facets do not simply add up: {', and '.join(found)}."] if found else []


def on_people(p: float, groups: pd.DataFrame) -> list[str]:
    """Sentences for the summary, from the tests of people and of groups."""
    sentences = [f"People differ in their weights ({_p_value(p)})."] if p < PEOPLE_DIFFER else []
    if len(groups) and groups.p.notna().any():
        tests = groups.groupby("facet", sort=False).p.first()
        found = [f"{facet!r} ({_p_value(p)})" for facet, p in tests[tests < GROUPS_DIFFER].items()]
        verdict = f"differ in the weight of {_some(found)}" if found else "have no clear difference"
        sentences.append(f"The groups {verdict}.")
    return sentences


def on_weights(
    given: Trials, weights: np.ndarray, twins: pd.DataFrame, answers: Trials | None = None
) -> list[str]:
    """`answers` are the comparisons, if the trials are not comparisons themselves."""
    warnings, triplets = [], given.unit.max() + 1
    if triplets < (enough := max(FEWEST_FOR_WEIGHTS, TRIPLETS_PER_FACET * len(weights))):
        warnings.append(
            f"Too few judgments: these facets call for at least {enough:,} distinct "
            f"{given.kind.units}, and the study has {triplets:,}."
        )
    if (weights < 0).any():
        warnings.append("Some weights are negative, so this is not a distance.")
    rows = (answers or given).X.reshape(-1, len(weights))
    if (rows.min(axis=0) >= 0).any() and (share := parked_share(rows, weights)) > 0.5:
        warnings.append(
            f"{share:.0%} of the weight is on facets that no judgment contradicts, so its size "
            "there is not measured."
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
        return scores.gain(model, over).low > 0

    if LEARNED not in scores:
        guess = "The embedding does not clearly predict better than a random guess."
        return [] if gains(EMBEDDING, CHANCE) else [guess]
    warnings = []
    if not gains(LEARNED, UNIFORM):
        warnings.append(
            "Learning did not help: on held-out judgments the weights are not clearly better than "
            "uniform ones."
        )
    if not gains(LEARNED, CHANCE):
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


def on_overlap(train: Trials, test: Trials) -> tuple[list[str], list[str]]:
    """Warnings and notes on what a test set shares with the training data."""
    if train.positions.shape[1] != test.positions.shape[1]:
        return [], ["The test set asks another kind of question, so its overlap was not checked."]
    both, units = np.vstack([train.positions, test.positions]), test.kind.units

    def shared(by_anchor: bool) -> tuple[int, int]:
        keys = row_numbers(np.column_stack([np.sort(both), both[:, 0] * by_anchor]))
        asked = np.unique(keys[len(train) :])
        return int(np.isin(asked, keys[: len(train)]).sum()), len(asked)

    warnings, notes = [], []
    anchored = train.kind.anchored and test.kind.anchored
    (questions, asked), (triplets, shown) = shared(anchored), shared(False)
    if questions:
        warnings.append(
            f"The test set shares {questions:,} of its {asked:,} {units} with the training data. "
            "That flatters every fitted model, and the embeddings most."
        )
    elif triplets:
        notes.append(
            f"The test set shares no question with the training data, but {triplets:,} of its "
            f"{shown:,} {units} are there under another anchor."
        )
    else:
        notes.append(f"The test set shares no {units.removesuffix('s')} with the training data.")
    if shown < FEWEST_TRIPLETS:
        warnings.append(f"The test set has under {FEWEST_TRIPLETS} {units}: too few to judge by.")
    return warnings, notes


def _best_of_facets(scores: Scores) -> str:
    return (
        MINKOWSKI if MINKOWSKI in scores and scores.gain(MINKOWSKI, FACETS).percent > 0 else FACETS
    )


def _very_clearly(estimate: Estimate) -> bool:
    """Above 0 by about three standard errors."""
    return bool(estimate.percent > 1.5 * (estimate.high - estimate.percent))


def _with_interval(estimate: Estimate) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(*estimate)


def _p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _can_judge(scores: Scores) -> bool:
    return len(np.unique(scores.triplet)) >= FEWEST_TRIPLETS


def _some(names: list[str]) -> str:
    more = [f"and {len(names) - NAMED:,} more"] if len(names) > NAMED else []
    return "; ".join(names[:NAMED] + more)
