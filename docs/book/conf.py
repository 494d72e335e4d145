"""Sphinx's settings for `make book`.

The book's source folder is the whole repository, so a relative link means the same file in the
book as on GitHub. The README is its first page. `pages.py` adapts each source as it is read.
"""

import sys
from pathlib import Path

import survivorship

sys.path.insert(0, str(Path(__file__).parent))

project = "survivorship"
release = survivorship.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "pages"]

root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "data/README.md",
    "docs/*.md",
    "docs/book/*.rst",
    "notebooks/*.ipynb",
    "notebooks/workshop/*.ipynb",
]
exclude_patterns = [".*", "build"]

# Markdown is read as GitHub reads it: anchors for headings, <img> tags, and no formulas.
myst_heading_anchors = 4
myst_enable_extensions = ["html_image"]
highlight_language = "none"
smartquotes = False  # it would turn --status into a dash

# The notebooks are shown as stored. `make test` checks that their outputs are current.
nb_execution_mode = "off"
nb_merge_streams = True
nb_code_prompt_show = "Show the solution"
nb_code_prompt_hide = "Hide the solution"
# A slider needs a kernel, and its scripts a network, so its picture or its text stands in for it.
nb_ipywidgets_js = {}
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]

default_role = "literal"
add_module_names = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
napoleon_use_rtype = False

html_theme = "sphinx_book_theme"
html_title = project
html_static_path = ["book.css"]
html_css_files = ["book.css"]
html_copy_source = False
html_show_copyright = False
html_context = {"default_mode": "auto"}
html_theme_options = {
    "navbar_persistent": [],  # the sidebar has the search already
    "show_toc_level": 2,
    "use_download_button": False,
    "use_fullscreen_button": False,
    "footer_content_items": [],
}
