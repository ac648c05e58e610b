import os
import signal
import subprocess
import sys
import time

import numpy as np
import numpyro
import pytest
from numpyro.distributions import Dirichlet

import dyntopics as dt
from dyntopics._utils import npz
from dyntopics.fitting import checkpoints
from dyntopics.fitting.algorithms.gibbs import GibbsSampler

SETUP_SCRIPT = """
import numpy as np, dyntopics as dt
counts = np.random.default_rng(0).poisson(0.5, (40, 20))
corpus, held_out = dt.Corpus.from_counts(counts, np.arange(40) % 3).split()

def run_fit(checkpoint=None, seed=0):
    config = dt.MCMC(chains=2, warmup=20, draws=250, rough_sweeps=10)
    model = dt.HDP(3, innovation=dt.DP(1.0), weights=dt.GammaDrift(5.0, 0.5))
    return dt.fit(model, corpus, config, held_out=held_out, checkpoint=checkpoint, seed=seed)
"""


@pytest.fixture(scope="module")
def run_fit():
    namespace = {}
    exec(SETUP_SCRIPT, namespace)
    return namespace["run_fit"]


def read_saved_step(directory):
    path = directory / "chain-0.npz"
    return npz.read_archive(path, {checkpoints.KIND: 1})[1]["step"] if path.exists() else 0


def assert_resumed_fit_matches_uninterrupted(run_fit, directory, monkeypatch):
    assert 20 < read_saved_step(directory) < 270
    uninterrupted = run_fit()
    steps, advance = [], GibbsSampler.run_step
    monkeypatch.setattr(GibbsSampler, "run_step", lambda *args: steps.append(1) or advance(*args))
    np.testing.assert_equal(
        run_fit(directory).estimates._asdict(), uninterrupted.estimates._asdict()
    )
    assert len(steps) < 2 * 270 - 20


@pytest.mark.parametrize(
    ("signal_number", "error"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_run_resumes_after_a_signal(run_fit, tmp_path, monkeypatch, signal_number, error):
    advance, steps = GibbsSampler.run_step, iter(range(10**6))

    def advance_and_signal(*args):
        if next(steps) == 150:
            os.kill(os.getpid(), signal_number)
        time.sleep(0.002)
        return advance(*args)

    with monkeypatch.context() as patch, pytest.raises(error):  # noqa: PT012
        patch.setattr(GibbsSampler, "run_step", advance_and_signal)
        run_fit(tmp_path)
    assert_resumed_fit_matches_uninterrupted(run_fit, tmp_path, monkeypatch)
    with pytest.raises(ValueError, match="from a run with another corpus, model, program"):
        run_fit(tmp_path, seed=1)


def test_fit_resumes_after_sigkill(run_fit, tmp_path, monkeypatch):
    frequent_write_setup = "import dyntopics.fitting.checkpoints as c\n"
    frequent_write_setup += "c.SECONDS_BETWEEN_WRITES = 0; c.MAX_WRITE_TIME_FRACTION = 1e9"
    with subprocess.Popen(
        [
            sys.executable,
            "-c",
            f"{SETUP_SCRIPT}\n{frequent_write_setup}\nrun_fit({str(tmp_path)!r})",
        ]
    ) as process:
        while process.poll() is None and read_saved_step(tmp_path) < 45:
            time.sleep(0.01)
        process.kill()
    assert_resumed_fit_matches_uninterrupted(run_fit, tmp_path, monkeypatch)


def test_a_checkpoint_of_an_edited_program_is_rejected(tmp_path, disabled_xla_optimizations):
    corpus = dt.Corpus.from_counts(np.eye(3) * 5, [1, 2, 3])

    def fit_program(concentrations):
        def program(design, words=None):
            prior = Dirichlet(np.ones((2, 3))).to_event(1)
            topic_words = numpyro.sample("topic_words", prior)
            with design.documents() as batch:
                mixtures = numpyro.sample("mixtures", Dirichlet(np.array(concentrations)))
            dt.sample_words(design, batch, mixtures, topic_words, words)

        return dt.fit(
            program, corpus, dt.SVI(steps=3, draws=2), checkpoint=tmp_path
        ).estimates.mixtures

    np.testing.assert_array_equal(fit_program([1.0, 2.0]), fit_program([1.0, 2.0]))
    with pytest.raises(ValueError, match="from a run with another"):
        fit_program([1.0, 3.0])
