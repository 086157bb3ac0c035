"""What the book's pages are made from: notebooks and manual pages, with their links redirected."""

import base64
import hashlib
import html
import posixpath
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import quote, unquote

import nbformat

from simadapt.course.catalogue import course_in_use
from simadapt.files import write_atomically

# [text](target#anchor "title"), where the target may stand in <> or hold a pair of brackets
LINK = re.compile(
    r"""(!?)\[([^\]\[]*)\]\((<[^>\n]+>|(?:[^()\s#]|\([^()\s]*\))+)(#[^)\s]*)?( +"[^"]*")?\)"""
)
HTML_LINK = re.compile(r"""(<(a|img|audio|video|source)\b[^>]*?\s(?:src|href)=)(["'])(.+?)\3""")
ELSEWHERE = re.compile(r"(?!attachment:)[a-zA-Z][\w+.-]+:|//|#")
CODE = re.compile(r"(^```.*?^```|`[^`\n]+`|\$\$.*?\$\$|\$[^$\n]+\$)", re.MULTILINE | re.DOTALL)
MANUAL_ORDER = (
    "docs/install.md", "docs/teaching.md", "docs/parameters.md", "docs/own-data.md",
    "docs/features.md", "docs/report.md", "docs/running-a-study.md", "docs/api.md", "docs/svml.md",
    "docs/results.md", "docs/replication.md", "docs/results-*.md", "docs/extending.md",
    "data/README.md", "data/example/README.md", "docs/glossary.md", "docs/bibliography.md",
    "docs/*.md",
)  # fmt: skip
ORIGIN = "simadapt_origin"  # in a run's metadata: the way from its folder to its source's

Attachments = Mapping[str, Mapping[str, str]]


class Links:
    """Points links at the book's own pages and files. A link to anything else becomes text.

    Attributes
    ----------
    manual : dict
        The page of each file of the manual, in reading order.
    """

    def __init__(self, source: Path, pages: Collection[str]) -> None:
        self.source, self.pages, self.course = source, pages, course_in_use()
        self.manual = {
            path.resolve(): f"manual/{path.relative_to(self.course).with_suffix('').as_posix()}"
            for pattern in MANUAL_ORDER
            for path in sorted(self.course.glob(pattern))
        }

    def rewrite(
        self, markdown: str, origin: str, page: str, attachments: Attachments | None = None
    ) -> str:
        """`origin` is the text's file, from the course's folder; `page`, its place in the book."""

        def new_target(target: str, *, is_shown: bool) -> str | None:
            place = self._place(unquote(target), origin, page, attachments or {})
            if not place and is_shown:
                print(f"{page}: the book lacks {target}, which was not found.", file=sys.stderr)
            return place and quote(posixpath.relpath(f"/{place}", posixpath.dirname(f"/{page}")))

        def redirect(link: re.Match[str]) -> str:
            image, text, target, anchor, title = link.groups("")
            if _is_code(link) or ELSEWHERE.match(target := target.strip("<>")):
                return link[0]
            found = new_target(target, is_shown=bool(image))
            return f"{image}[{text}]({found}{anchor}{title})" if found else text

        def redirect_html(link: re.Match[str]) -> str:
            start, tag, _, address = link.groups()
            if _is_code(link) or ELSEWHERE.match(address):
                return link[0]
            file, mark, anchor = html.unescape(address).partition("#")
            if not (target := new_target(file, is_shown=tag != "a")):
                return link[0]
            target = re.sub(r"\.(md|ipynb)$", ".html", target)
            return f'{start}"{html.escape(target + mark + anchor)}"'

        return HTML_LINK.sub(redirect_html, LINK.sub(redirect, markdown))

    def _place(self, target: str, origin: str, page: str, attachments: Attachments) -> str | None:
        if target.startswith("attachment:"):  # a pasted picture, whose name is its cell's own
            for kind, data in attachments.get(target.removeprefix("attachment:"), {}).items():
                suffix = kind.partition("/")[2].removesuffix("+xml")
                is_text = data.lstrip().startswith("<")
                content = data.encode() if is_text else base64.b64decode(data)
                return self._add(f"pasted.{suffix}", content)
            return None
        if target.endswith(".ipynb"):
            wanted = posixpath.join(posixpath.dirname(page), Path(target).stem)
            found = [name for name in (wanted, Path(target).stem) if name in self.pages]
            return f"{found[0]}.ipynb" if found else None
        # A notebook that was copied out of the course still links to the course's manual.
        for folder in (self.course / origin).parent, self.course / "notebooks":
            path = (folder / target).resolve()
            if manual_page := self.manual.get(path) or self.manual.get(path / "README.md"):
                return f"{manual_page}.md"
            if path.is_file() and path.suffix != ".md" and path.parent.name != "solutions":
                return self._add(path.name, path.read_bytes())
        return None

    def _add(self, name: str, content: bytes) -> str:
        """Files of one name may differ, so each gets a folder that is named for its content."""
        plain = re.sub(r"[^\w.-]", "_", name)
        place = f"_static/files/{hashlib.sha256(content).hexdigest()[:12]}/{plain}"
        write_atomically(self.source / place, content)
        return place


def _is_code(link: re.Match[str]) -> bool:
    return any(code.start() <= link.start() < code.end() for code in CODE.finditer(link.string))


def page_from(
    notebook: nbformat.NotebookNode, page: str, links: Links, folder: Path = Path()
) -> nbformat.NotebookNode:
    """The notebook from `folder`, with a title, working links and its figures' alternative text."""
    if not title_of(notebook):
        notebook.cells.insert(0, nbformat.v4.new_markdown_cell(f"# {Path(page).name}"))
    heading, origin = "", folder.resolve() / notebook.metadata.get(ORIGIN, "") / "page.ipynb"
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = links.rewrite(cell.source, str(origin), page, cell.pop("attachments", {}))
            heading = [heading, *re.findall(r"^#+ (.*)", cell.source, re.MULTILINE)][-1]
        elif any("image/png" in output.get("data", {}) for output in cell.get("outputs", [])):
            cell.metadata.setdefault("mystnb", {"image": {"alt": f"Figure: {heading}"}})
    notebook.metadata.pop("widgets", None)  # their scripts would come from the web
    return notebook


def title_of(notebook: nbformat.NotebookNode) -> str:
    """The heading that opens the notebook's text, if there is one."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.match(r"\s*# +(\S.*)", prose)
    return heading[1].strip() if heading else ""
