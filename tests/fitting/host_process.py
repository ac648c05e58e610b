"""Subprocess entry point for test_hosts.py. Arguments: JOB DIRECTORY [PORT RANK]."""

import itertools
import json
import os
import signal
import sys
from pathlib import Path

import jax
import numpy as np
from numpyro.distributions import Beta, Gamma

import dyntopics as dt
from dyntopics.fitting import checkpoints, termination
from dyntopics.fitting.algorithms.gibbs import GibbsSampler
from dyntopics.inference.runtime import distributed
from dyntopics.inference.runtime.distributed import Hosts, initialize_distributed
from dyntopics.inference.runtime.executor import Executor
from tests.inference.geweke import compute_z_scores, select_significant_scores
from tests.support import match_planted_topics, simulate_planted_corpus

SHARES = np.array([[0.6, 0.3, 0.1], [0.1, 0.3, 0.6], [0.3, 0.4, 0.3]])
CORPUS = simulate_planted_corpus(SHARES, documents_per_period=150)[0]


def fit_em(corpus=CORPUS):
    fit = dt.fit(dt.PLSA(3), corpus, dt.MAP(iterations=20))
    tables = fit.topic_words(), fit.topics()["share"], fit.themes(2).topics()["share"]
    tables += (fit.prevalence().drop(columns="period"), fit.events()[["probability", "after"]])
    return [fit.estimates.objective.tolist(), *(table.to_numpy().tolist() for table in tables)]


def fit_gibbs(checkpoint=None):
    model = dt.LDA(
        3, words=dt.Words(concentration=3.0, learn_base=False, background=0), documents=dt.DP(1.0)
    )
    fit = dt.fit(
        model,
        CORPUS,
        dt.MCMC(chains=1, warmup=30, draws=60, rough_sweeps=80),
        checkpoint=checkpoint,
    )
    shares = fit.prevalence().pivot(index="period", columns="topic", values="share")
    return shares[
        match_planted_topics(fit)
    ].to_numpy().tolist(), fit.document_topics().index.tolist()


def check_two_hosts(directory):
    # This model uses every statistic that is reduced across hosts.
    words = dt.Words(concentration=2.0, learn_base=True, background=0.3)
    documents = dt.NGG(discount=Beta(2.0, 3.0), mass=Gamma(3.0, 2.0))
    parts = {
        "innovation": dt.DP(1.5),
        "transition": dt.DirichletDrift(knots=3, stability=4.0, reversion=0.4),
    }
    model = dt.HDP(3, words=words, documents=documents, **parts)
    local_corpus = CORPUS.subset(CORPUS.frames == 0 if jax.process_index() else CORPUS.frames > 0)
    local_corpus = dt.Corpus.from_counts(
        local_corpus.counts, local_corpus.times, local_corpus.vocabulary
    )  # per-host periods
    scores = compute_z_scores(
        model, executor=Executor(hosts=Hosts.from_runtime()), chains=300, sweeps=3
    )
    return {
        "em_full_corpus": fit_em(),
        "em_local_corpus": fit_em(local_corpus),
        "gibbs": fit_gibbs(),
        "failed_statistics": list(select_significant_scores(scores)),
    }


def exit_during_checkpoint(directory):
    """Exit process 1 while process 0 writes its first checkpoint after step 50."""
    checkpoints.SECONDS_BETWEEN_WRITES, checkpoints.MAX_WRITE_TIME_FRACTION = 0, 1e9
    write = checkpoints.Checkpoint._write

    def write_or_exit(self):
        if jax.process_index() and self.pending_progress.step > 50:
            os._exit(9)
        write(self)

    checkpoints.Checkpoint._write = write_or_exit
    fit_gibbs(directory / "checkpoint")


def send_sigterm(directory):
    """Send SIGTERM to process 1 in its tenth sweep."""
    advance, steps = GibbsSampler.run_step, itertools.count(1)

    def advance_and_signal(*args):
        if next(steps) == 10 and jax.process_index():
            os.kill(os.getpid(), signal.SIGTERM)
            termination.is_requested.wait()
        return advance(*args)

    GibbsSampler.run_step = advance_and_signal
    fit_gibbs(directory / "checkpoint")


def resume_fit(directory):
    advance, steps = GibbsSampler.run_step, []
    GibbsSampler.run_step = lambda *args: steps.append(1) or advance(*args)
    return {"gibbs": fit_gibbs(directory / "checkpoint"), "steps": len(steps)}


def check_two_devices(directory):
    return {"em_full_corpus": fit_em(), "gibbs": fit_gibbs()}


if __name__ == "__main__":
    job, directory, *port_and_rank = sys.argv[1:]
    jax.config.update("jax_num_cpu_devices", 2)
    if job == "exit_during_checkpoint":
        distributed.HEARTBEAT_SECONDS = 10
    if port_and_rank:
        port, rank = port_and_rank
        initialize_distributed(f"127.0.0.1:{port}", 2, int(rank))
    result = globals()[job](Path(directory))
    Path(directory, f"{job}-{jax.process_index()}.json").write_text(json.dumps(result))
