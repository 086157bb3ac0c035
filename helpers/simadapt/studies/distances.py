from simadapt.studies.facets import DistanceMatrix as DistanceMatrix
from simadapt.studies.facets import jaccard as jaccard
