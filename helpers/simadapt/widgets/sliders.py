from simadapt.plots.lessons import explore  # noqa: F401
from simadapt.style import is_live  # noqa: F401
