"""Execute one notebook with papermill, and record what the run rested on."""

import json
import logging
import tempfile
import time
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from simadapt.course.catalogue import Plan
from simadapt.course.parameters import is_study_folder
from simadapt.storage import write_atomically

# Run last and then removed: it reads the notebook's `results` and the kernel's provenance.
RECORD_CELL = """\
import json, simadapt.provenance
record = {"results": globals().get("results", {})} | simadapt.provenance.record()
print(json.dumps(record, default=lambda number: number.item()))
"""


class NotebookFailed(ValueError):
    """A cell raised an error."""


class ThisEnvironment(AsyncKernelManager):
    """Resolves the kernel name python3 to this interpreter, whatever kernels are installed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        if self.has_trait("transport_encryption") and zmq.has("curve"):
            self.transport_encryption = "auto"  # else code and outputs travel as plain text


def execute(plan: Plan, out: Path, *, show_progress: bool = False) -> dict[str, Any]:
    """Write NAME.ipynb and its record NAME.json in `out`. A failure leaves earlier ones alone."""
    name, start = plan.notebook.stem, time.perf_counter()
    failed = out / "failed" / f"{name}.ipynb"
    notebook = nbformat.read(plan.notebook, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(RECORD_CELL))
    logging.getLogger("papermill").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "draft.ipynb"
        try:
            notebook = papermill.execute_notebook(
                notebook,
                draft,
                parameters=plan.changes,
                kernel_name="python3",
                kernel_manager_class=ThisEnvironment,
                progress_bar=show_progress,
                request_save_on_cell_execute=False,
                start_timeout=180,
                # Jupyter interrupts a kernel to shut it down, which the kernel logs as an error.
                extra_arguments=["--log-level=CRITICAL"],
            )
        except papermill.PapermillExecutionError as error:
            write_atomically(failed, draft.read_bytes())
            raise NotebookFailed(
                f"{name} stopped with {error.ename}: {error.evalue}\nSee {failed}"
            ) from None
    record = json.loads("".join(output.text for output in notebook.cells.pop().outputs))
    parameters = plan.defaults | plan.changes
    untrue = set()  # tags of the cells that do not hold for this run
    if record["fell_back_from"] or not _is_reference_run(plan, notebook):
        untrue.add("reference-run")
    if is_study_folder(parameters.get("dataset", "auto")):
        untrue.add("music-only")
    notebook.cells = [cell for cell in notebook.cells if untrue.isdisjoint(cell.metadata.tags)]
    del notebook.metadata["papermill"]  # it holds the paths of temporary files
    record = {"notebook": name, "parameters": parameters} | record
    record["seconds"] = round(time.perf_counter() - start, 1)
    write_atomically(out / f"{name}.ipynb", nbformat.writes(notebook))
    write_atomically(out / f"{name}.json", json.dumps(record, indent=1) + "\n")
    failed.unlink(missing_ok=True)
    return record


def _is_reference_run(plan: Plan, notebook: nbformat.NotebookNode) -> bool:
    """Whether the prose that quotes the committed outputs still holds: real data, defaults."""
    real_data = notebook.metadata.get("simadapt", {}).get("paper", {}).get("dataset")
    return all(
        value == plan.defaults[name] or name == "n_jobs" or (name, value) == ("dataset", real_data)
        for name, value in plan.changes.items()
    )
