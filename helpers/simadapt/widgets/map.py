"""A collection's map in JupyterLab. map.js draws it, and sends back what the user does."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

import anywidget
import numpy as np
import pandas as pd
import traitlets

from simadapt.analysis.collection import Collection, describe
from simadapt.checks import StudyWarning
from simadapt.reading.decoding import grey_scales, read_picture
from simadapt.studies.facets import facet_distances
from simadapt.widgets.player import as_mp3

NEIGHBOURS = 6
MOST_PICTURES = 400  # with more items than this, the map shows dots


class MapPanel(anywidget.AnyWidget):
    """A live map of a collection, on which its owner listens, searches, moves, tags and ranks.

    Parameters
    ----------
    collection : Collection
        Each action on the map is an action of this collection, and is saved at once.
    """

    _esm = Path(__file__).with_suffix(".js")
    _css = Path(__file__).with_suffix(".css")
    # Items travel as positions. Sounds travel in messages, which a saved notebook never holds.
    items: Any = traitlets.List().tag(sync=True)
    points: Any = traitlets.List().tag(sync=True)
    view: Any = traitlets.Dict().tag(sync=True)

    def __init__(self, collection: Collection) -> None:
        super().__init__()
        self.collection, self._selected = collection, -1
        study, ids = collection.study, collection.ids
        self._files = study.media.reindex(ids, columns=["sound", "picture"])
        self._greys = grey_scales(self._files.picture)
        names = study.items.filter(["artist", "title"]).fillna("").astype(str).to_numpy()
        self.items = [
            {
                "id": str(item),
                "name": ": ".join(filter(None, name)) or str(item),
                "picture": self._picture(k, 64) if len(ids) <= MOST_PICTURES else None,
            }
            for k, (item, name) in enumerate(zip(ids, names, strict=True))
        ]
        self._show("Click an item. Drag it onto others to move it there.")
        self.on_msg(self._handle)

    def _handle(self, _panel: Any, message: dict[str, Any], _buffers: Any) -> None:
        # An error or a warning would go to the log, where nobody would see it.
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                status = self._act(message)
            except (ValueError, OSError) as error:
                status = str(error)
        doubts = [str(one.message) for one in caught if one.category is StudyWarning]
        self._show(" ".join(doubts) or status)
        self.send({"settled": True})

    def _act(self, message: dict[str, Any]) -> str:
        collection, ids = self.collection, self.collection.ids
        if message["do"] == "undo":
            last = collection.actions[-1:]
            collection.undo()
            return f"Undid {describe(last[0])}."
        self._selected = message["item"]
        item, others = ids[self._selected], ids[message.get("others", [])].tolist()
        match message["do"]:
            case "move":
                near = collection.like(item, NEIGHBOURS + len(others)).neighbour
                collection.move(item, near[~near.isin(others)][:NEIGHBOURS], others)
            case "rank":
                collection.rank(item, others)
            case "tag":
                collection.tag(item, message["label"])
            case _:
                if isinstance(sound := self._files.sound[item], Path):
                    self.send({"sound": self._selected}, [as_mp3(sound)])
                return ""
        return f"{'Saved' if collection.state else 'Done'}: {describe(collection.actions[-1])}."

    def _show(self, status: str) -> None:
        """Send the neighbours first, because the map takes longer."""
        collection = self.collection
        tags = collection.tags
        self.view = {
            "status": status,
            "actions": len(collection.actions),
            "tags": dict(zip(map(str, collection.ids.get_indexer(tags.index)), tags, strict=True)),
            "selected": self._details(self._selected) if self._selected >= 0 else None,
            "turn": self.view.get("turn", 0) + 1,  # so that even an unchanged view is sent
        }
        self.points = collection.map().to_numpy(dtype=float).round(3).tolist()

    def _details(self, item: int) -> dict[str, Any]:
        study, weights = self.collection.study, self.collection.weights
        like = self.collection.like(study.items.index[item], NEIGHBOURS)
        near = study.items.index.get_indexer(like.neighbour)
        shown, others = study.items.iloc[[item, *near]], np.arange(1, len(near) + 1)
        distances = facet_distances(study.facets, shown, 0 * others, others)
        neighbours = []
        for other, facets, distance in zip(near.tolist(), distances, like.distance, strict=True):
            # A facet's mean distance is 1, so this is how much nearer than usual it brings the two.
            gains = (weights * (1 - facets)).nlargest(3)
            neighbours.append(
                {
                    "item": other,
                    "alike": gains.index[gains > 0].tolist(),
                    "placed": bool(distance < 0.999 * weights @ facets),
                    "picture": self._picture(other, 64),
                }
            )
        text = shown.get("text", pd.Series([""])).fillna("").iloc[0]
        own = {"item": item, "picture": self._picture(item, 360), "text": str(text)[:2000]}
        return own | {"neighbours": neighbours}

    def _picture(self, item: int, pixels: int) -> str | None:
        """A small copy of the item's picture, as an address; None if there is none to show."""
        if not isinstance(path := self._files.picture.iloc[item], Path):
            return None
        try:
            read_picture(path, pixels, self._greys).save(file := io.BytesIO(), "webp")
        except ValueError:  # it has been removed, or is a drawing: its name stands for it
            return None
        return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
