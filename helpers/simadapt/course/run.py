"""Execute one notebook with papermill, and record what the run rested on."""

import json
import logging
import os
import tempfile
import time
from collections.abc import Mapping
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

from simadapt.course.book_sources import ORIGIN
from simadapt.course.catalogue import Plan, is_usual_data
from simadapt.course.ownership import sign
from simadapt.course.parameters import is_study_folder
from simadapt.datasets.download import KNOWN_MISSING
from simadapt.files import write_atomically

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
    inherited = {KNOWN_MISSING: json.dumps(missing or {})}
    with patch.dict(os.environ, inherited | ({"LOKY_MAX_CPU_COUNT": str(cores)} if cores else {})):
        notebook, problem = _run_cells(plan, show_progress)
    printed = "".join(output.get("text", "") for output in notebook.cells.pop().outputs)
    del notebook.metadata["papermill"]  # it holds the paths of temporary files
    if problem or not printed:
        sign(notebook)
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
    sign(notebook)
    record = {"notebook": name, "parameters": parameters} | record
    record["seconds"] = round(time.perf_counter() - start, 1)
    write_atomically(out / f"{name}.ipynb", nbformat.writes(notebook))
    write_atomically(out / f"{name}.json", json.dumps(record, indent=1) + "\n")
    failed.unlink(missing_ok=True)
    return record


def _run_cells(plan: Plan, show_progress: bool) -> tuple[nbformat.NotebookNode, str]:
    """The notebook as far as it ran, with the record's cell last, and what stopped it."""
    notebook = nbformat.read(plan.notebook, 4)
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
