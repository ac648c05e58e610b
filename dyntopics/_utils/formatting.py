"""Formatting of values for messages."""

from collections.abc import Iterable
from itertools import islice


def format_truncated_list(items: Iterable[object], limit: int = 5) -> str:
    """Join the first `limit` of `items` with commas, and append ", ..." if there are more."""
    first_items = [str(item) for item in islice(items, limit + 1)]
    return ", ".join(first_items[:limit] + ["..."] * (len(first_items) > limit))
