"""Code shared by all figures: style, panel layout, axis formatting, display and saving."""

import io
import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import dates, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from dyntopics._utils import atomic
from dyntopics._utils.csv_export import serialize_csv
from dyntopics._utils.validation import validate_choice
from dyntopics.corpus.periods import Timeline

FIGURE_WIDTH = 7.0
"""In inches: the text width of a printed page."""
MAX_IMAGE_PIXELS = 2**15
"""The maximum width or height of a raster image."""
TICK_STEPS = (1, 2, 5, 10)
IMAGE_FORMATS = ("pdf", "svg", "png")
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.xmargin": 0,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a label may contain dollar signs
    "text.usetex": False,
}
FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "Malgun Gothic"),
    *("Arial Unicode MS", "Noto Sans Devanagari", "Nirmala UI"),
)
"""Fonts for glyphs that Matplotlib's default font lacks. Only installed ones are used."""


def _create_style_context() -> Any:
    installed_fonts = set(font_manager.get_font_names())
    families = [
        *matplotlib.rcParams["font.family"],
        *(font for font in FALLBACK_FONTS if font in installed_fonts),
    ]
    return matplotlib.rc_context(STYLE | {"font.family": families})


@dataclass(frozen=True, eq=False, repr=False)
class Plot:
    """A figure and its data.

    Args:
        figure: The Matplotlib figure.
        table: The plotted values.
    """

    figure: Figure
    table: pd.DataFrame

    def save(self, path: str | Path) -> None:
        """Write the figure, and the table as a CSV file in the same directory.

        Args:
            path: The figure's file, with the suffix `.pdf`, `.svg` or `.png`. For `trends.pdf`, the
                table is written to `trends.table.csv`.
        """
        path = Path(path)
        image_format = validate_choice(
            path.suffix.lower().removeprefix("."),
            IMAGE_FORMATS,
            "a supported figure format",
            "path",
        )
        with atomic.replace_atomically(path) as file:
            file.write(self._render_image(image_format, 300))
        with atomic.replace_atomically(path.with_suffix(".table.csv")) as file:
            file.write(serialize_csv(self.table))

    def __repr__(self) -> str:
        return f"Plot({len(self.figure.axes)} panels, {len(self.table):,} rows)"

    def _repr_html_(self) -> str:
        encoded_png = b64encode(self._render_image("png", 160)).decode()
        return f'<img width="800" alt="A figure" src="data:image/png;base64,{encoded_png}">'

    def _render_image(self, image_format: str, dpi: int) -> bytes:
        buffer = io.BytesIO()
        max_dpi = MAX_IMAGE_PIXELS / max(self.figure.get_size_inches())
        with _create_style_context():
            self.figure.savefig(
                buffer, format=image_format, dpi=min(dpi, max_dpi), bbox_inches="tight"
            )
        return buffer.getvalue()


def with_plot_style[**Parameters](
    plot_function: Callable[Parameters, Plot],
) -> Callable[Parameters, Plot]:
    """Decorate a plot function so that it runs with `STYLE` and the fallback fonts."""

    @wraps(plot_function)
    def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Plot:
        with _create_style_context():
            return plot_function(*args, **kwargs)

    return wrapper


def create_panels(
    panel_count: int, column_count: int, row_height: float
) -> tuple[Figure, list[Axes]]:
    """Create a figure with a grid of `panel_count` axes, in rows of `row_height` inches.

    The margins are fixed, because automatic layout takes seconds.
    """
    column_count = min(column_count, panel_count)
    row_count = -(-panel_count // column_count)
    figure_height = row_count * row_height + 0.3
    figure = Figure((FIGURE_WIDTH, figure_height))
    FigureCanvasAgg(figure)
    margins = {
        "left": 0.07,
        "right": 0.98,
        "top": 1 - 0.3 / figure_height,
        "bottom": 0.5 / figure_height,
    }
    grid = figure.add_gridspec(
        row_count, column_count, wspace=0.36, hspace=0.55 / (row_height - 0.55), **margins
    )
    return figure, [
        figure.add_subplot(grid[divmod(index, column_count)]) for index in range(panel_count)
    ]


def format_caption(topic: object, label: str, max_length: int) -> str:
    """Return `topic` and `label` on one line, truncated to `max_length` characters."""
    text = re.sub(r"[\s\x00-\x1f]+", " ", f"{topic} {label}").strip()
    return text if len(text) <= max_length else text[: max_length - 1].rstrip() + "…"


def format_time_axis(axes: Axes, timeline: Timeline, tick_count: int) -> None:
    """Format the x axis as the periods of `timeline`, with about `tick_count` ticks."""
    if timeline.num_periods == 1:
        previous_start, period_start, next_start = timeline.compute_period_starts(
            timeline.first_ordinal + np.arange(-1, 2)
        )
        axes.set_xlim(previous_start, next_start)
        axes.set_xticks([period_start], timeline.format_periods([period_start]))
    elif timeline.unit == "number":
        axes.xaxis.set_major_locator(ticker.MaxNLocator(tick_count, integer=True, steps=TICK_STEPS))
        axes.xaxis.set_major_formatter("{x:.0f}")
    else:
        has_long_labels = timeline.unit in ("hour", "day", "week")
        period_indices, labels = timeline.compute_ticks(tick_count - has_long_labels)
        axes.set_xticks(dates.date2num(timeline.periods[period_indices]), labels)


def format_percent_axis(axes: Axes, tick_count: int) -> None:
    """Format the y axis as percentages from 0, with at most `tick_count` intervals."""
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(tick_count, steps=TICK_STEPS))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
