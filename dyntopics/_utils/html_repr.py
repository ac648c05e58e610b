"""HTML representations for notebooks."""

from html import escape
from typing import Any


def render_html(value: object, *tables: Any) -> str:
    """Return HTML with the `repr` of `value` above the pandas `tables`, with all text escaped."""
    html_tables = (table.to_html(max_rows=60, float_format="{:.3g}".format) for table in tables)
    # Without these classes, Jupyter would typeset text between two dollar signs as math.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<pre>{escape(repr(value))}</pre>{''.join(html_tables)}</div>"
    )
