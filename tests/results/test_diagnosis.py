import re
from dataclasses import replace

import numpy as np
import pytest

from dyntopics.cli.commands import _format_summary
from dyntopics.results.estimates import Method
from tests.results.fit_factory import build_chain_means, build_sampled_fit

UNMIXED_TRACES = {f"mass_{index}": np.arange(400.0).reshape(2, 200) for index in range(50)}


def build_capped_fit(max_topics):
    """Return a fit with 5 reported topics and a remainder."""
    fit = build_sampled_fit(build_chain_means(), topic_ids=np.array([0, 1, 2, 3, 4, -1]))
    return replace(fit, declaration={"model": {"kind": "DHNGG", "max_topics": max_topics}})


def assert_fails_with(fit, pattern):
    diagnosis = fit.diagnose()
    assert not diagnosis.trustworthy
    assert diagnosis.verdict == "Take care with this fit"
    failures = [finding.text for finding in diagnosis.findings if not finding.has_passed]
    assert re.search(pattern, " ".join(failures))


@pytest.mark.parametrize("method", [Method.GIBBS, Method.NUTS])
def test_diagnosis_is_trustworthy_for_converged_chains(method):
    diagnosis = build_sampled_fit(build_chain_means(), method=method).diagnose()
    assert diagnosis.trustworthy
    assert str(diagnosis).startswith("The reliable topics' trends can be trusted")
    assert "longer chains" not in " ".join(str(diagnosis).split())


def test_rhat_and_ess_are_a_note_for_gibbs_sampling():
    means = build_chain_means()
    means[1, :, 0] = 0
    diagnosis = build_sampled_fit(means, traces=UNMIXED_TRACES).diagnose()
    assert diagnosis.trustworthy
    assert re.match("5 of 6 topics are reliable.* themes", diagnosis.findings[0].text)
    [note] = [finding.text for finding in diagnosis.findings if finding.is_note]
    assert re.match("R-hat .*ESS.* hyperparameters, run longer chains", note)
    assert diagnosis.table.loc["mass_0", "r_hat"] > 2


def test_diagnosis_fails_if_chains_have_different_trends():
    means = build_chain_means()
    means[1] = means[1, ::-1]
    assert_fails_with(build_sampled_fit(means), "0 of 6 topics are reliable.* 0.0% of the corpus")


def test_diagnosis_fails_if_chains_have_different_topics():
    means = build_chain_means()
    means[1, :, 2:] = 0
    assert_fails_with(build_sampled_fit(means), "2 of 6 topics are reliable")


@pytest.mark.parametrize("drift", [0.3, 1.5, [0.5, -0.5] * 3])
def test_diagnosis_fails_if_chains_drift(drift):
    fit = build_sampled_fit(build_chain_means(), np.array(drift))
    assert fit.topics()["reliable"].all()
    assert_fails_with(fit, "The chains drift")


@pytest.mark.parametrize(
    ("chain_count", "options", "pattern"),
    [
        (1, {}, "Use chains=2"),
        (2, {"draw_count": 4}, "too few draws"),
        (2, {"method": Method.NUTS, "traces": UNMIXED_TRACES}, "R-hat .* Raise warmup.*ESS"),
        (2, {"method": Method.NUTS, "traces": {"diverging": np.eye(2, 200)}}, "2 draws diverged"),
    ],
)
def test_diagnosis_reports_each_failed_check_with_its_fix(chain_count, options, pattern):
    assert_fails_with(build_sampled_fit(build_chain_means(chain_count), **options), pattern)


def test_binding_topic_cap_is_a_note():
    diagnosis = build_capped_fit(5).diagnose()
    assert diagnosis.trustworthy
    assert diagnosis.findings[-1].is_note
    assert "The cap binds" in diagnosis.findings[-1].text
    assert "does not bind" in build_capped_fit(8).diagnose().findings[-1].text


def test_format_text_renders_arguments_before_wrapping():
    diagnosis = build_capped_fit(5).diagnose()
    text = diagnosis.format_text(lambda argument: f"<{argument.name.upper() * 8}>")
    assert f"Raise <{'MAX_TOPICS' * 8}> for" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 96
    assert "Raise max_topics for" in " ".join(repr(diagnosis).split())


@pytest.mark.parametrize(
    ("model_option", "expected"), [("dhngg", "--topics"), ("m.toml", "max_topics in m.toml")]
)
def test_cli_summary_names_the_topic_cap_as_the_model_accepts_it(model_option, expected):
    summary = _format_summary(build_capped_fit(5), model_option)
    assert f"Raise {expected} for" in " ".join(summary.split())


@pytest.mark.parametrize("method", [Method.SVI, "SVI"])
def test_variational_fit_has_no_rhat(method):
    fit = build_sampled_fit(build_chain_means(), method=method)
    assert fit.diagnose().table.empty
    assert_fails_with(fit, "R-hat does not apply")
