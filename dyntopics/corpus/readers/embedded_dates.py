"""Extraction of a date from a file name or a title."""

import re

import pandas as pd

from dyntopics.corpus.dates.formats import MONTH_ABBREVIATIONS

YEAR_PATTERN = r"(?:1[5-9]|20)\d\d"
DAY_PATTERN = r"(?:0[1-9]|[12]\d|3[01])"
MONTH_PATTERN = rf"(?<![^\W\d_])(?:{'|'.join(MONTH_ABBREVIATIONS)})"
EMBEDDED_DATE_PATTERNS = (
    rf"{YEAR_PATTERN}[-_./ ]?(?:0[1-9]|1[0-2])[-_./ ]?{DAY_PATTERN}",
    rf"{YEAR_PATTERN}[-_./]\d\d?[-_./]\d\d?|\d\d?[-_./]\d\d?[-_./]{YEAR_PATTERN}",
    rf"(?:\d\d?[-_. ]?{MONTH_PATTERN}|{MONTH_PATTERN}[-_. ]\d\d?,?)[-_. ]?{YEAR_PATTERN}",
    rf"{YEAR_PATTERN}[-_./ ]?(?:0[1-9]|1[0-2]|q[1-4])"
    rf"|(?:{MONTH_PATTERN}|q[1-4])[-_. ]?{YEAR_PATTERN}",
    YEAR_PATTERN,
)
"""Ordered from the most precise to the least."""


def extract_times(texts: pd.Series) -> pd.Series:
    """Return the date substring of each text, or None where it has none or several.

    One pattern applies to all texts: the one that yields a date for the most texts, with ties going
    to the most precise.
    """
    candidates = []
    for date_format in EMBEDDED_DATE_PATTERNS:
        pattern = re.compile(rf"(?<!\d)(?:{date_format})(?!\d)", re.IGNORECASE)
        matches = [set(pattern.findall(text)) for text in texts]
        times = [min(date_strings) if len(date_strings) == 1 else None for date_strings in matches]
        candidates.append(pd.Series(times, texts.index, object))
        if None not in times:
            break
    return max(candidates, key=pd.Series.count)
