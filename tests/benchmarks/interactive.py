"""Time the fit to all of THINGS, and the panel's response to a click with 500 answers stored.

Times are on one thread. A click is timed from the button's handler to the last widget updated: the
file, the refit, the next question, the sliders, the neighbours and the explanation. It leaves out
the trip to the browser. Run it on a quiet machine: wall_ms is what a reader waits.
"""

import time
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simadapt.collecting import study_folder
from simadapt.course.experiment import store_table
from simadapt.learners.logistic import Logistic
from simadapt.likelihoods import simulate_choices
from simadapt.studies.built_in.shapes import load_shapes
from simadapt.studies.built_in.things import load_things
from simadapt.widgets import FolderInterview, Panel

FITS, STORED, CLICKS = 3, 500, 50


def timed(dataset, step, action):
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {"dataset": dataset, "step": step, "wall_ms": 1000 * wall, "cpu_ms": 1000 * cpu}


def fits(study):
    X = study.trials().X
    for _ in range(FITS):
        yield timed(study.name, "fit", lambda: Logistic().fit(X))
        yield timed(study.name, "load and fit", lambda: Logistic().fit(load_things().trials().X))


def clicks(interview):
    """A listener with random weights answers, so that the stored answers have something to fit."""
    study, rng = interview.study, np.random.default_rng(0)
    v = 5 * rng.dirichlet(np.ones(len(study.facets)))

    def odd():
        a, b, c = interview.question
        return simulate_choices(study.distances([b, a, a], [c, c, b]) @ v, rng)

    while interview.answered < STORED:
        interview.answer(interview.question[odd()])
    panel = Panel(interview)
    for _ in range(CLICKS):
        yield timed(study.name, "answer", panel.answer_buttons[odd()].click)
    assert interview.answered == STORED + CLICKS
    for _ in range(CLICKS):
        yield timed(study.name, "undo", panel.undo_button.click)
    assert interview.answered == STORED


def clicks_into_a_folder(study):
    with TemporaryDirectory() as place:
        folder = study_folder(study, f"{place}/{study.name}")
        yield from clicks(FolderInterview(folder, "listener", rule="information gain"))


if __name__ == "__main__":
    with threadpool_limits(1):
        things, shapes = load_things(), load_shapes()
        answers = [*clicks_into_a_folder(things), *clicks_into_a_folder(shapes)]
        times = pd.DataFrame([*fits(things), *answers])
    table = times.groupby(["dataset", "step"], sort=False).agg(
        repeats=("wall_ms", "size"),
        median_wall_ms=("wall_ms", "median"),
        longest_wall_ms=("wall_ms", "max"),
        median_cpu_ms=("cpu_ms", "median"),
    )
    store_table("benchmark_interactive", table.round(1).reset_index())
    print(table.round(1).to_string())
