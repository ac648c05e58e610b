"""Sphinx configuration. Build the manual with `python3 run.py docs`."""

import re
from pathlib import Path

from sphinx.application import Sphinx

project = "dyntopics"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
html_theme = "furo"

DEVELOPER_PAGES = {"architecture", "contributing", "mathematics", "saved-format"}
USER_TEXT = " ".join(
    page.read_text("utf-8")
    for page in Path(__file__).parent.glob("*.md")
    if page.stem not in DEVELOPER_PAGES
)
PUBLIC_NAMES = set(re.findall(r"[`.](\w+)", USER_TEXT))


def skip_internal_member(
    app: Sphinx, kind: str, name: str, member: object, is_skipped: bool, options: object
) -> bool:
    """Omit a member that no user page names: it is not part of the public API."""
    return is_skipped or name not in PUBLIC_NAMES


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", skip_internal_member)
