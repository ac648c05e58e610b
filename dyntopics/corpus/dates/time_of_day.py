"""Separating the time of day and the UTC offset from the rest of a timestamp."""

import re

from dyntopics.corpus.dates.formats import MONTH_ABBREVIATIONS

MERIDIEM = r"\s*(?P<meridiem>[ap])\.?m\b\.?"
ZONE = (
    rf"\s*(?:(?P<utc>z\b|utc|gmt)|(?!(?:{'|'.join(MONTH_ABBREVIATIONS)})\b)[a-z]{{1,3}}[sd]?t\b)?"
    r"\s*(?:(?P<offset_hours>[+-]\d\d?)(?::?(?P<offset_minutes>\d\d))?(?!\d))?(?:\s*\([a-z ]+\))?"
)
FRACTION = r"(?:[.,]\d+)?"
TIME_PATTERNS = [
    re.compile(pattern + ZONE, re.ASCII)
    for pattern in (
        r"(?:(?<=\d)t|(?<![\d:]))(?P<hour>\d\d?)[:h](?P<minute>\d\d)"
        rf"(?::(?P<second>\d\d){FRACTION})?(?!\d)(?:{MERIDIEM})?",
        rf"(?<=\d{{8}})[t _-](?P<hour>\d\d)"
        rf"(?:(?P<minute>\d\d)(?:(?P<second>\d\d){FRACTION})?)?(?!\d)",
        r"(?<=\d{4}-\d\d-\d\d)[t ](?P<hour>\d\d)(?:\.(?P<minute>\d\d)(?:\.(?P<second>\d\d))?)?"
        r"(?!\d| ?[ap]\.?m)",
        rf"(?<=\s)(?P<hour>\d\d?){MERIDIEM}",
    )
]


def split_time_of_day(timestamp: str) -> tuple[str, int, float]:
    """Return the date part of a lower-case `timestamp`, its seconds past midnight, and its offset.

    The offset from UTC is in seconds, or NaN. The date part is empty if the time is invalid.
    """
    for pattern in TIME_PATTERNS:
        if match := pattern.search(timestamp):
            break
    else:
        return timestamp, 0, float("nan")
    parts = match.groupdict()
    hour, minute, second = (int(parts.get(name) or 0) for name in ("hour", "minute", "second"))
    if (meridiem := parts.get("meridiem")) and hour <= 12:
        hour = hour % 12 + 12 * (meridiem == "p")
    offset = 0 if parts["utc"] else float("nan")
    if hours := parts["offset_hours"]:
        minutes = 60 * abs(int(hours)) + int(parts["offset_minutes"] or 0)
        offset = 60 * (-minutes if hours[0] == "-" else minutes)
    is_valid = hour <= 24 and minute < 60 and second <= 60
    date = f"{timestamp[: match.start()]} {timestamp[match.end() :]}" if is_valid else ""
    return date, min(3600 * hour + 60 * minute + second, 86_399), offset
