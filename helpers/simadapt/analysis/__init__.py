"""What any one study shows: a fitted distance, an embedding, the two protocols and subjects."""

from simadapt.analysis._weight_intervals import weight_table
from simadapt.analysis.constraint_sets import all_set, at_most, greedy_selections, selected_rows
from simadapt.analysis.cross_validation import (
    cross_validate,
    fold_numbers,
    held_out,
    random_folds,
    summarise,
)
from simadapt.analysis.protocol import (
    final_weights,
    fit_times,
    mean_curves,
    point_clouds,
    scorecard,
    shuffled,
    stepwise,
    weight_path,
)
from simadapt.analysis.similarity import Similarity
from simadapt.analysis.sweeps import sweep
from simadapt.released import old_names

__all__ = [
    "Similarity",
    "all_set",
    "at_most",
    "cross_validate",
    "final_weights",
    "fit_times",
    "fold_numbers",
    "greedy_selections",
    "held_out",
    "mean_curves",
    "point_clouds",
    "random_folds",
    "scorecard",
    "selected_rows",
    "shuffled",
    "stepwise",
    "summarise",
    "sweep",
    "weight_path",
    "weight_table",
]
# These have moved to `collecting` and `report`, and are still found here.
__all__ += [
    "Questioner",
    "answer_rows",
    "as_questions",
    "entropy",
    "information_gain",
    "make_report",
]
__getattr__ = old_names(__name__)
