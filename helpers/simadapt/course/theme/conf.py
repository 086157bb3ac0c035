"""Sphinx's settings for the book, and a hook that points links at the book's own pages and files.

Everything that a page loads is copied in beside it. The hook works on the parsed page, so it finds
a link in whatever way Markdown or HTML wrote it. A link to something that the book lacks becomes
text. `book.json` says where each page came from.
"""

import hashlib
import json
import posixpath
import re
import sys
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from bs4 import BeautifulSoup
from docutils import nodes
from sphinx.application import Sphinx

sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]  # see simadapt.cli

project = html_title = "simadapt"
copyright = "the simadapt developers, under the MIT licence"
extensions = ["myst_nb"]

nb_execution_mode = "off"
nb_merge_streams = True
nb_code_prompt_show, nb_code_prompt_hide = "Show the set-up code", "Hide the set-up code"
myst_enable_extensions = ["dollarmath", "amsmath"]
myst_dmath_double_inline = True
myst_all_links_external = True  # the hook below resolves them
myst_update_mathjax = False  # it would configure a later MathJax than the one that is bundled
smartquotes = False  # it would turn --flags into dashes
highlight_language = "none"

mathjax_path = "mathjax/MathJax.js?config=TeX-AMS-MML_HTMLorMML-full"
mathjax2_config = {
    "tex2jax": {"ignoreClass": "bd-article", "processClass": "math"},  # users' $ stay text
    "HTML-CSS": {
        "availableFonts": [],
        "webFont": "STIX-Web",
        "imageFont": None,
        "scale": 92,
        "linebreaks": {"automatic": True, "width": "115% container"},  # a near fit shrinks instead
    },
    "MMLorHTML": {"prefer": "HTML"},
    "fast-preview": {"disabled": True},
    "messageStyle": "none",
    "showMathMenu": False,
}

html_theme = "sphinx_book_theme"
html_theme_options = {
    "navbar_persistent": [],  # the sidebar has the search box
    "use_download_button": False,
    "use_fullscreen_button": False,
    "footer_content_items": ["copyright.html"],
}
html_context = {"default_mode": "light"}  # the figures have white backgrounds
html_static_path = ["_static"]
html_css_files = ["simadapt.css"]
html_js_files = ["simadapt.js"]
html_copy_source = html_use_index = html_show_search_summary = False


SOURCE = Path(__file__).parent
BEFORE_SPHINX_COLLECTS_IMAGES = 400


@cache
def _book() -> dict:
    return dict(json.loads((SOURCE / "book.json").read_bytes()))


def _place(target: str, page: str) -> str | None:
    """Where the book has this page or file, from its top. A file is copied in."""
    if target.endswith(".ipynb"):
        name, folder = Path(target).stem, posixpath.dirname(page)
        guesses = [posixpath.join(folder, name), name, f"experiments/{name}"]
        return next((f"{guess}.html" for guess in guesses if guess in _book()["origins"]), None)
    # A notebook that was copied out of the course still links to the course's manual.
    for folder in _book()["origins"][page], _book()["notebooks"]:
        path = Path(folder, target).resolve()
        for file in path, path / "README.md":
            if str(file) in _book()["manual"]:
                return f"{_book()['manual'][str(file)]}.html"
        if path.is_file() and path.suffix != ".md" and path.parent.name != "solutions":
            # Files of one name may differ, so each gets a folder that is named for its content.
            content, name = path.read_bytes(), re.sub(r"[^\w.-]", "_", path.name, flags=re.ASCII)
            place = f"_static/files/{hashlib.sha256(content).hexdigest()[:12]}/{name}"
            (SOURCE / place).parent.mkdir(parents=True, exist_ok=True)
            (SOURCE / place).write_bytes(content)
            return place
    return None


def _redirected(address: str, page: str, *, is_shown: bool) -> str | None:
    parts = urlsplit(address)
    if parts.scheme or parts.netloc or not parts.path:
        return address
    if place := _place(unquote(parts.path), page):
        way = posixpath.relpath(f"/{place}", posixpath.dirname(f"/{page}"))
        return quote(way) + (parts.fragment and f"#{parts.fragment}")
    if is_shown:
        print(f"{page}: the book lacks {unquote(address)}, which was not found.", file=sys.stderr)
    return None


def _is_output(node: nodes.Element) -> bool:
    return "cell_output" in node.get("classes", ()) or bool(node.parent and _is_output(node.parent))


def _redirect_links(app: Sphinx, doctree: nodes.document) -> None:
    if (page := app.env.docname) not in _book()["origins"]:
        return
    for image in [node for node in doctree.findall(nodes.image) if not _is_output(node)]:
        if found := _redirected(image["uri"], page, is_shown=True):
            image["uri"] = found
        else:
            image.replace_self(nodes.inline("", image.get("alt", "")))
    for link in [node for node in doctree.findall(nodes.reference) if "refuri" in node]:
        if found := _redirected(link["refuri"], page, is_shown=False):
            link["refuri"] = found
        else:
            link.replace_self(nodes.inline("", "", *link.children))
    for raw in [node for node in doctree.findall(nodes.raw) if not _is_output(node)]:
        # A node may hold only an opening tag, which the parser would close: so the text is edited.
        html = raw.astext()
        for element in BeautifulSoup(html, "html.parser").select("[src], [href]"):
            old = str(element.get("src") or element.get("href") or "")
            if old and (new := _redirected(old, page, is_shown=element.has_attr("src"))):
                written = "|".join(map(re.escape, (old, old.replace("&", "&amp;"))))
                html = re.sub(rf"(=\s*[\"']?)(?:{written})(?=[\"'\s/>])", rf"\g<1>{new}", html)
        raw.children = []
        raw += nodes.Text(html)
    for section in doctree.findall(nodes.section):  # the anchors that Jupyter and GitHub give it
        title = section[0].astext().replace(" ", "-")
        anchors = {title, re.sub(r"[^\w-]", "", title.lower())}
        section["ids"] += sorted(anchors - set(section["ids"]))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", _redirect_links, priority=BEFORE_SPHINX_COLLECTS_IMAGES)
    return {"parallel_read_safe": True}
