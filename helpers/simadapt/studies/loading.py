"""Find a study by its name, or read it from its folder (docs/own-data.md)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from simadapt.datasets.download import real_or_builtin
from simadapt.reading.folder import Contents, read_folder
from simadapt.reading.items import read_items_file
from simadapt.reading.layouts import LAYOUTS
from simadapt.reading.tables import as_table
from simadapt.reading.trials import read_judgments_file
from simadapt.studies.built_in.glyphs import load_glyphs
from simadapt.studies.built_in.magnatagatune import load_magnatagatune
from simadapt.studies.built_in.materials import load_materials
from simadapt.studies.built_in.simulated import load_simulated
from simadapt.studies.built_in.things import load_things
from simadapt.studies.built_in.timbre import load_timbre
from simadapt.studies.extracted import with_features
from simadapt.studies.study import Study

__all__ = [
    "find_folder",
    "load_folder",
    "load_unanswered",
    "read_items_file",
    "read_judgments_file",
]


def load_folder(folder: Path, judgments: Path | None = None) -> Study:
    """The folder's study, named after it. `judgments` is a file to read in place of its own."""
    return load_study(Path(folder), judgments=judgments)


def load_unanswered(folder: str | Path) -> Study:
    """The folder's study, with the judgments that it has so far: perhaps none.

    With no items.csv, the items are the folder's pictures or sounds.
    """
    folder = find_folder(folder)
    return _study(folder, read_folder(folder, answered=False))


def find_folder(name: str | Path, advice: str = "") -> Path:
    """The folder, with ~ expanded. If there is none, the error says where it was looked for."""
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        return folder
    where = "" if folder.is_absolute() else f" in {Path.cwd()}"
    raise ValueError(f"{str(name)!r} is not a folder{where}. {advice}".strip())


def _study(folder: Path, contents: Contents) -> Study:
    items, tables, facets, dialect, notes = contents
    first, *others = tables or [as_table(pd.DataFrame(columns=LAYOUTS["odd"]), "judgments")]
    tables = [replace(first, notes=(*notes, *first.notes)), *others]
    study = Study(items, tables, facets, name=folder.resolve().name, folder=folder)
    study.facets = tuple(replace(facet, dialect=dialect) for facet in study.facets)
    return study


ADVICE = (
    "Give a folder that holds items.csv and judgments.csv, "
    "or one of the names magnatagatune, things, materials and simulated."
)


def load_study(
    name_or_folder: str | Path,
    *,
    judgments: str | Path | None = None,
    features: str | Sequence[str] | None = None,
) -> Study:
    """Load a built-in study, or the one in a folder (docs/own-data.md).

    Parameters
    ----------
    name_or_folder : str or Path
        "magnatagatune", "things", "materials", "simulated", or a study folder (./things for one
        so named). A path may start with ~. data/README.md has the names "glyphs:PALETTE-TASK"
        and "timbre:SET".
        "auto" is MagnaTagATune if it can be had, else the simulated collection, with a notice.
    judgments : str or Path, optional
        A file to use in place of the study's own judgments, such as MagnaTagATune's official
        comparisons_final.csv. It is read with the folder's `[judgments]` settings.
    features : str or sequence of str, optional
        Further facets, from the items' pictures, sounds and texts (docs/features.md). "named" gives
        descriptors that a person can read. Anything else is a pretrained model, by its name on the
        hub or its folder, and gives a facet for each layer. Replaces `features` in facets.toml.

    Returns
    -------
    Study

    Raises
    ------
    ValueError
        If a file cannot be read with certainty. The message names the file, row and value.

    Examples
    --------
    >>> from simadapt.course import course_folder
    >>> load_study(course_folder() / "data" / "example")
    <Study 'example': 120 items, 11 facets, 1,920 rows of judgments>
    """
    file = _existing(judgments)
    # A file of judgments is of no use with simulated clips.
    study = _built_in("magnatagatune" if file and name_or_folder == "auto" else name_or_folder)
    if study is None:
        folder = find_folder(name_or_folder, ADVICE)
        contents = read_folder(folder, file)
        wanted = contents.features if features is None else features
        return with_features(_study(folder, contents), wanted, folder)
    if file:
        study = Study(study.items, read_judgments_file(file), study.facets, name=study.name)
    return with_features(study, features or ())


def _load_with_test(
    name_or_folder: str, test: Path, features: Sequence[str] | None
) -> tuple[Study, Study]:
    """The study, and one with the judgments in `test`. No file is read twice."""
    _existing(test)
    if study := _built_in("magnatagatune" if name_or_folder == "auto" else name_or_folder):
        tested = Study(study.items, read_judgments_file(test), study.facets)
        return with_features(study, features or ()), tested
    folder = find_folder(name_or_folder, ADVICE)
    contents = read_folder(folder, test=test)
    assert contents.test
    study = _study(folder, contents)
    tested = _study(folder, replace(contents, judgments=[contents.test]))
    wanted = contents.features if features is None else features
    if not tested.items.index.isin(study.items.index).all():  # with no items.csv, it has its own
        tested = with_features(tested, wanted, folder)
    return with_features(study, wanted, folder), tested


def _existing(name: str | Path | None) -> Path | None:
    file = None if name is None else Path(name).expanduser()
    if file and not file.is_file():
        raise ValueError(f"There is no file {file.absolute()}.")
    return file


def _built_in(name: str | Path) -> Study | None:
    match name:
        case "auto":
            return real_or_builtin(
                load_magnatagatune, load_simulated, "MagnaTagATune", "a simulated collection"
            )
        case "magnatagatune":
            return load_magnatagatune()
        case "things":
            return load_things()
        case "materials":
            return load_materials()
        case "simulated":
            return load_simulated()
        case str() if name.startswith("glyphs:"):
            return load_glyphs(name)
        case str() if name.startswith("timbre:"):
            return load_timbre(name)
    return None
