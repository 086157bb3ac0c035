"""What any one study shows: a fitted distance, an embedding, the two protocols and subjects."""

from simadapt.analysis.cross_validation import summarise
from simadapt.analysis.intervals import weight_table
from simadapt.analysis.protocol import all_set, mean_curves
from simadapt.jobs import sweep
