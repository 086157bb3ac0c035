"""The live panel: buttons and sliders around an `Interview`."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import ipywidgets as w
from IPython.core.getipython import get_ipython

from simadapt.plots.style import BLUE
from simadapt.widgets.interview import Interview
from simadapt.widgets.pictures import item_html, name
from simadapt.widgets.saving import save

TERMS_SHOWN = 5
TABLE_STYLE = "line-height:1.3;border-spacing:8px 0"
NOT_LIVE = "The live panel appears here when you run this cell in JupyterLab."


class Panel(w.VBox):
    """Answer, undo, adjust and save, and watch what the weights do to `item`'s neighbours."""

    def __init__(self, interview: Interview, item: str | None = None) -> None:
        self.interview = interview
        self._refreshing = False
        ids = interview.study.items.index.tolist()
        options = [(name(each), each) for each in ids]

        self.cards = [w.HTML(layout={"height": "150px", "overflow": "auto"}) for _ in range(3)]
        self.answer_buttons = [self._button("This one", partial(self._answer, k)) for k in range(3)]
        self.undo_button = self._button("Undo", interview.undo)
        self.relearn_button = self._button("Reset the sliders", interview.relearn)
        self.save_button = self._button("Save the answers", self._save)
        self.folder = w.Text("my_answers", description="New folder")
        self.sliders = {facet: self._slider(facet) for facet in interview.study.facet_names}
        self.item = w.Dropdown(options=options, value=ids[0] if item is None else item)
        self.other = w.Dropdown(options=options, value=ids[-1])
        self.item.description, self.other.description = "Nearest to", "Distance to"
        for dropdown in (self.item, self.other):
            dropdown.observe(lambda _: self._refresh(), "value")
        self.status, self.message, self.neighbours, self.terms = (w.HTML() for _ in range(4))

        super().__init__(self._arrange())
        self._refresh()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        # A batch run accepts no input. A widget stored by one would later open as an error.
        kernel = getattr(get_ipython(), "kernel", None)
        live = kernel and kernel.get_parent().get("content", {}).get("allow_stdin")
        return (super()._repr_mimebundle_(**kwargs) if live else {}) | {"text/plain": NOT_LIVE}

    def _arrange(self) -> list[w.Widget]:
        centred = {"align_items": "center", "width": "230px"}
        choices = zip(self.cards, self.answer_buttons, strict=True)
        sliders = w.VBox(list(self.sliders.values()), layout={"max_height": "300px"})
        weights = w.VBox([w.HTML("<b>Share of the weight</b>"), sliders, self.relearn_button])
        effects = w.VBox([self.item, self.neighbours, self.other, self.terms])
        return [
            w.HTML("<b>Which is the odd one out?</b>"),
            w.HBox([w.VBox(pair, layout=centred) for pair in choices]),
            w.HBox([self.undo_button, self.status]),
            w.HBox([weights, effects], layout={"flex_flow": "row wrap"}),
            w.HBox([self.folder, self.save_button]),
            self.message,
        ]

    def _button(self, label: str, action: Callable[[], None]) -> w.Button:
        button = w.Button(description=label)
        button.on_click(lambda _: self._act(action))
        return button

    def _slider(self, facet: str) -> w.FloatSlider:
        slider = w.FloatSlider(max=1, step=0.01, readout_format=".0%", continuous_update=False)
        slider.description, slider.tooltip = facet, facet
        slider.style.description_width = "200px"
        slider.layout = {"width": "430px", "flex": "none"}
        slider.observe(
            lambda move: self._act(partial(self.interview.adjust, facet, move.new)), "value"
        )
        return slider

    def _act(self, action: Callable[[], None]) -> None:
        if self._refreshing:  # the sliders are following the weights, not the reader
            return
        self.message.value = ""
        try:
            action()
        except ValueError as error:
            self.message.value = escape(str(error))
        self._refresh()

    def _answer(self, position: int) -> None:
        if question := self.interview.question:
            self.interview.answer(question[position])

    def _save(self) -> None:
        folder = save(self.interview, self.folder.value.strip())
        self.message.value = escape(f"Saved in {folder.resolve()}")

    def _refresh(self) -> None:
        interview = self.interview
        for k, (card, button) in enumerate(zip(self.cards, self.answer_buttons, strict=True)):
            button.disabled = not interview.question
            card.value = "No questions are left." if button.disabled else self._card(k)
        self.undo_button.disabled = self.save_button.disabled = not interview.answered
        self.relearn_button.disabled = not interview.adjusted
        self.status.value = (
            f"Answers: {interview.answered}. The {'adjusted' if interview.adjusted else 'learned'} "
            f"weights agree with {interview.agreement()}."
        )
        self._refreshing = True
        try:
            for facet, share in (interview.weights / interview.weights.sum()).items():
                self.sliders[str(facet)].value = round(share, 2)
        finally:
            self._refreshing = False
        self.neighbours.value, self.terms.value = self._neighbours(), self._terms()

    def _card(self, position: int) -> str:
        item = self.interview.question[position]
        html = item_html(self.interview.study, item, 120, definition=True)
        return f'<div style="text-align:center;line-height:1.4">{html}</div>'

    def _neighbours(self) -> str:
        """The chosen item, and then its neighbours with their distances."""
        item = self.item.value
        notes = {item: "chosen"} | self.interview.neighbours(item).map("{:.2f}".format).to_dict()
        cells = "".join(
            f'<td style="width:64px">{item_html(self.interview.study, each, 50)}<br>{note}</td>'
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
