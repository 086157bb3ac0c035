"""The live panels: the question, and what the answers have taught."""

from base64 import b64encode
from collections import defaultdict, deque
from collections.abc import Callable
from functools import lru_cache, partial
from html import escape
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any

import ipywidgets as w
import pandas as pd

from simadapt.collecting.display import Stimulus, label, stimuli
from simadapt.collecting.interview import FolderInterview, open_folder
from simadapt.collecting.questions import Rule
from simadapt.learners.base import to_valid
from simadapt.style import BLUE, is_live

NOT_LIVE = "The live panel appears here when you run this cell in JupyterLab."
DOUBLE_CLICK_SECONDS = 0.5
NEIGHBOURS, TERMS_SHOWN = 5, 5
MOST_LISTED = 2000  # items in a menu
TABLE_STYLE = "line-height:1.3;border-spacing:8px 0"

# The latest panels on each file, which follow one another. Running a cell again leaves its old
# panel alive, so there is a limit; any other panel catches up at its next click.
_latest: dict[str, deque["QuestionPanel"]] = defaultdict(lambda: deque(maxlen=2))


class Controls(w.VBox):
    """Widgets whose actions report bad input in `message`, and ignore a double click's second."""

    def __init__(self) -> None:
        super().__init__()
        self.message, self._ignore_until = w.HTML(), 0.0

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        # A widget stored by a batch run would later open as an error.
        return (super()._repr_mimebundle_(**kwargs) if is_live() else {}) | {"text/plain": NOT_LIVE}

    def _button(self, text: str, action: Callable[[], None], *, repeats: bool = False) -> w.Button:
        """A button that `repeats` takes every click, however quickly they come."""

        def click(_: w.Button) -> None:
            if repeats or monotonic() >= self._ignore_until:
                self._act(action)

        button = w.Button(description=text)
        button.on_click(click)
        # This runs after a browser's click has been dealt with, however long that took. So clicks
        # that queued up meanwhile cannot answer a question that nobody has seen.
        button.on_msg(self._pause)
        return button

    def _pause(self, *_: Any) -> None:
        if monotonic() >= self._ignore_until:  # an ignored click does not prolong the pause
            self._ignore_until = monotonic() + DOUBLE_CLICK_SECONDS

    def _act(self, action: Callable[[], None]) -> None:
        self.message.value = ""
        try:
            action()
        except ValueError as error:
            self.message.value = f"<b>{escape(str(error))}</b>"
        self._refresh()

    def _refresh(self) -> None:
        """Bring what is shown up to date."""


class QuestionPanel(Controls):
    """An interview's questions, with no sign of what has been learned, which might sway them."""

    card_pixels = 220

    def __init__(self, interview: FolderInterview) -> None:
        super().__init__()
        self.interview, self.stimuli = interview, stimuli(interview.study)
        # A fixed height, with room for a player or a caption, keeps the buttons in one place.
        card = {"height": f"{self.card_pixels + 55}px", "overflow": "auto"}
        self.cards, self.status = [w.HTML(layout=card) for _ in range(3)], w.HTML()
        options = range(2 if interview.anchored else 3)
        self.answer_buttons = [self._button("This one", partial(self._answer, k)) for k in options]
        self.skip_button = self._button("Skip", interview.skip)
        self.undo_button = self._button("Undo", interview.undo, repeats=True)
        question, below = "Which is the odd one out?", self.answer_buttons
        if interview.anchored:
            question, below = "Which is more like the reference?", [w.HTML("the reference"), *below]
        centred = {"align_items": "center", "width": "240px"}
        self.children = [
            w.HTML(f"<b>{question}</b>"),
            w.HBox([w.VBox(pair, layout=centred) for pair in zip(self.cards, below, strict=True)]),
            w.HBox([self.skip_button, self.undo_button, self.status], layout={"margin": "16px 0"}),
            w.HTML(f"Answers are saved in {escape(str(interview.file.path))}"),
            self.message,
        ]
        self._fellows = _latest[str(interview.file.path).casefold()]
        self._fellows.append(self)
        self._refresh()

    def _answer(self, position: int) -> None:
        if options := self.interview.options:
            self.interview.answer(options[position])

    def _act(self, action: Callable[[], None]) -> None:
        super()._act(action)
        for other in self._fellows:
            if other is not self:
                Controls._act(other, other.interview.catch_up)

    def _refresh(self) -> None:
        interview, question = self.interview, self.interview.question
        shown = [item_html(item, self.stimuli[item], self.card_pixels) for item in question]
        for card, html in zip(self.cards, shown or ["", "No questions are left.", ""], strict=True):
            card.value = f'<div style="text-align:center;line-height:1.4">{html}</div>'
        for button in (*self.answer_buttons, self.skip_button):
            button.disabled = not question
        self.undo_button.disabled = not interview.answered
        goal = f" of {interview.questions}" if interview.questions else ""
        self.status.value = f"Answers: {interview.answered}{goal}."


