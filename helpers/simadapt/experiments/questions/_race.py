"""Race the rules for choosing questions, on simulated listeners and on recorded judgments."""

from functools import cache
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import brentq
from scipy.special import softmax

from simadapt.analysis.cross_validation import corrected_t, random_places
from simadapt.checks import check_number
from simadapt.collecting.questions import RULES, Questioner, Rule, answer_rows, as_questions
from simadapt.learners.measures import predicted
from simadapt.studies.built_in.shapes import random_triplets
from simadapt.studies.constraints import ITEMS, VOTES, remaining_distances, triplet_numbers
from simadapt.studies.loading import load_study
from simadapt.studies.study import Study
from simadapt.style import BLACK, BLUE, GREY, ORANGE

POOL, HELD_OUT, SIMULATED_ITEMS = 1000, 4000, 500
FEW, MANY, EVERY = 120, 200, 10  # FEW chosen questions race MANY random ones; scored EVERY so many


class Trial(NamedTuple):
    """Questions that may be asked, what the answers would be, and unseen answers to score on."""

    pool: np.ndarray
    odd: np.ndarray
    test_rows: np.ndarray
    test_votes: np.ndarray

    def accuracy(self, weights: np.ndarray) -> float:
        """The percentage of the unseen answers that these weights predict."""
        right = predicted(self.test_rows, weights)
        return float(100 * np.average(right, weights=self.test_votes))


def simulated_trial(facets: int, consistency: float, seed: int) -> Trial:
    """A listener with random weights, scored on its noise-free answers to unseen questions.

    Each facet is the absolute difference in one standard normal feature. The listener answers by
    the softmax, just so sharply that a share `consistency` of the answers are the noise-free ones.
    """
    check_number("consistency", consistency, 1 / 3, 1, strict=True)
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(SIMULATED_ITEMS, facets))
    triplets = random_triplets(SIMULATED_ITEMS, POOL + HELD_OUT, rng)
    questions = remaining_distances(lambda a, b: np.abs(features[a] - features[b]), triplets)
    distances = questions @ rng.dirichlet(np.ones(facets))
    sharpness = brentq(lambda s: softmax(-s * distances, 1).max(1).mean() - consistency, 0, 1e9)
    said = (rng.gumbel(size=distances.shape) - sharpness * distances).argmax(axis=1)
    test_rows = answer_rows(questions[POOL:], distances[POOL:].argmin(axis=1))
    return Trial(questions[:POOL], said[:POOL], test_rows, np.ones(HELD_OUT))


