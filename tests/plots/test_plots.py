import matplotlib
import numpy as np
import pandas as pd
import pytest

import dyntopics as dt
from dyntopics._utils.errors import InputError
from tests.streaming.batches import simulate_batch
from tests.support import INJECTION_PAYLOAD, match_planted_topics

PLOT_FUNCTIONS = [
    dt.plot_trends,
    dt.plot_shares,
    dt.plot_lifespans,
    lambda result: dt.plot_words(result, 0),
    dt.plot_diagnostics,
]


@pytest.fixture(scope="module")
def monitor():
    monitor = dt.Monitor(dt.PLSA(3), period="month")
    for day in ("2020-11-05", "2020-12-05", "2021-02-05"):
        monitor.update(simulate_batch(day))
    return monitor


@pytest.fixture(scope="module")
def single_topic_fit():
    return dt.fit(dt.PLSA(1), simulate_batch("2020-01-01"), dt.MAP(3))


@pytest.mark.parametrize("fixture_name", ["mcmc_fit", "monitor", "single_topic_fit"])
@pytest.mark.parametrize("plot", PLOT_FUNCTIONS)
def test_plot_saves_figure_and_table_without_changing_rc_params(
    request, tmp_path, fixture_name, plot
):
    rc_params = dict(matplotlib.rcParams.copy())
    plot_result = plot(request.getfixturevalue(fixture_name))
    plot_result.save(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert pd.read_csv(tmp_path / "figure.table.csv").shape == plot_result.table.shape
    assert len(plot_result.table)
    assert dict(matplotlib.rcParams.copy()) == rc_params


def test_trend_panel_plots_shares_and_events_with_invalid_mathtext_label(mcmc_fit):
    topic = match_planted_topics(mcmc_fit)[2]
    plot = dt.plot_trends(mcmc_fit.rename({topic: "$x^$ costs"}), [topic])
    share_line, birth_line = plot.figure.axes[0].lines
    expected = mcmc_fit.prevalence().query("topic == @topic")
    np.testing.assert_allclose(share_line.get_xydata(), expected[["period", "share"]])
    np.testing.assert_allclose(plot.table[["lower", "upper"]], expected[["lower", "upper"]])
    assert (
        list(birth_line.get_xdata())
        == list(plot.table.query("event == 'birth'")["period"])
        == [2004]
    )
    assert "image/png" in plot._repr_html_()


def test_stacked_shares_sum_to_one_and_lifespans_match_events(mcmc_fit, tmp_path):
    shares = dt.plot_shares(mcmc_fit.rename({1: INJECTION_PAYLOAD}), [1, 2])
    np.testing.assert_allclose(shares.table.groupby("period")["share"].sum(), 1)
    shares.save(tmp_path / "shares.svg")
    assert pd.read_csv(tmp_path / "shares.table.csv")["label"][0] == "'" + INJECTION_PAYLOAD
    lifespans = (
        dt.plot_lifespans(mcmc_fit).table.set_index("topic").loc[match_planted_topics(mcmc_fit)[2:]]
    )
    assert lifespans[["first_period", "last_period"]].to_numpy().tolist() == [
        [2004, 2010],
        [2000, 2005],
    ]


def test_invalid_plot_argument_is_named_in_error(monitor):
    for parameter, arguments in [
        ("result", {"result": "results"}),
        ("result", {"result": dt.Monitor(dt.PLSA(3))}),
        ("topics", {"result": monitor, "topics": []}),
        ("level", {"result": monitor, "level": 0.5}),
    ]:
        with pytest.raises(InputError) as raised:
            dt.plot_trends(**arguments)
        assert raised.value.parameter == parameter
