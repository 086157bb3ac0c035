"""Find a study by its name, or read it from its folder (docs/own-data.md)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simadapt.datasets.download import real_or_builtin
from simadapt.reading.folder import Folder
from simadapt.reading.layouts import read_judgments_file
from simadapt.reading.tables import Table
from simadapt.studies.built_in.glyphs import load_glyphs
from simadapt.studies.built_in.magnatagatune import load_magnatagatune
from simadapt.studies.built_in.materials import load_materials
from simadapt.studies.built_in.simulated import load_simulated
from simadapt.studies.built_in.things import load_things
from simadapt.studies.built_in.timbre import load_timbre
from simadapt.studies.extracted import with_features
from simadapt.studies.study import Study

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
    if study := _built_in(name_or_folder, real=bool(file)):
        return with_features(_rejudged(study, file) if file else study, features or ())
    folder = Folder(find_folder(name_or_folder, ADVICE))
    tables = [folder.other_judgments(file)] if file else folder.own_judgments(needed=True)
    return _with_features(_answered(folder, tables, folder.items(tables)), folder, features)


def load_with_test(
    name_or_folder: str, test: Path, features: Sequence[str] | None
) -> tuple[Study, Study]:
    """The study, and one with the judgments in the file `test`. No file is read twice."""
    _existing(test)
    if study := _built_in(name_or_folder, real=True):
        return with_features(study, features or ()), _rejudged(study, test)
    folder = Folder(find_folder(name_or_folder, ADVICE))
    tables = folder.own_judgments(needed=True, besides=test)
    items = folder.items(tables)
    study = _with_features(_answered(folder, tables, items), folder, features)
    tested = _answered(folder, [folder.other_judgments(test)], items)
    if not tested.items.index.isin(study.items.index).all():  # it has its own, or broken ones
        tested = _with_features(tested, folder, features)
    return study, tested


def load_unanswered(folder: str | Path) -> Study:
    """A folder's study, with the judgments that it has so far: perhaps none.

    Parameters
    ----------
    folder : str or Path
        A study folder, even if it has the name of a built-in study.

    Returns
    -------
    Study
        With the same items as from `load_study`, and no extracted features.
    """
    opened = Folder(find_folder(folder))
    tables = opened.own_judgments(needed=False)
    return _study(opened, tables, opened.items(tables))


def find_folder(name: str | Path, advice: str = "") -> Path:
    """The folder, with ~ expanded. If there is none, the error says where it was looked for."""
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        return folder
    where = "" if folder.is_absolute() else f" in {Path.cwd()}"
    raise ValueError(f"{str(name)!r} is not a folder{where}. {advice}".strip())


def _study(folder: Folder, tables: list[Table], items: tuple[Any, Any]) -> Study:
    noted = [table.noting(*folder.notes) for table in tables[:1]] + tables[1:]
    name, layout = folder.path.resolve().name, None if tables else folder.policy
    study = Study(items[0], noted or None, items[1], name=name, layout=layout, folder=folder.path)
    study.unjoined_answers = folder.unjoined
    return study


def _answered(folder: Folder, tables: list[Table], items: tuple[Any, Any]) -> Study:
    if not len((study := _study(folder, tables, items)).judgments):
        raise ValueError(" ".join(["No row is a judgment.", *study.notes]))
    return study


def _with_features(study: Study, folder: Folder, features: str | Sequence[str] | None) -> Study:
    wanted = folder.settings.get("features", ()) if features is None else features
    return with_features(study, wanted, folder.path)


def _rejudged(study: Study, file: Path) -> Study:
    return Study(study.items, [read_judgments_file(file)], study.facets, name=study.name)


def _existing(name: str | Path | None) -> Path | None:
    file = None if name is None else Path(name).expanduser()
    if file and not file.is_file():
        raise ValueError(f"There is no file {file.absolute()}.")
    return file


def _built_in(name: str | Path, *, real: bool) -> Study | None:
    match name:
        case "auto" if not real:  # a file of judgments is of no use with simulated clips
            return real_or_builtin(
                load_magnatagatune, load_simulated, "MagnaTagATune", "a simulated collection"
            )
        case "magnatagatune" | "auto":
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
