"""Dates written as text, such as `31.03.24`, `March 2024` or `2024-W13-3`."""

import re
from typing import NamedTuple

import numpy as np

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message

MONTH_NAMES = (  # in English, Spanish, French, German, Italian, Portuguese and Dutch
    "jan january enero ene janvier janv januar gennaio gen janeiro januari",
    "feb february febrero février févr februar febbraio fevereiro fev februari",
    "mar march marzo mars märz mär mrz março maart mrt",
    "apr april abril abr avril avr aprile",
    "may mayo mai maggio mag maio mei",
    "jun june junio juin juni giugno giu junho",
    "jul july julio juillet juil juli luglio lug julho",
    "aug august agosto ago août augustus",
    "sep september sept septiembre septembre settembre set setembro",
    "oct october octubre octobre oktober okt ottobre ott outubro out",
    "nov november noviembre novembre novembro",
    "dec december diciembre dic décembre déc dezember dez dicembre dezembro",
)
MONTH_NUMBERS = {names[:3]: number for number, names in enumerate(MONTH_NAMES, 1)}
MONTH_ABBREVIATIONS = {name: names[:3] for names in MONTH_NAMES for name in names.split()}
MONTH_NAME = re.compile(rf"(?<![^\W\d_])({'|'.join(MONTH_ABBREVIATIONS)})(?![^\W\d_])")
IGNORED_TEXT = re.compile(
    r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th|er)\b"
    r"|\b(?:of|de|at)\b|[年月日년월일]|[\W_]"
)
YEAR_GROUP = r"(?P<year>\d{4})"
MONTH_GROUP = r"(?P<month>\d{1,2})"
MONTH_NAME_GROUP = r"(?P<name>[a-z]{3})"
DAY_GROUP = r"(?P<day>\d{1,2})"
QUARTER_GROUP = r"q ?(?P<quarter>[1-4])"
SHORT_YEAR_GROUP = r"(?P<year>\d\d)"
ANY_YEAR_GROUP = r"(?P<year>\d\d|\d{4})"
MONTH_AND_SHORT_YEAR = re.compile(f"{MONTH_NAME_GROUP} {SHORT_YEAR_GROUP}", re.ASCII)
UNAMBIGUOUS_FORMATS = (
    f"{YEAR_GROUP} {MONTH_GROUP}(?: {DAY_GROUP})?",
    f"{YEAR_GROUP} {MONTH_NAME_GROUP}(?: {DAY_GROUP})?",
    f"{MONTH_NAME_GROUP} {ANY_YEAR_GROUP}",
    f"{DAY_GROUP} {MONTH_NAME_GROUP} {ANY_YEAR_GROUP}",
    f"{MONTH_NAME_GROUP} {DAY_GROUP} {ANY_YEAR_GROUP}",
    f"{MONTH_GROUP} {YEAR_GROUP}",
    f"{YEAR_GROUP} ?{QUARTER_GROUP}",
    f"{QUARTER_GROUP} ?{ANY_YEAR_GROUP}",
    f"(?P<quarter>[1-4]) ?q ?{ANY_YEAR_GROUP}",
    f"{YEAR_GROUP} ?m{MONTH_GROUP}",
    YEAR_GROUP + r" ?w(?P<week>\d\d?)(?: ?(?P<weekday>[1-7]))?",
    YEAR_GROUP + r"(?P<month>\d\d)(?P<day>\d\d)?",
)
FORMATS_BY_DAY_ORDER = {
    True: f"{DAY_GROUP} {MONTH_GROUP} {ANY_YEAR_GROUP}",
    False: f"{MONTH_GROUP} {DAY_GROUP} {ANY_YEAR_GROUP}",
    None: SHORT_YEAR_GROUP + r" (?P<month>\d\d) (?P<day>\d\d)",
}
FIRST_SHORT_YEAR = 1940
"""Two-digit years fall in the century that starts here."""
MIN_YEAR = 100
NOT_A_DAY = np.datetime64("NaT", "D")


class ParsedDays(NamedTuple):
    days: np.ndarray
    """NaT where a string is not a date."""
    day_first: bool | None
    """The order of day and month that was given, or else the unique best match; otherwise None."""


def expand_short_years(years: np.ndarray) -> np.ndarray:
    """Add the century to two-digit `years`."""
    expanded = FIRST_SHORT_YEAR + (years - FIRST_SHORT_YEAR) % 100
    if (expanded < FIRST_SHORT_YEAR + 10).any() and (expanded >= FIRST_SHORT_YEAR + 90).any():
        raise InputError(
            f"The century is ambiguous: two-digit years are parsed as {FIRST_SHORT_YEAR} to "
            f"{FIRST_SHORT_YEAR + 99}, and the times include both ends of that range.",
            "Write four-digit years.",
            "time",
        )
    return expanded


