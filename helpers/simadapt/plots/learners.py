"""Each learner's look, the same in every figure: a colour, a dash pattern and a marker."""

from typing import Any

from simadapt.learners.names import LEARNERS
from simadapt.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY

LOOKS = {
    "gradient-descent": (ORANGE, "-", "o"),
    "qp-change": (SKY, "-", "s"),
    "liblinear": (RED, "-", "v"),
    "qp-slack": (GREEN, "-", "^"),
    "qp-slack2": (GREEN, "--", "D"),
    "qp-change-slack": (BLUE, "-", "P"),
    "qp-change-slack2": (PURPLE, "-", "X"),
    "qp-change-slack2-heavy": (PURPLE, "--", "p"),
    "max-margin": (GREY, ":", "<"),
    "fewest-violations": (BLACK, ":", "*"),
    "logistic": ("#7E6FD0", ":", ">"),
}


def look(name: str) -> dict[str, Any]:
    """Keyword arguments for `ax.plot`."""
    colour, dashes, marker = LOOKS.get(name, (GREY, "-.", "h"))
    return {"color": colour, "linestyle": dashes, "marker": marker}


def legend_name(name: str) -> str:
    """The learner's name, with a dagger if it is an addition to the paper."""
    return f"{name} †" if name in LEARNERS and not LEARNERS[name].in_paper else name
