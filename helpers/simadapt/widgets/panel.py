"""The live panels: the question, and what the answers have taught."""

from functools import partial
from html import escape
from pathlib import Path

import ipywidgets as w

from simadapt.collecting.answer_files import save
from simadapt.collecting.interview import FolderInterview, Interview, check_settings, open_folder
from simadapt.collecting.questions import Rule
from simadapt.style import BLUE
from simadapt.widgets.pictures import item_html, label
from simadapt.widgets.question_panel import NOT_LIVE, Controls, QuestionPanel

__all__ = ["NOT_LIVE", "Panel"]

TERMS_SHOWN = 5
MOST_LISTED = 2000  # items in a menu
TABLE_STYLE = "line-height:1.3;border-spacing:8px 0"


class Panel(QuestionPanel):
    """Answer, undo, adjust and save, and watch what the weights do to `item`'s neighbours.

    Attributes
    ----------
    sliders, percentages : dict
        By facet: its share of the weight, from 0 to 1, and the box that shows it and takes typing.
    """

    card_pixels = 120

    def __init__(self, interview: Interview, item: str | None = None) -> None:
        study = interview.study
        if item is not None and item not in study.items.index:
            raise ValueError(f"No item has the id {item!r}.")
        self._refreshing = False
        self.sliders = {facet: self._slider(facet) for facet in study.facet_names}
        self.percentages = {facet: self._percentage(facet) for facet in study.facet_names}
        self._slider_rows = {
            facet: w.HBox([slider, self.percentages[facet]], layout={"flex": "none"})
            for facet, slider in self.sliders.items()
        }
        self.sorted_sliders = w.VBox(layout={"max_height": "300px"})
        self.relearn_button = self._button("Reset the sliders", interview.relearn)
        self.save_button = self._button("Save the answers", self._save)
        self.folder = w.Text("my_answers", description="New folder")

        ids = study.items.index[:MOST_LISTED].tolist()
        item = ids[0] if item is None else item
        options = [(label(study, each), each) for each in dict.fromkeys([*ids, item])]
        self.item = w.Dropdown(options=options, value=item, description="Nearest to")
        self.other = w.Dropdown(options=options, value=ids[-1], description="Distance to")
        for dropdown in (self.item, self.other):
            dropdown.observe(lambda _: self._refresh(), "value")
        self.neighbours, self.terms = w.HTML(), w.HTML()
        self.origin = w.HTML(layout={"max_width": "440px"})
        super().__init__(interview)

    def _arrange(self) -> list[w.Widget]:
        parts = super()._arrange()
        if self.sliders:
            heading = w.HTML("<b>Share of the weight</b>")
            weights = w.VBox([heading, self.sorted_sliders, self.relearn_button, self.origin])
            effects = w.VBox([self.item, self.neighbours, self.other, self.terms])
            parts.append(w.HBox([weights, effects], layout={"flex_flow": "row wrap"}))
        if not isinstance(self.interview, FolderInterview):
            parts.append(w.HBox([self.folder, self.save_button]))
        return parts

    def _slider(self, facet: str) -> w.FloatSlider:
        # The slider's own readout would take a typed 30% for 30, and cut it to the maximum.
        slider = w.FloatSlider(max=1, step=0.01, readout=False, continuous_update=False)
        slider.description, slider.tooltip = facet, facet
        slider.style.description_width = "200px"
        slider.layout = {"width": "370px"}
        slider.observe(lambda move: self._moved(facet, f"{100 * move.new:g}"), "value")
        return slider

    def _percentage(self, facet: str) -> w.Text:
        box = w.Text(continuous_update=False, layout={"width": "60px"})
        box.observe(lambda typed: self._moved(facet, typed.new), "value")
        return box

    def _moved(self, facet: str, percentage: str) -> None:
        if not self._refreshing:  # else the controls are following the weights, not the reader
            self._act(partial(self._adjust, facet, percentage))

    def _adjust(self, facet: str, percentage: str) -> None:
        try:
            share = float(percentage.strip().removesuffix("%").replace(",", ".")) / 100
            self.interview.adjust(facet, share)
        except ValueError:
            raise ValueError(f"Give a percentage from 0 to 100; got {percentage!r}.") from None

    def _save(self) -> None:
        folder = save(self.interview, self.folder.value.strip())
        self.message.value = escape(f"Saved in {folder.resolve()}")

    def _refresh(self) -> None:
        super()._refresh()
        self.save_button.disabled = not self.interview.answered
        self.relearn_button.disabled = not self.interview.adjusted
        if self.sliders:
            self._show_weights()
            self.origin.value = f'<div style="line-height:1.4">{self._origin()}</div>'
            self.neighbours.value, self.terms.value = self._neighbours(), self._terms()

    def _status(self) -> str:
        if not self.sliders:
            return super()._status()
        kind = "adjusted" if self.interview.adjusted else "learned"
        return f"{super()._status()} The {kind} weights agree with {self.interview.agreement()}."

    def _show_weights(self) -> None:
        shares = self.interview.weights / self.interview.weights.sum()
        self._refreshing = True
        try:
            for facet, slider in self.sliders.items():
                slider.value = round(shares[facet], 2)
                self.percentages[facet].value = f"{shares[facet]:.0%}"
        finally:
            self._refreshing = False
        if not self.interview.adjusted:  # a slider must not jump away from the hand that moves it
            order = shares.sort_values(ascending=False, kind="stable").index
            self.sorted_sliders.children = [self._slider_rows[facet] for facet in order]

    def _origin(self) -> str:
        """How the weights shown relate to those of the command."""
        fit = "<code>simadapt fit</code>"
        if self.interview.adjusted:
            return f"You set these. Only answers are saved, so {fit} will not give them."
        if isinstance(self.interview, FolderInterview) and self.interview.has_company:
            return f"From your answers alone. {fit} will differ: it uses all those in the folder."
        total = len(self.sliders)
        return f"On these facets {fit} gives these shares too, as weights that sum to {total}."

    def _neighbours(self) -> str:
        """The chosen item, and then its neighbours with their distances."""
        item = self.item.value
        notes = {item: "chosen"} | self.interview.neighbours(item).map("{:.2f}".format).to_dict()
        cells = "".join(
            f'<td style="width:64px">{item_html(self.interview.study, each, 60)}<br>{note}</td>'
            for each, note in notes.items()
        )
        return f'<table style="text-align:center;{TABLE_STYLE}"><tr>{cells}</tr></table>'

    def _terms(self) -> str:
        """A bar for each of the largest terms of the distance, and one for the rest."""
        terms = self.interview.explain(self.item.value, self.other.value)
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

    Nothing is written until someone answers. A name that has answered before carries on.

    Parameters
    ----------
    folder : str or Path
        Pictures or sounds, or an items.csv, or both.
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
        check_settings(open_folder(folder), seed, rule, questions)  # before a subject sits down
        super().__init__()
        folder = Path(folder).expanduser().resolve()
        self._open = partial(FolderInterview, folder, seed=seed, rule=rule, questions=questions)
        self._show = Panel if feedback else QuestionPanel
        self.panel: QuestionPanel | None = None
        self.subject = w.Text(
            description="Your name",
            placeholder="or the code you were given",
            continuous_update=False,
        )
        self.subject.observe(self._name_entered, "value")
        self.start_button = self._button("Start", self._start)
        self.finish_button = self._button("Finish", self._finish)
        self._refresh()

    def _name_entered(self, _: object) -> None:
        """The name arrives whole, on Enter or when the box loses the focus."""
        if self.subject.value and self.panel is None:
            self._act(self._start)
            self._pause()  # a click on Start may have taken the focus, and Finish is there now

    def _start(self) -> None:
        interview = self._open(self.subject.value)
        self.panel = self._show(interview)
        self.subject.value = interview.file.subject

    def _finish(self) -> None:
        self.panel, self.subject.value = None, ""

    def _refresh(self) -> None:
        self.subject.disabled = self.panel is not None
        button = self.finish_button if self.panel else self.start_button
        self.children = [w.HBox([self.subject, button]), self.panel or self.message]