def compose_days(years: np.ndarray, months: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Return `datetime64[D]` values, and NaT where the day does not exist."""
    is_valid = (years >= MIN_YEAR) & (years <= 9999) & (months >= 1) & (months <= 12) & (days >= 1)
    ordinals = np.where(is_valid, (years - 1970) * 12 + months - 1, 0)
    month_starts = ordinals.astype(np.int64).astype("datetime64[M]")
    dates = month_starts + np.where(is_valid, days - 1, 0).astype(np.int64).astype("timedelta64[D]")
    return np.where(is_valid & (dates.astype("datetime64[M]") == month_starts), dates, NOT_A_DAY)


def _match_format(
    date_strings: np.ndarray, pattern: str, should_infer_century: bool = True
) -> np.ndarray:
    """Parse `date_strings` by `pattern`, with NaT where one does not match.

    Unless `should_infer_century`, a two-digit year is 20xx, and so is never ambiguous.
    """
    matches = list(map(re.compile(pattern, re.ASCII).fullmatch, date_strings))
    days = np.full(len(matches), NOT_A_DAY)
    if groups := [match.groupdict() for match in matches if match]:
        parts = {name: [group[name] for group in groups] for name in groups[0]}
        days[[bool(match) for match in matches]] = _convert_parts(parts, should_infer_century)
    return days


def _convert_parts(parts: dict[str, list[str]], should_infer_century: bool) -> np.ndarray:
    def get_numbers(name: str) -> np.ndarray:
        return np.array([int(digits or 1) for digits in parts.get(name, [""])])

    years = get_numbers("year")
    is_short = np.array([len(year) == 2 for year in parts["year"]])
    years[is_short] = (
        expand_short_years(years[is_short]) if should_infer_century else 2000 + years[is_short]
    )
    if "week" in parts:
        january_4, january_4_next = (
            compose_days(year, np.array(1), np.array(4)) for year in (years, years + 1)
        )
        first, end = (  # week 1 starts on the Monday before
            day - ((day.astype(np.int64) + 3) % 7).astype("timedelta64[D]")
            for day in (january_4, january_4_next)
        )
        offsets = 7 * (get_numbers("week") - 1) + get_numbers("weekday") - 1
        days = first + offsets.astype(np.int64).astype("timedelta64[D]")
        return np.where((days >= first) & (days < end), days, NOT_A_DAY)
    if "name" in parts:
        months = np.array([MONTH_NUMBERS.get(name, 0) for name in parts["name"]])
    else:
        months = get_numbers("month") if "month" in parts else 3 * get_numbers("quarter") - 2
    return compose_days(years, months, get_numbers("day"))


def _normalize_date_string(date_string: str) -> str:
    if re.fullmatch(r"\d+[.,]\d+", date_string):  # 2020.5 is not May
        return ""
    date_string = MONTH_NAME.sub(lambda name: f" {MONTH_ABBREVIATIONS[name[1]]} ", date_string)
    return " ".join(IGNORED_TEXT.sub(" ", date_string).split())


def _reject_days_without_year(normalized: np.ndarray, date_strings: list[str]) -> None:
    """Raise an `InputError` if the numbers in dates such as `Jan-24` vary like days, not years."""
    matches = list(map(MONTH_AND_SHORT_YEAR.fullmatch, normalized))
    months = {match["name"] for match in matches if match}
    numbers = {int(match["year"]) for match in matches if match}
    if numbers <= set(range(1, 32)) and len(numbers) > 2 * len(months):
        example = next(text for text, match in zip(date_strings, matches, strict=True) if match)
        raise InputError(
            f"Times such as {example[:40]!r} may be days without a year, or months with "
            "two-digit years.",
            "Write four-digit years.",
            "time",
            example,
        )


def parse_days(
    date_strings: list[str], row_counts: np.ndarray, day_first: bool | None
) -> ParsedDays:
    """Parse lower-case `date_strings` without a time of day, in one order of day and month.

    `row_counts` is each string's number of rows. The order that parses the most rows is used.
    """
    normalized = np.array(list(map(_normalize_date_string, date_strings)), object)
    _reject_days_without_year(normalized, date_strings)
    orders = list(FORMATS_BY_DAY_ORDER) if day_first is None else [day_first]
    days_by_order = {
        order: _match_format(normalized, FORMATS_BY_DAY_ORDER[order], should_infer_century=False)
        for order in orders
    }
    parsed_counts = {order: row_counts @ ~np.isnat(days) for order, days in days_by_order.items()}
    max_count = max(parsed_counts.values())
    best_order, *tied_orders = (order for order in orders if parsed_counts[order] == max_count)
    for order in tied_orders:
        differs = (days_by_order[best_order] < days_by_order[order]) | (
            days_by_order[best_order] > days_by_order[order]
        )
        if differs.any():
            example = date_strings[differs.argmax()].strip()
            raise InputError(
                f"The order of day, month and year is ambiguous in dates such as {example[:40]!r}.",
                Message(
                    "Pass {} or {}, or use the format 2024-03-31.",
                    Argument("day_first", True),
                    Argument("day_first", False),
                ),
                "day_first",
            )
    days = _match_format(normalized, FORMATS_BY_DAY_ORDER[best_order])
    for pattern in UNAMBIGUOUS_FORMATS:
        if (is_unparsed := np.isnat(days)).any():
            days[is_unparsed] = _match_format(normalized[is_unparsed], pattern)
    return ParsedDays(days, None if tied_orders else best_order)
