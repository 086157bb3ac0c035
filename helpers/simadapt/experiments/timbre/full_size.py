"""The 21 timbre sets. Each laboratory is scored with weights learned from the other eight."""

import re
from collections.abc import Callable, Mapping, Sequence

import librosa
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import soundfile
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform

from simadapt.features.sounds import ANY_SOUND, ONE_NOTE
from simadapt.learners.logistic import Logistic
from simadapt.likelihoods import RatingScales
from simadapt.studies.built_in.timbre import DOUBTFUL, SETS, load_timbre
from simadapt.studies.study import Study
from simadapt.style import BLUE, GREY, ORANGE

MARGIN = 0.1  # of a set's largest rating: smaller differences are not scored
MFCCS, SEED = 40, 0
SETTINGS = {"margin": MARGIN, "mfccs": MFCCS, "seed": SEED, "doubtful": DOUBTFUL}
NAMED = [*ANY_SOUND, *ONE_NOTE]
LEARNED, EQUAL, MFCC = "learned weights", "equal weights", "MFCCs, frame by frame"
SIBLINGS = dict(zip(DOUBTFUL, ("Grey1977", "Iverson1993_Whole", "Iverson1993_Whole"), strict=True))

Sets = Mapping[str, tuple[pd.DataFrame, np.ndarray]]  # by name: pairs x facets, and the ratings


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    studies = {name: load_timbre(f"timbre:{name}") for name in SETS}
    sets = {name: rated_pairs(study, NAMED) for name, study in studies.items()}
    sound = {name: sets[name] for name in sets if name not in DOUBTFUL}
    mfccs = {name: agreement(_mfcc_distances(studies[name]), sets[name][1]) for name in sets}
    scores, without = (
        leave_laboratory_out(some).assign(**{MFCC: lambda table: table.set.map(mfccs)})
        for some in (sets, sound)
    )
    scores["doubtful"] = scores.set.isin(DOUBTFUL)
    weights = pd.DataFrame({"facet": NAMED, "weight": learn(sets), "weight_without": learn(sound)})
    weights["alone"] = _alone(sets)
    siblings = [
        (name, other, np.corrcoef(sets[name][1], sets[other][1])[0, 1])
        for name, other in SIBLINGS.items()
    ]
    return {
        "timbre_summary": summarise(scores, without),
        "timbre_sets": scores,
        "timbre_weights": weights.sort_values("weight", ascending=False, kind="stable"),
        "timbre_doubtful": pd.DataFrame(siblings, columns=["set", "sibling", "correlation"]),
    }


def rated_pairs(study: Study, facets: Sequence[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """The facets' distances and the rating for each pair, in the order of scipy's `pdist`."""
    pairs = study.judgments
    distances = pd.DataFrame(study.distances(pairs.item1, pairs.item2), columns=study.facet_names)
    return distances.reindex(columns=facets, fill_value=0), pairs.dissimilarity.to_numpy()


def agreement(distances: np.ndarray, ratings: np.ndarray) -> float:
    """Tian et al.'s score: the percent of an anchor's pairs in the listeners' order, averaged."""
    ours, theirs = squareform(distances), squareform(ratings / ratings.max())
    shares = []
    for anchor in range(len(ours)):
        d, r = np.delete(ours[anchor], anchor), np.delete(theirs[anchor], anchor)
        clear = r[:, None] - r > MARGIN
        shares.append((d[:, None] > d)[clear].sum() / max(clear.sum(), 1))
    return 100 * float(np.mean(shares))


def laboratory(name: str) -> str:
    """Sets from one laboratory share sounds, so they are left out together."""
    return re.sub(r"\d.*", "", name).replace("Saitis", "Siedenburg")


def learn(sets: Sets) -> np.ndarray:
    """One set of weights for all. Each set's ratings have their own offset and scale."""
    X = np.vstack([distances for distances, _ in sets.values()])
    ratings = [own for _, own in sets.values()]
    which = np.repeat(np.arange(len(sets)), [len(own) for own in ratings])
    scales = RatingScales(np.ones(len(X)), np.concatenate(ratings), which)
    return np.asarray(Logistic().fit_likelihood(X[:, None], scales).weights_)


def leave_laboratory_out(sets: Sets) -> pd.DataFrame:
    """Each set's score with learned weights, and with the controls."""
    rng, rows = np.random.default_rng(SEED), []
    for left_out in dict.fromkeys(map(laboratory, sets)):
        others = {name: sets[name] for name in sets if laboratory(name) != left_out}
        weights, best = learn(others), _alone(others).argmax()
        for name in (name for name in sets if name not in others):
            distances, ratings = sets[name][0].to_numpy(), sets[name][1]
            predicted = distances @ weights
            rows.append(
                {
                    "set": name,
                    "laboratory": left_out,
                    "notes": len(squareform(ratings)),
                    LEARNED: agreement(predicted, ratings),
                    EQUAL: agreement(distances.sum(axis=1), ratings),
                    "best single facet": agreement(distances[:, best], ratings),
                    "ratings shuffled": agreement(predicted, rng.permutation(ratings)),
                }
            )
    return pd.DataFrame(rows)


def over_notes(scores: pd.DataFrame) -> pd.Series:
    """Each method's mean over all anchors, as the published figures are."""
    return scores.select_dtypes(float).mul(scores.notes, axis=0).sum() / scores.notes.sum()


def summarise(scores: pd.DataFrame, without: pd.DataFrame) -> pd.DataFrame:
    each = pd.DataFrame([over_notes(own) for _, own in scores.groupby("laboratory")])
    table = {
        "percent": over_notes(scores),
        "without_doubtful": over_notes(without),
        "laboratories_where_learned_is_better": each.lt(each[LEARNED], axis=0).sum(),
    }
    table = pd.DataFrame(table).sort_values("percent", ascending=False)
    return table.reset_index(names="method")


def _alone(sets: Sets) -> np.ndarray:
    """Each facet's own score over these sets."""
    scores = [[agreement(d[f].to_numpy(), ratings) for f in d] for d, ratings in sets.values()]
    notes = [len(squareform(ratings)) for _, ratings in sets.values()]
    return np.average(scores, axis=0, weights=notes)


def _mfcc_distances(study: Study) -> np.ndarray:
    """The usual baseline: all frames' MFCCs as one vector, after padding the notes with silence."""
    notes = [soundfile.read(path, dtype="float32") for path in study.media["sound"]]
    size = max(len(samples) for samples, _ in notes)
    vectors = [
        librosa.feature.mfcc(y=librosa.util.fix_length(samples, size=size), sr=rate, n_mfcc=MFCCS)
        for samples, rate in notes
    ]
    return pdist(np.reshape(vectors, (len(notes), -1)))


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    scores = table("timbre_sets").sort_values(LEARNED)
    labels = scores.set.str.replace("_", " ") + np.where(scores.doubtful, " (doubtful)", "")
    figure, ax = plt.subplots(figsize=(7.5, 5.5))
    for method, marker, colour in (MFCC, "x", GREY), (EQUAL, "s", ORANGE), (LEARNED, "o", BLUE):
        ax.plot(scores[method], labels, marker, color=colour, label=method)
    ax.axvline(50, color=GREY, linestyle=":", label="guessing")
    ax.set(xlabel="pairs in the listeners' order (%)", title="Timbre: one laboratory left out")
    ax.grid(axis="y", alpha=0.4)
    ax.legend(loc="lower right")
    return {"timbre": figure}
