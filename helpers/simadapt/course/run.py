"""Execute notebooks with papermill into a folder, and know the files that were written there.

Each file carries its own mark, so that two commands can share a folder with no list to agree on.
"""

import hashlib
import json
import logging
import os
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.execute import ERROR_MARKER_TAG

from simadapt.course.catalogue import Plan, is_usual_data, read_notebook
from simadapt.course.parameters import is_study_folder
from simadapt.datasets.download import KNOWN_MISSING
from simadapt.files import refuse_to_replace, write_atomically

ORIGIN = "simadapt_origin"  # in a run's metadata: the way from its folder to its source's
SIGNATURE = "\n<!-- written by simadapt -->\n"  # ends every page
BOOK_MARK = "_static/simadapt.css"
BOOK_PARTS = ("_static", "_images", "_downloads", "_sources", "manual", "searchindex.js")
SWEEP_HEADER = "run,built_in_data"
# Run last and then removed: it reads the notebook's `results` and the kernel's provenance.
RECORD_CELL = """\
import simadapt.provenance
print(simadapt.provenance.run_record(globals().get("results", {})))
"""


class NotebookFailed(ValueError):
    """A cell raised an error, or the kernel ended before the last cell."""


class ThisEnvironment(AsyncKernelManager):
    """Resolves the kernel name python3 to this interpreter, whatever kernels are installed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        if self.has_trait("transport_encryption") and zmq.has("curve"):
            self.transport_encryption = "auto"  # else code and outputs travel as plain text


def execute(
    plan: Plan,
    out: Path,
    *,
    show_progress: bool = False,
    missing: Mapping[str, str] | None = None,
    cores: int | None = None,
) -> dict[str, Any]:
    """Write NAME.ipynb and its record NAME.json in `out`. A failure leaves earlier ones alone.

    `missing` says why some public files could not be downloaded, so that no kernel tries again.
    `cores` is the number that n_jobs=-1 stands for in the notebook; by default, all.
    """
    name, start = plan.notebook.stem, time.perf_counter()
    failed = out / "failed" / f"{name}.ipynb"
    inherited = {
        KNOWN_MISSING: json.dumps(missing or {}),
        "SIMADAPT_LOCAL_MEDIA": str(out.absolute() / "media"),  # for the sounds that its page plays
    }
    with patch.dict(os.environ, inherited | ({"LOKY_MAX_CPU_COUNT": str(cores)} if cores else {})):
        notebook, problem = _run_cells(plan, show_progress)
    printed = "".join(output.get("text", "") for output in notebook.cells.pop().outputs)
    del notebook.metadata["papermill"]  # it holds the paths of temporary files
    if problem or not printed:
        _sign(notebook)
        write_atomically(failed, nbformat.writes(notebook))
        raise NotebookFailed(f"{name} {problem or 'exited before its last cell'}. See {failed}")
    record = json.loads(printed.splitlines()[-1])
    parameters = plan.defaults | plan.changes
    untrue = set()  # tags of the cells that do not hold for this run
    if record["fell_back_from"] or not _is_default_run(plan, notebook):
        untrue.add("reference-run")
    if is_study_folder(parameters.get("dataset", "auto")):
        untrue.add("music-only")
    notebook.cells = [cell for cell in notebook.cells if untrue.isdisjoint(cell.metadata.tags)]
    notebook.metadata[ORIGIN] = str(plan.notebook.resolve().parent)
    with suppress(ValueError):  # on Windows, there is no way from one drive to another
        notebook.metadata[ORIGIN] = os.path.relpath(notebook.metadata[ORIGIN], out.resolve())
    _sign(notebook)
    record = {"notebook": name, "parameters": parameters} | record
    record["seconds"] = round(time.perf_counter() - start, 1)
    write_atomically(out / f"{name}.ipynb", nbformat.writes(notebook))
    write_atomically(out / f"{name}.json", json.dumps(record, indent=1) + "\n")
    failed.unlink(missing_ok=True)
    return record


def _run_cells(plan: Plan, show_progress: bool) -> tuple[nbformat.NotebookNode, str]:
    """The notebook as far as it ran, with the record's cell last, and what stopped it."""
    notebook = read_notebook(plan.notebook)
    notebook.cells.append(nbformat.v4.new_code_cell(RECORD_CELL))
    notebook = nbformat.v4.upgrade(notebook)  # the new cell has an id, which old versions forbid
    running: list[nbformat.NotebookNode] = []
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "draft.ipynb"
        try:
            papermill.execute_notebook(
                notebook,
                draft,
                parameters=plan.changes,
                kernel_name="python3",
                language="python",
                kernel_manager_class=ThisEnvironment,
                progress_bar=show_progress,
                request_save_on_cell_execute=False,
                start_timeout=180,
                on_notebook_start=lambda notebook: running.append(notebook),
                # Jupyter interrupts a kernel to shut it down, which the kernel logs as an error.
                extra_arguments=["--log-level=CRITICAL"],
            )
        except papermill.PapermillExecutionError:
            return _after_errors(nbformat.read(draft, 4))
        except DeadKernelError:  # papermill has saved nothing
            return running[0], "lost its kernel, as happens when memory runs out"
        return nbformat.read(draft, 4), ""


