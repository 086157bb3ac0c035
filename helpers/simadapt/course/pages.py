"""An HTML copy of the executed notebooks in a folder, with an index."""

import json
import re
from html import escape
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbconvert import HTMLExporter

from simadapt.storage import course_folder, write_atomically

LINK = re.compile(r"\[([^\]]*)\]\(([^)\s#:]+)(#[^)\s]*)?\)")
INDEX = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>simadapt</title>
<style>body {{ font: 17px/1.6 sans-serif; max-width: 46em; margin: 3em auto; padding: 0 1em }}
li {{ list-style: none; margin: .4em 0 }} small {{ color: #555 }}</style></head>
<body><h1>simadapt: learning what “similar” means</h1><ul>
{entries}
</ul></body></html>
"""


def export_pages(out: Path) -> Path:
    """Write NAME.html for each notebook that has been run into `out`, and return the index."""
    exporter, entries = HTMLExporter(), []
    for path in sorted(out.glob("*.ipynb")):
        if not path.with_suffix(".json").is_file():  # not ours
            continue
        notebook = nbformat.read(path, 4)
        prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
        title = prose[0].source.splitlines()[0].lstrip("# ") if prose else path.stem
        for cell in prose:
            cell.source = LINK.sub(lambda link: _relink(link, out), cell.source)
        _describe_figures(notebook)
        page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": title}})
        write_atomically(path.with_suffix(".html"), page)
        entries.append(_index_entry(path, title))
    write_atomically(out / "index.html", INDEX.format(entries="\n".join(entries)))
    return out / "index.html"


def _relink(link: re.Match[str], out: Path) -> str:
    """Point a link at a file inside `out`. A link to a notebook that was not run becomes text."""
    text, target, anchor = link[1], link[2], link[3] or ""
    if target.endswith(".ipynb"):
        page = target.removesuffix(".ipynb") + ".html"
        return f"[{text}]({page}{anchor})" if (out / target).is_file() else text
    if re.fullmatch(r"\.\./(docs|figures|data)/[\w/-]+\.\w+", target):
        source = course_folder() / target[3:]
        if source.is_file():
            write_atomically(out / "linked" / target[3:], source.read_bytes())
            return f"[{text}](linked/{target[3:]}{anchor})"
    return link[0]


def _describe_figures(notebook: nbformat.NotebookNode) -> None:
    """Give each figure its section's heading as alternative text."""
    heading = ""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            heading = [heading, *re.findall(r"^#+ (.*)", cell.source, re.MULTILINE)][-1]
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output.metadata.setdefault("image/png", {})["alt"] = f"Figure: {heading}"


def _index_entry(notebook: Path, title: str) -> str:
    record = json.loads(notebook.with_suffix(".json").read_text(encoding="utf-8"))
    dataset = record.get("parameters", {}).get("dataset", "auto")
    note = "built-in data: the real data could not be had" if record.get("fell_back_from") else ""
    note = note or ("" if dataset == "auto" else f"data: {dataset}")
    link = f'<a href="{quote(notebook.stem)}.html">{escape(title)}</a>'
    return f"<li>{link} <small>{escape(note)}</small></li>"