class Panel(QuestionPanel):
    """Answer, undo and adjust, and watch what the weights do to an item's neighbours.

    Parameters
    ----------
    interview : FolderInterview
    item : id, optional
        The item whose neighbours are shown at first.

    Attributes
    ----------
    weights : Series
        By facet: the interview's, until a slider moves them.
    sliders, percentages : dict
        By facet: its share of the weight, from 0 to 1, and the box that shows it and takes typing.
    """

    card_pixels = 120

    def __init__(self, interview: FolderInterview, item: str | None = None) -> None:
        study, ids = interview.study, interview.study.items.index[:MOST_LISTED].tolist()
        if (item := ids[0] if item is None else item) not in study.items.index:
            raise ValueError(f"No item has the id {item!r}.")
        self._refreshing, self.weights, self._learned = False, interview.weights, interview.weights
        # Measuring is slower than weighting, and the chosen item outlives many weightings.
        self._distances_from = lru_cache(maxsize=1)(self._measure)
        self._slider_rows = {facet: self._slider_row(facet) for facet in study.facet_names}
        self.sliders = {facet: row.children[0] for facet, row in self._slider_rows.items()}
        self.percentages = {facet: row.children[1] for facet, row in self._slider_rows.items()}
        self.sorted_sliders = w.VBox(layout={"max_height": "300px"})
        self.relearn_button = self._button("Reset the sliders", self._reset)
        options = [(label(study, each), each) for each in dict.fromkeys([*ids, item])]
        self.item = w.Dropdown(options=options, value=item, description="Nearest to")
        self.other = w.Dropdown(options=options, value=ids[-1], description="Distance to")
        for dropdown in (self.item, self.other):
            dropdown.observe(lambda _: self._refresh(), "value")
        self.neighbours, self.terms, self.origin = w.HTML(), w.HTML(), w.HTML()
        super().__init__(interview)
        if self.sliders:
            heading = w.HTML("<b>Share of the weight</b>")
            weights = w.VBox([heading, self.sorted_sliders, self.relearn_button, self.origin])
            effects = w.VBox([self.item, self.neighbours, self.other, self.terms])
            self.children += (w.HBox([weights, effects], layout={"flex_flow": "row wrap"}),)

    def _slider_row(self, facet: str) -> w.HBox:
        # The slider's own readout would take a typed 30% for 30, and cut it to the maximum.
        slider = w.FloatSlider(max=1, step=0.01, readout=False, continuous_update=False)
        slider.description, slider.tooltip = facet, facet
        slider.style.description_width, slider.layout.width = "200px", "370px"
        slider.observe(lambda move: self._moved(facet, f"{100 * move.new:g}"), "value")
        box = w.Text(continuous_update=False, layout={"width": "60px"})
        box.observe(lambda typed: self._moved(facet, typed.new), "value")
        return w.HBox([slider, box], layout={"flex": "none"})

    def _moved(self, facet: str, percentage: str) -> None:
        if not self._refreshing:  # else the controls are following the weights, not the reader
            self._act(partial(self._adjust, facet, percentage))

    def _adjust(self, facet: str, percentage: str) -> None:
        """Give a facet this share of the weight. The others keep their proportions."""
        number = percentage.strip().removesuffix("%").strip().replace(",", ".")
        if not 0 <= (share := pd.to_numeric(number, errors="coerce") / 100) <= 1:
            raise ValueError(f"Give a percentage from 0 to 100; got {percentage!r}.")
        if len(others := self.weights.drop(facet)):
            others[:] = (1 - share) * to_valid(others.to_numpy()) / len(others)
            self.weights = len(self.weights) * others.reindex(self.weights.index, fill_value=share)

    def _reset(self) -> None:
        self.weights = self._learned = self.interview.weights

    def _refresh(self) -> None:
        super()._refresh()
        if not self.sliders:
            return
        if self._learned is not self.interview.weights:  # the answers have changed
            self._reset()
        shares, self._refreshing = self.weights / self.weights.sum(), True
        for facet, share in shares.items():
            self.sliders[facet].value = round(share, 2)
            self.percentages[facet].value = f"{share:.0%}"
        self._refreshing, self.relearn_button.disabled = False, self.weights is self._learned
        origin = "Your adjusted weights, which are not saved,"
        if self.weights is self._learned:  # a slider must not jump from the hand that moves it
            origin = "The weights learned from your answers alone"
            order = shares.sort_values(ascending=False, kind="stable").index
            self.sorted_sliders.children = [self._slider_rows[facet] for facet in order]
        self.origin.value = f"{origin} agree with {self.interview.agreement(self.weights)}."
        self.neighbours.value, self.terms.value = self._neighbours(), self._terms()

    def _measure(self, item: str) -> pd.DataFrame:
        study, ids = self.interview.study, self.interview.study.items.index
        return pd.DataFrame(study.distances([item] * len(ids), ids), ids, study.facet_names)

    def _neighbours(self) -> str:
        """The chosen item, and then its neighbours with their distances."""
        chosen, cells = self.item.value, ""
        nearest = (self._distances_from(chosen) @ self.weights).drop(chosen).nsmallest(NEIGHBOURS)
        for item, note in [(chosen, "chosen"), *nearest.map("{:.2f}".format).items()]:
            small = Stimulus(label(self.interview.study, item), "", self.stimuli[item].picture)
            cells += f'<td style="width:64px">{item_html(item, small, 60)}<br>{note}</td>'
        return f'<table style="text-align:center;{TABLE_STYLE}"><tr>{cells}</tr></table>'

    def _terms(self) -> str:
        """A bar for each of the largest terms of the distance, and one for the rest."""
        terms = self._distances_from(self.item.value).loc[self.other.value] * self.weights
        terms = terms.sort_values(ascending=False, kind="stable")
        shown = terms.iloc[:TERMS_SHOWN].to_dict()
        if len(terms) > TERMS_SHOWN:
            shown["all other facets"] = terms.iloc[TERMS_SHOWN:].sum()
        rows = "".join(
            f"<tr><td>{escape(facet)}</td><td>{term:.2f}</td><td>"
            f'<div style="background:{BLUE};height:10px;'
            f'width:{150 * term / (terms.sum() or 1):.0f}px"></div></td></tr>'
            for facet, term in shown.items()
        )
        total = f"<tr><td><b>distance</b></td><td><b>{terms.sum():.2f}</b></td></tr>"
        return f'<table style="{TABLE_STYLE}">{rows}{total}</table>'