def _after_errors(notebook: nbformat.NotebookNode) -> tuple[nbformat.NotebookNode, str]:
    """papermill goes on after a cell tagged raises-exception, and then blames it all the same."""
    notebook.cells = [cell for cell in notebook.cells if ERROR_MARKER_TAG not in cell.metadata.tags]
    for cell in notebook.cells:
        if cell.metadata.papermill.get("exception"):
            for error in (output for output in cell.outputs if output.output_type == "error"):
                return notebook, f"stopped with {error.ename}: {error.evalue.rstrip('.')}"
            return notebook, f"stopped in cell {cell.execution_count}"
    return notebook, ""


def _is_default_run(plan: Plan, notebook: nbformat.NotebookNode) -> bool:
    """Whether the boxes that quote the committed outputs still hold: real data, defaults."""
    changed = {name for name, value in plan.changes.items() if value != plan.defaults.get(name)}
    if is_usual_data(plan.changes.get("dataset"), notebook):
        changed.discard("dataset")
    return changed <= {"n_jobs"}


def _sign(notebook: nbformat.NotebookNode) -> None:
    notebook.metadata["simadapt_cells_sha256"] = _digest(notebook)


def read_record(notebook: Path) -> dict[str, Any] | None:
    """The record of the run that wrote this notebook, if there is one."""
    try:
        record = json.loads(notebook.with_suffix(".json").read_bytes())
        return record if record["notebook"] == notebook.stem and "versions" in record else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def run_files(out: Path, name: str) -> list[Path]:
    """The files that a run of this notebook writes in `out`."""
    files = [out / f"{name}{suffix}" for suffix in (".ipynb", ".json", ".html")]
    return [*files, out / "failed" / f"{name}.ipynb"]


def book_files(out: Path) -> list[Path]:
    parts = [] if (out / BOOK_MARK).is_file() else BOOK_PARTS
    return [out / name for name in ("index.html", "search.html", *parts)]


def require_free(paths: Iterable[Path]) -> None:
    """Refuse any of these files that simadapt did not write, or that has been edited since."""
    refuse_to_replace(paths, is_ours)


def is_ours(path: Path) -> bool:
    if path.suffix == ".ipynb":
        with suppress(ValueError):
            notebook = read_notebook(path)
            return bool(notebook.metadata.get("simadapt_cells_sha256") == _digest(notebook))
        return False
    if path.suffix == ".json":
        return bool(read_record(path))
    text = path.read_text(encoding="utf-8", errors="replace")
    return text.endswith(SIGNATURE) if path.suffix == ".html" else text.startswith(SWEEP_HEADER)


def _digest(notebook: nbformat.NotebookNode) -> str:
    return hashlib.sha256(json.dumps([cell.source for cell in notebook.cells]).encode()).hexdigest()
