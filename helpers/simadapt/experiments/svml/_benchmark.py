"""Run every method on the same splits, and compare the methods in pairs (notebook 14)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from simadapt.analysis.cross_validation import corrected_t
from simadapt.datasets.uci import LabelledData, load_labelled
from simadapt.experiments.svml._contestants import METRIC_LEARNERS, two_step
from simadapt.experiments.svml._protocol import TEST_SHARE, euclidean_svm, joint_svml, split_numbers
from simadapt.jobs import sweep

REFERENCE = "SVM 5-fold"
METHODS = (
    "SVM 1-fold", "SVM 3-fold", REFERENCE,
    "ITML + SVM", "NCA + SVM", "LMNN + SVM",
    "SVML spherical", "SVML diagonal", "SVML full",
    "Euclidean + k-NN", "ITML + k-NN", "NCA + k-NN", "LMNN + k-NN",
)  # fmt: skip
TEST_TO_TRAIN = TEST_SHARE / (1 - TEST_SHARE)


def run_benchmark(n_splits: Mapping[str, int], seed: int = 0, n_jobs: int = -1) -> pd.DataFrame:
    """A row for each data set, split and method. `n_splits` gives each set's number of splits."""
    numbers = {name: split_numbers(seed, count) for name, count in n_splits.items()}
    return run_splits(numbers, n_jobs)


def run_splits(numbers: Mapping[str, Sequence[int]], n_jobs: int = -1) -> pd.DataFrame:
    """The same, for the splits with these numbers. The stored tables number theirs from 0."""
    splits = [job for name in numbers for job in split_jobs(load_labelled(name), numbers[name])]
    families = (
        ("Euclidean SVMs", euclidean_svm, "folds", (1, 3, 5)),
        ("SVML", joint_svml, "metric", ("spherical", "diagonal", "full")),
        ("Metric, then classifier", two_step, "learner", tuple(METRIC_LEARNERS)),
    )
    results = [
        sweep(task, [s | {key: v} for s in splits for v in values], label=label, n_jobs=n_jobs)
        for label, task, key, values in families
    ]
    return pd.concat(results, ignore_index=True)


def split_jobs(data: LabelledData, numbers: Sequence[int]) -> list[dict[str, Any]]:
    """For each split, the arguments that every method's job takes."""
    shared = {"dataset": data.name, "features": data.features, "labels": data.labels}
    return [shared | {"split": number} for number in numbers]


def by_split(results: pd.DataFrame, column: str = "error_percent") -> pd.DataFrame:
    """One row per data set and split, one column per method."""
    return results.pivot(index=["dataset", "split"], columns="method", values=column)


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """For each set and method: error, paired differences with corrected intervals, and time.

    `difference` is from the 5-fold search. `p_against_best` tests against the method with the
    lowest mean error on that set. With one split there are no intervals and no tests.
    """
    errors, seconds = by_split(results), by_split(results, "cpu_seconds")
    subsampled = by_split(results, "subsampled")
    rows = []
    for dataset in results["dataset"].unique():
        error, time = errors.loc[dataset], seconds.loc[dataset].mean()
        best = error[error.mean().round(3).idxmin()]  # rounding noise must not break a tie
        for method in METHODS:
            own = corrected_t(error[method], TEST_TO_TRAIN)
            paired = corrected_t(error[method] - error[REFERENCE], TEST_TO_TRAIN)
            rows.append(
                {
                    "dataset": dataset,
                    "method": method,
                    "splits": len(error),
                    "error_percent": own.mean,
                    "error_low": own.low,
                    "error_high": own.high,
                    "difference": paired.mean,
                    "difference_low": paired.low,
                    "difference_high": paired.high,
                    "p_value": paired.p_value,
                    "p_against_best": corrected_t(error[method] - best, TEST_TO_TRAIN).p_value,
                    "cpu_seconds": time[method],
                    "times_faster": time[REFERENCE] / time[method],
                    "subsampled": bool(subsampled.loc[dataset, method].any()),
                }
            )
    return pd.DataFrame(rows)


def overall(summary: pd.DataFrame) -> pd.DataFrame:
    """For each method, means over the sets: arithmetic for errors, geometric for speed."""
    means = summary.groupby("method", sort=False).agg(
        error_percent=("error_percent", "mean"),
        difference=("difference", "mean"),
        times_faster=("times_faster", lambda ratios: np.exp(np.log(ratios).mean())),
    )
    return means.reset_index()


def mean_by_set(results: pd.DataFrame, column: str = "error_percent") -> pd.DataFrame:
    """A row for each set and a column for each method, in their order of appearance."""
    return results.pivot_table(column, "dataset", "method", sort=False)


def method_means(results: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean error over the sets, and the geometric mean of its speed ratios."""
    seconds = mean_by_set(results, "cpu_seconds")
    ratios = seconds.rdiv(seconds[REFERENCE], axis=0)
    means = {
        "error_percent": mean_by_set(results).mean(),
        "times_faster": np.exp(np.log(ratios).mean()),
    }
    return pd.DataFrame(means).reset_index()


def compare(results: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """For each pair: the first method's error minus the second's, averaged over the sets.

    `low` and `high` are a 95% interval for these very sets, from the corrected variance of each;
    a set with one split has none. `across_low` and `across_high` are a t interval over the sets'
    means. It is too narrow for other sets if these agree by luck, so quote the wider of the two.
    `clearly_better` and `clearly_worse` count the sets whose own interval excludes 0.
    """
    errors = by_split(results)
    rows = []
    for method, against in pairs:
        by_set = (errors[method] - errors[against]).groupby("dataset")
        each = pd.DataFrame([corrected_t(own, TEST_TO_TRAIN) for _, own in by_set])
        across = corrected_t(each["mean"], 0)
        half_width = _half_width(by_set.var(), by_set.size())
        rows.append(
            {
                "method": method,
                "against": against,
                "difference": across.mean,
                "low": across.mean - half_width,
                "high": across.mean + half_width,
                "across_low": across.low,
                "across_high": across.high,
                "clearly_better": int((each["high"] < 0).sum()),
                "clearly_worse": int((each["low"] > 0).sum()),
            }
        )
    return pd.DataFrame(rows)


def _half_width(variances: pd.Series, splits: pd.Series) -> float:
    """Of the mean of independent sets' means, with Welch and Satterthwaite's degrees of freedom."""
    parts = (variances * (1 / splits + TEST_TO_TRAIN)).to_numpy() / len(splits) ** 2
    if not parts.any():
        return 0.0
    freedom = parts.sum() ** 2 / np.sum(parts**2 / (splits.to_numpy() - 1))
    return float(stats.t.ppf(0.975, freedom) * np.sqrt(parts.sum()))
