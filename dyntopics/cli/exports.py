"""The tables and figures that the command line exports, by file name."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from dyntopics.result_protocol import (
    Result,
    compute_group_shares,
    get_current_fit,
    has_dynamic_words,
)

if TYPE_CHECKING:
    from dyntopics.plots.canvas import Plot

COMMON_TABLES = ("topics.csv", "prevalence.csv", "events.csv", "documents.csv", "words.csv")
FIT_TABLES = (*COMMON_TABLES, "periods.csv", "themes.csv")
STREAM_TABLES = (*COMMON_TABLES, "forecast.csv", "revisions.csv")
LABELED_TABLES = ("topics.csv", "themes.csv")
GROUP_COLUMNS = ["by", "topic", "group", "share", "lower", "upper", "documents"]
MAX_WORD_FIGURES = 12


def _tabulate_groups(result: Result, groups: Sequence[str]) -> pd.DataFrame:
    """Return the topic shares by each column in `groups` that the current fit can tabulate."""
    shares = compute_group_shares(result, groups)
    if not shares:
        return pd.DataFrame(columns=GROUP_COLUMNS)
    return pd.concat(shares, names=["by"]).reset_index("by")


def build_table(result: Result, file_name: str, groups: Sequence[str]) -> pd.DataFrame:
    """Return the table that is exported as `file_name`."""
    fit = get_current_fit(result)
    name = file_name.removesuffix(".csv")
    match name:
        case "groups":
            return _tabulate_groups(result, groups)
        case "documents":
            return fit.documents() if fit else pd.DataFrame(columns=["document", "period"])
        case "words" if fit:
            return result.top_words(period="each" if has_dynamic_words(result) else None)
        case "words":
            return pd.DataFrame(columns=["topic", "period", "rank", "word", "probability"])
        case "periods" if fit:
            return fit.calendar()
        case "themes" if fit:
            return fit.themes().topics().drop(columns="theme")
    return getattr(result, name)()


def build_figures(result: Result) -> dict[str, "Plot"]:
    """Return the exported figures of `result`, by file stem."""
    from dyntopics.plots import diagnostics, topics  # deferred: Matplotlib is slow to import

    plots = {
        "trends": topics.plot_trends(result),
        "shares": topics.plot_shares(result),
        "lifespans": topics.plot_lifespans(result),
        "diagnostics": diagnostics.plot_diagnostics(result),
    }
    for topic in result.topics().nlargest(MAX_WORD_FIGURES, "share")["topic"]:
        plots[f"words-{topic}"] = topics.plot_words(result, topic)
    return plots
