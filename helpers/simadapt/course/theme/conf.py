"""Sphinx's settings for the book. Everything that a page loads is copied in beside it."""

import sys
from pathlib import Path

sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]  # see simadapt.cli

project = html_title = "simadapt"
copyright = "the simadapt developers, under the MIT licence"
sys.path.insert(0, str(Path(__file__).parent))
extensions = ["myst_nb", "links"]

nb_execution_mode = "off"
nb_merge_streams = True
nb_code_prompt_show, nb_code_prompt_hide = "Show the set-up code", "Hide the set-up code"
myst_enable_extensions = ["dollarmath", "amsmath"]
myst_dmath_double_inline = True
myst_all_links_external = True  # links.py resolves them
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
