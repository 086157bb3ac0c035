"""What a subject sees: the question, and buttons to answer, skip and undo."""

from collections.abc import Callable
from functools import partial
from html import escape
from time import monotonic
from typing import Any

import ipywidgets as w

from simadapt.collecting.interview import FolderInterview, Interview
from simadapt.widgets.pictures import item_html, question_text
from simadapt.widgets.sliders import is_live

NOT_LIVE = "The live panel appears here when you run this cell in JupyterLab."
DOUBLE_CLICK_SECONDS = 0.5


class Controls(w.VBox):
    """Widgets whose actions report bad input in `message`, and ignore a double click's second."""

    def __init__(self) -> None:
        super().__init__()
        self.message = w.HTML()
        self._deaf_until = 0.0

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        # A widget stored by a batch run would later open as an error.
        return (super()._repr_mimebundle_(**kwargs) if is_live() else {}) | {"text/plain": NOT_LIVE}

    def _button(self, label: str, action: Callable[[], None], *, repeats: bool = False) -> w.Button:
        """A button that `repeats` takes every click, however quickly they come."""

        def click(_: w.Button) -> None:
            if repeats or monotonic() >= self._deaf_until:
                self._act(action)

        button = w.Button(description=label)
        button.on_click(click)
        # This runs after a browser's click has been dealt with, however long that took. So clicks
        # that queued up meanwhile cannot answer a question that nobody has seen.
        button.on_msg(self._pause)
        return button

    def _pause(self, *_: Any) -> None:
        if monotonic() >= self._deaf_until:  # an ignored click does not prolong the pause
            self._deaf_until = monotonic() + DOUBLE_CLICK_SECONDS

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

    def __init__(self, interview: Interview) -> None:
        super().__init__()
        self.interview = interview
        # A fixed height, with room for a player or a caption, keeps the buttons in one place.
        card = {"height": f"{self.card_pixels + 55}px", "overflow": "auto"}
        self.cards = [w.HTML(layout=card) for _ in range(3)]
        self.answer_buttons = [
            self._button("This one", partial(self._answer, position))
            for position in range(2 if interview.anchored else 3)
        ]
        self.skip_button = self._button("Skip", interview.skip)
        self.undo_button = self._button("Undo", interview.undo, repeats=True)
        self.status = w.HTML()
        self.children = self._arrange()
        self._refresh()

    def _arrange(self) -> list[w.Widget]:
        below = [w.HTML("<b>the reference</b>")] if self.interview.anchored else []
        columns = zip(self.cards, below + self.answer_buttons, strict=True)
        centred = {"align_items": "center", "width": "240px"}
        return [
            w.HTML(f"<b>{question_text(self.interview.anchored)}</b>"),
            w.HBox([w.VBox(pair, layout=centred) for pair in columns]),
            w.HBox([self.skip_button, self.undo_button, self.status], layout={"margin": "16px 0"}),
            self.message,
        ]

    def _answer(self, position: int) -> None:
        if options := self.interview.options:
            self.interview.answer(options[position])

    def _refresh(self) -> None:
        study, question = self.interview.study, self.interview.question
        shown = [item_html(study, item, self.card_pixels, definition=True) for item in question]
        for card, html in zip(self.cards, shown or ["", "No questions are left.", ""], strict=True):
            card.value = f'<div style="text-align:center;line-height:1.4">{html}</div>'
        for button in (*self.answer_buttons, self.skip_button):
            button.disabled = not question
        self.undo_button.disabled = not self.interview.answered
        self.status.value = escape(self._status())

    def _status(self) -> str:
        interview = self.interview
        goal = f" of {interview.questions}" if interview.questions else ""
        status = f"Answers: {interview.answered}{goal}."
        if isinstance(interview, FolderInterview) and interview.answered:
            status += f" Saved in answers/{interview.file.path.name}."
        return status