class StudyPanel(Controls):
    """Collect answers into a study folder (docs/running-a-study.md).

    Nothing is written there until someone answers. A name that has answered before carries on.

    Parameters
    ----------
    folder : str or Path
        Pictures or sounds, or an items.csv, or both. A broken file is refused at once.
    seed : int
        Draws the questions. Keep it for the whole study, so that subjects share some.
    rule : "random", "entropy" or "information gain"
        How each question is chosen.
    questions : int, optional
        How many answers each subject gives.
    feedback : bool
        Whether the subject sees the weights and the neighbours, as in notebook 21.
    """

    def __init__(
        self,
        folder: str | Path,
        seed: int = 0,
        *,
        rule: Rule = "random",
        questions: int | None = None,
        feedback: bool = False,
    ) -> None:
        stimuli(open_folder(folder, seed, rule, questions))  # before a subject sits down
        super().__init__()
        folder = Path(folder).expanduser().resolve()
        self._open = partial(FolderInterview, folder, seed=seed, rule=rule, questions=questions)
        self._show, self._entered_at = Panel if feedback else QuestionPanel, -inf
        self.panel: QuestionPanel | None = None
        self.subject = w.Text(description="Your name", continuous_update=False)
        self.subject.placeholder = "or the code you were given"
        self.subject.on_msg(self._enter_pressed)
        self.subject.observe(self._name_arrived, "value")
        self.start_button = self._button("Start", self._start)
        self.finish_button = self._button("Finish", self._finish)
        self.place = w.HTML(f"Answers are saved in {escape(str(folder / 'answers'))}")
        self._refresh()

    def _enter_pressed(self, *_: Any) -> None:
        """The browser sends Enter first, and then the name if that has changed."""
        self._entered_at = monotonic()
        self.start_button.focus()

    def _name_arrived(self, _: object) -> None:
        """A name also arrives, perhaps half typed, when its box loses the focus."""
        if self.panel is None and monotonic() < self._entered_at + DOUBLE_CLICK_SECONDS:
            self._act(self._start)

    def _start(self) -> None:
        self.panel = self._show(self._open(self.subject.value))
        self.subject.value = self.panel.interview.file.subject

    def _finish(self) -> None:
        self._entered_at, self.panel, self.subject.value = -inf, None, ""

    def _refresh(self) -> None:
        self.subject.disabled = self.panel is not None
        top = w.HBox([self.subject, self.finish_button if self.panel else self.start_button])
        self.children = [top, self.panel] if self.panel else [top, self.place, self.message]


PAUSE_OTHERS = "document.querySelectorAll('audio').forEach(a => a === this || a.pause())"
TYPES = {".webp": "image/webp", ".svg": "image/svg+xml", ".wav": "audio/wav", ".mp3": "audio/mpeg"}


def item_html(item: str, stimulus: Stimulus, pixels: int) -> str:
    """A picture or a sound has no caption, for the answer should not rest on a file's name."""
    parts, name = [], escape(str(item))
    if stimulus.picture:  # a browser runs no script of an SVG in an <img>
        style = f"width:{pixels}px;height:{pixels}px;object-fit:contain"
        parts.append(f'<img src="{_address(stimulus.picture)}" alt="{name}" style="{style}">')
    if stimulus.sound:
        parts.append(
            f'<audio controls src="{_address(stimulus.sound)}" aria-label="{name}" '
            f'onplay="{PAUSE_OTHERS}" style="width:220px;height:40px"></audio>'
        )
    words = [stimulus.title and f"<b>{escape(stimulus.title)}</b>", escape(stimulus.text)]
    return "<br>".join(filter(None, parts or words))


def _address(path: Path) -> str:
    return f"data:{TYPES[path.suffix]};base64,{b64encode(path.read_bytes()).decode()}"