def recorded_trial(study: Study, seed: int) -> Trial:
    """A study's triplets as the pool, each answered by one of its votes, drawn at random.

    A fifth of the triplets, up to `HELD_OUT`, are kept out of the pool, and all their votes scored.
    """
    rng = np.random.default_rng(seed)
    ids, votes = study.judgments[ITEMS].to_numpy(), study.judgments[VOTES].to_numpy()
    triplet = triplet_numbers(study.judgments[ITEMS])
    rank = random_places(triplet, rng)
    held_out = min(HELD_OUT, (triplet.max() + 1) // 5)

    row, odd = np.nonzero(votes)
    counts, rank = votes[row, odd], rank[row]
    test = rank < held_out
    # Within a triplet, the answer with the first vote to arrive is the one that the pool gives.
    order = np.lexsort((rng.exponential(1 / counts), rank))
    drawn = order[np.unique(rank[order], return_index=True)[1]][held_out : held_out + POOL]
    test_rows = answer_rows(as_questions(study, ids[row[test]]), odd[test])
    return Trial(as_questions(study, ids[row[drawn]]), odd[drawn], test_rows, counts[test])


def learning_curve(trial: Trial, rule: Rule, questions: int = MANY) -> pd.DataFrame:
    """The accuracy on unseen answers before the first question, and after every tenth."""
    questioner = Questioner(trial.pool)
    scores = {0: trial.accuracy(questioner.weights)}
    for asked in range(1, questions + 1):
        if (question := questioner.choose(rule)) is None:
            raise ValueError(f"The pool holds {len(trial.pool)} questions, not {questions}.")
        questioner.record(question, trial.odd[question])
        if asked % EVERY == 0:
            scores[asked] = trial.accuracy(questioner.weights)
    return pd.DataFrame({"rule": rule, "questions": list(scores), "accuracy": scores.values()})


def race_simulated(facets: int, consistency: float, seed: int) -> pd.DataFrame:
    """Every rule's learning curve on one simulated listener: a job for `sweep`."""
    name = f"simulated: {facets} facets, {consistency:.0%} consistent"
    return _race(simulated_trial(facets, consistency, seed), name, seed, test_to_train=0.0)


def race_recorded(dataset: str, seed: int) -> pd.DataFrame:
    """Every rule's learning curve on one split of a study's judgments: a job for `sweep`."""
    study = _study(dataset)
    trial = recorded_trial(study, seed)
    test_share = trial.test_votes.sum() / study.judgments[VOTES].to_numpy().sum()
    return _race(trial, study.name, seed, test_to_train=test_share / (1 - test_share))


def mean_curves(curves: pd.DataFrame) -> pd.DataFrame:
    """Each curve's mean over the seeds, with a 95% interval."""
    rows = [
        (*key, *corrected_t(runs.accuracy, runs.test_to_train.mean())[:3])
        for key, runs in curves.groupby(["dataset", "rule", "questions"], sort=False)
    ]
    return pd.DataFrame(rows, columns=["dataset", "rule", "questions", "accuracy", "low", "high"])


def race_results(curves: pd.DataFrame) -> pd.DataFrame:
    """Each rule after `FEW` questions against `MANY` random ones, paired by seed.

    `advantage` is the difference in points, with its 95% interval. `needed` is the first
    scored step from which the rule's mean stays at or above that of `MANY` random ones, if any.
    """
    rows = []
    for dataset, runs in curves.groupby("dataset", sort=False):
        scores = runs.pivot(index="seed", columns=["rule", "questions"], values="accuracy")
        target = scores["random", MANY]
        for rule in RULES:
            advantage = corrected_t(scores[rule, FEW] - target, runs.test_to_train.mean())
            means = scores[rule].mean()
            stays = means[::-1].cummin() >= scores["random"].mean()[MANY]
            rows.append(
                {
                    "dataset": dataset,
                    "rule": rule,
                    "seeds": len(scores),
                    f"after_{FEW}": means[FEW],
                    f"after_{MANY}": means[MANY],
                    "advantage": advantage.mean,
                    "low": advantage.low,
                    "high": advantage.high,
                    "needed": stays.index[stays].min(),
                }
            )
    return pd.DataFrame(rows)


def _race(trial: Trial, dataset: str, seed: int, test_to_train: float) -> pd.DataFrame:
    curves = pd.concat([learning_curve(trial, rule) for rule in RULES], ignore_index=True)
    return curves.assign(dataset=dataset, seed=seed, test_to_train=test_to_train)


_study = cache(load_study)  # a worker runs many seeds on one study


LOOKS = {
    "random": (BLACK, "s--"),
    "entropy": (ORANGE, "^-."),
    "information gain": (BLUE, "o-"),
}


def plot_curves(curves: pd.DataFrame, ax: Axes) -> None:
    """One data set's `mean_curves` from the tenth question on, and the level to reach."""
    (dataset,) = curves.dataset.unique()
    for rule, curve in curves[curves.questions > 0].groupby("rule", sort=False):
        colour, look = LOOKS[str(rule)]
        ax.fill_between(curve.questions, curve.low, curve.high, color=colour, alpha=0.12, lw=0)
        ax.plot(curve.questions, curve.accuracy, look, c=colour, ms=4, markevery=(1, 2), label=rule)
    target = curves.accuracy[(curves.rule == "random") & (curves.questions == MANY)].item()
    ax.axhline(target, color=GREY, linestyle=":", linewidth=1, label=f"{MANY} random questions")
    ax.axvline(FEW, color=GREY, linewidth=0.5)
    # A simulated listener is scored on the answers that it would give without noise.
    answers = "noise-free" if dataset.startswith("simulated") else "unseen"
    ax.set(title=dataset, xlabel="questions answered", ylabel=f"{answers} answers predicted (%)")


def curve_grid(curves: pd.DataFrame) -> Figure:
    """`plot_curves` for each data set, two to a row, with one legend."""
    panels = [panel for _, panel in curves.groupby("dataset", sort=False)]
    rows = (len(panels) + 1) // 2
    figure = plt.figure(figsize=(8.5, 0.4 + 2.8 * rows))
    for k, panel in enumerate(panels):
        plot_curves(panel, figure.add_subplot(rows, 2, k + 1))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure
