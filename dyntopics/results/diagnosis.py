"""Reliability, steadiness and convergence checks of a fit, each with a message and a remedy."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpyro.diagnostics import effective_sample_size, gelman_rubin
from scipy.special import ndtri

from dyntopics._utils.html_repr import render_html
from dyntopics._utils.messages import Argument, Message, render_message
from dyntopics.heuristics.results import DiagnosisHeuristics
from dyntopics.results.agreement import compute_half_differences
from dyntopics.results.estimates import SAMPLER_STATISTICS, Estimates, Method, StopReason
from dyntopics.results.shares import estimate_shares
from dyntopics.results.summary import Summary

LINE_WIDTH = 96


class Finding(NamedTuple):
    has_passed: bool
    text: str
    """A `Message` if it refers to an argument that the command line has an option for."""
    is_note: bool = False
    """A note is not a check. Its `has_passed` is True, so it does not affect the verdict."""

    @classmethod
    def create_note(cls, text: str) -> "Finding":
        return cls(True, text, is_note=True)

    @property
    def marker(self) -> str:
        return "--" if self.is_note else "ok" if self.has_passed else "!!"


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis:
    """The result of `Fit.diagnose`. Printing it lists the findings and their remedies.

    Args:
        method: The display name of the inference method.
        findings: The checks and the notes, each with `has_passed`, `text` and `is_note`.
        table: The columns `r_hat` and `ess`, indexed by quantity. It is empty unless the fit has
            enough MCMC draws.
    """

    method: str
    findings: list[Finding]
    table: pd.DataFrame
    """The maximum R-hat and minimum ESS over periods, of each trace and each topic's share."""

    @property
    def trustworthy(self) -> bool:
        """Whether every check passed, so that the reliable topics' trends can be trusted."""
        return all(finding.has_passed for finding in self.findings)

    @property
    def verdict(self) -> str:
        if self.trustworthy:
            return "The reliable topics' trends can be trusted"
        return "Take care with this fit"

    def format_text(self, format_argument: Callable[[Argument], str] = str) -> str:
        """Return the verdict and the wrapped findings.

        Args:
            format_argument: Returns the text for an argument that a finding refers to.
        """
        lines = [
            textwrap.fill(
                render_message(finding.text, format_argument),
                LINE_WIDTH,
                initial_indent=f"  {finding.marker}  ",
                subsequent_indent=" " * 6,
            )
            for finding in self.findings
        ]
        return "\n".join([f"{self.verdict} (fitted by {self.method}).", *lines])

    def __repr__(self) -> str:
        return self.format_text()

    def _repr_html_(self) -> str:
        return render_html(self, *[self.table.nlargest(10, "r_hat")] if len(self.table) else [])


def compute_rhat_and_ess(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rank-normalized split R-hat and the bulk ESS, as ArviZ defines them.

    `draws` is chain x draw x quantity. Both results are NaN for a constant quantity.
    `arviz_stats` loops over the quantities, which is about 10 times slower, and has no R-hat for
    a single chain.
    """
    half_length = draws.shape[1] // 2
    split_chains = np.concatenate([draws[:, :half_length], draws[:, -half_length:]])

    def rank_normalize(values: np.ndarray) -> np.ndarray:
        ranks = pd.DataFrame(values.reshape(-1, values.shape[2])).rank().to_numpy()
        return ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(values.shape)

    bulk = rank_normalize(split_chains)
    tails = rank_normalize(np.abs(split_chains - np.median(split_chains, (0, 1))))
    with np.errstate(all="ignore"):
        return np.fmax(gelman_rubin(bulk), gelman_rubin(tails)), np.abs(effective_sample_size(bulk))


def _tabulate_mixing(estimates: Estimates) -> pd.DataFrame:
    """Return R-hat and ESS of each trace and topic share in each period, omitting constants."""
    traces = {
        trace_name: trace
        for trace_name, trace in estimates.traces.items()
        if trace_name not in SAMPLER_STATISTICS
    }
    for column, topic in enumerate(estimates.topic_ids[: estimates.topic_count]):
        traces[f"share of topic {topic}"] = estimates.shares[..., column]
    tables = {
        name: pd.DataFrame(
            np.transpose(compute_rhat_and_ess(np.atleast_3d(draws))), columns=["r_hat", "ess"]
        )
        for name, draws in traces.items()
    }
    return pd.concat(tables, names=["quantity", "period_index"]).dropna()


def _check_mixing(
    table: pd.DataFrame, estimates: Estimates, config: DiagnosisHeuristics
) -> Iterator[Finding]:
    """Check R-hat, ESS and divergences."""
    rhat_passing = (table["r_hat"] < config.max_rhat).mean()
    text = f"R-hat is under {config.max_rhat} for {rhat_passing:.0%} of the shares and settings."
    if rhat_passing < config.min_passing_fraction:
        worst = table["r_hat"].groupby("quantity").median().nlargest(3)
        text += f" It is worst for: {', '.join(worst.index)}. Raise warmup and thin."
    yield Finding(not rhat_passing < config.min_passing_fraction, text)
    ess_passing = (table["ess"] >= config.min_ess).mean()
    text = (
        f"The effective sample size (ESS) is {config.min_ess} or more "
        f"for {ess_passing:.0%} of them."
    )
    is_ess_low = bool(ess_passing < config.min_passing_fraction)
    yield Finding(
        not is_ess_low, text + is_ess_low * " The ends of intervals are rough; raise draws or thin."
    )
    if divergence_count := int(np.sum(estimates.traces.get("diverging", 0))):
        yield Finding(
            False,
            f"{divergence_count} draws diverged. Raise warmup, or reparameterise the program.",
        )


def _describe_mixing(table: pd.DataFrame, config: DiagnosisHeuristics) -> Finding:
    """Return a note on R-hat and ESS, which concern the draws rather than the reported trends."""
    rhat_passing = (table["r_hat"] < config.max_rhat).mean()
    ess_passing = (table["ess"] >= config.min_ess).mean()
    text = (
        f"R-hat is under {config.max_rhat} for {rhat_passing:.0%} of the shares and "
        f"hyperparameters, and the effective sample size (ESS) is {config.min_ess} or more for "
        f"{ess_passing:.0%}."
    )
    if min(rhat_passing, ess_passing) < config.min_passing_fraction:
        text += (
            " The chains have not converged to one posterior: before you use posterior draws or "
            "hyperparameters, run longer chains (raise warmup and draws)."
        )
    return Finding.create_note(text)


def _check_reliability(summary: Summary) -> Finding:
    """Check the fraction of the corpus that the reliable topics hold."""
    is_reliable, min_share = summary.is_reliable, summary.heuristics.diagnosis.min_reliable_share
    share = summary.overall_shares[: len(is_reliable)] @ is_reliable
    text = (
        f"{is_reliable.sum()} of {len(is_reliable)} topics are reliable: their words and trends "
        f"recur across independent chains. They hold {share:.1%} of the corpus "
        f"({min_share:.0%} is required)."
    )
    if not is_reliable.all():
        text += " The others depend on the initialization; read them through their themes."
    if share < min_share:
        text += " To make a topic recur, give it seed words."
    return Finding(bool(share >= min_share), text)


def _check_steadiness(summary: Summary) -> Finding:
    """Check that the reliable topics' shares are the same in both halves of each chain.

    The reported interval includes the variance between the halves, so it widens with any drift and
    nearly always contains them. The tolerance is its half-width without that variance.
    """
    estimates, posterior = summary.estimates, summary.posterior_moments
    config = summary.heuristics.diagnosis
    differences = compute_half_differences(estimates)
    drift_variance = ((differences / 2) ** 2).sum(0) / estimates.is_in_chain.sum(0)
    posterior = posterior._replace(variance=(posterior.variance - drift_variance).clip(0))
    moments = estimate_shares(summary.statistics, posterior, summary.heuristics.shares)
    _, lower, upper = moments.compute_bands(config.steadiness_level)
    is_steady = np.abs(differences).max(0) <= (upper - lower) / 2
    is_observed = summary.statistics.row_counts > 0
    is_steady = is_steady[is_observed if is_observed.any() else slice(None)]
    fraction = is_steady[:, np.flatnonzero(summary.is_reliable)].mean()
    text = (
        f"{fraction:.1%} of the reliable topics' shares by period are steady "
        f"({config.min_steady_fraction:.0%} is required): the two halves of each chain differ by "
        f"less than the half-width of the {config.steadiness_level:.0%} interval."
    )
    has_passed = bool(fraction >= config.min_steady_fraction)
    return Finding(has_passed, text if has_passed else f"{text} The chains drift. Raise warmup.")


def _check_truncation(
    max_topics: int, estimates: Estimates, config: DiagnosisHeuristics
) -> Finding:
    members = estimates.members  # a merge does not change whether the cap binds
    topic_count = (
        len(members.membership) - estimates.has_remainder if members else estimates.topic_count
    )
    text = f"{topic_count} topics are reported, of the {max_topics} allowed."
    if (loss := estimates.traces.get("truncation_loss")) is not None:
        text += f" The truncation leaves out {loss.mean():.1%} of the prior's mass."
    if topic_count < config.binding_truncation_fraction * max_topics:
        return Finding(True, text + " It does not bind.")
    template = "{} The cap binds: it sets the count, not the data. Raise {} for finer topics."
    return Finding.create_note(Message(template, text, Argument("max_topics")))


def diagnose_fit(model: dict[str, Any], summary: Summary) -> Diagnosis:
    """Run the checks that apply to `summary`; `model` is the serialized model declaration."""
    estimates, config = summary.estimates, summary.heuristics.diagnosis
    findings, table = [], pd.DataFrame(columns=["r_hat", "ess"])
    if not estimates.is_posterior:
        findings.append(
            Finding(
                False,
                "A point estimate's intervals cover only the sampling of documents, and another "
                "seed may give other topics. Sample the posterior to check both.",
            )
        )
        has_converged = estimates.stop_reason == StopReason.CONVERGED
        remedy = (
            "The steps ended at a set number, perhaps short of the optimum. Use more iterations."
        )
        findings.append(
            Finding(has_converged, "The objective stopped rising." if has_converged else remedy)
        )
    elif estimates.method == Method.SVI:
        findings.append(
            Finding(
                False,
                "Variational intervals are too narrow, and R-hat does not apply. "
                "Compare several seeds, or use dt.NUTS() on a sample of the corpus.",
            )
        )
    else:
        if estimates.has_independent_chains:
            findings.append(_check_reliability(summary))
        else:
            text = "One chain cannot show whether another start finds other topics."
            findings.append(Finding(False, f"{text} Use chains=2 or more."))
        if estimates.shares.shape[1] < config.min_draw_count:
            text = "There are too few draws to check steadiness, R-hat and ESS. Raise draws."
            findings.append(Finding(False, text))
        else:
            if summary.is_reliable.any():
                findings.append(_check_steadiness(summary))
            table = _tabulate_mixing(estimates)
            if estimates.method == Method.GIBBS:
                findings.append(_describe_mixing(table, config))
            else:
                findings += _check_mixing(table, estimates, config)
            table = table.groupby("quantity", sort=False).agg({"r_hat": "max", "ess": "min"})
    if estimates.has_remainder:
        findings.append(_check_truncation(model["max_topics"], estimates, config))
    return Diagnosis(estimates.method, findings, table)
