"""The convergence figure: trace plots, R-hat and ESS, or the optimization objective."""

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics.plots.canvas import Plot, create_panels, with_plot_style
from dyntopics.plots.trends import COLORS
from dyntopics.result_protocol import Result, get_current_fit, validate_result

MAX_TRACES = 18


@with_plot_style
def plot_diagnostics(result: Result) -> Plot:
    """Plot each chain's scalar traces, and histograms of the quantities' worst R-hat and ESS.

    At most 18 traces are plotted. If the fit has an optimization objective, it replaces them.

    Args:
        result: A `Fit`, or a `Monitor` that has fitted a window.

    Returns:
        A `Plot` whose table has the columns `quantity`, `chain`, `step` and `value`. In the
        histograms' rows, `quantity` starts with "r_hat of" or "ess of", and `chain` and `step` are
        missing.
    """
    fit = get_current_fit(validate_result(result))
    if fit is None:
        problem = "result is a Monitor that has not fitted a window yet."
        raise InputError(problem, "Update it with some documents first.", "result", result)
    estimates = fit.estimates
    convergence = fit.diagnose().table
    traces = {name: values for name, values in estimates.traces.items() if values.ndim == 2}
    if estimates.objective is not None:
        traces = {"objective": estimates.objective[None]}
    elif not traces:
        traces = {"share of topic 0": estimates.shares[..., 0].mean(2)}
    traces = dict(list(traces.items())[:MAX_TRACES])
    panel_count = len(traces) + 2 * bool(len(convergence))
    figure, panels = create_panels(panel_count, 3, 1.3 if panel_count > 2 else 2.6)
    figure.axes[0].get_gridspec().update(wspace=0.45)  # type: ignore[union-attr]
    tables = []
    for axes, (name, chains) in zip(panels, traces.items(), strict=False):
        for chain, values in enumerate(chains):
            axes.plot(values, color=COLORS[chain % len(COLORS)], linewidth=0.7, alpha=0.85)
            key_columns = {"quantity": name, "chain": chain, "step": np.arange(len(values))}
            tables.append(pd.DataFrame(key_columns | {"value": values.astype(float)}))
        axes.set_title(name.replace("_", " "), fontsize=7, pad=4)
        axes.locator_params(nbins=3)
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.7g}")
    heuristics = fit.summary.heuristics.diagnosis
    thresholds = {
        "r_hat": ("highest R-hat", heuristics.max_rhat),
        "ess": ("lowest ESS", heuristics.min_ess),
    }
    for axes, (name, (title, threshold)) in zip(
        panels[len(traces) :], thresholds.items(), strict=False
    ):
        axes.hist(convergence[name][np.isfinite(convergence[name])], 15, color=COLORS[0])
        axes.axvline(threshold, color=COLORS[3], linestyle="--", linewidth=0.8)
        axes.set_title(f"{title}, by quantity", fontsize=7, pad=4)
        axes.margins(x=0.05)
        axes.locator_params(nbins=3)
        tables.append(
            pd.DataFrame(
                {"quantity": f"{name} of " + convergence.index, "value": convergence[name]}
            )
        )
    return Plot(figure, pd.concat(tables, ignore_index=True))
