from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from jaxtyping import install_import_hook

import dyntopics as dt
from tests.support import INJECTION_PAYLOAD, simulate_planted_corpus

# Check the kernels' jaxtyping annotations at run time. The package imports its modules lazily,
# so the hook is installed before any kernel is imported.
INFERENCE_DIRECTORY = Path(dt.__file__).parent / "inference"
UNCHECKED_MODULES = {  # an exclusion list, so that a new or moved kernel is checked
    *("em/layout", "em/sharded_matrix", "rng/philox", "rng/slice_sampler"),
    *("gibbs/problem", "gibbs/state", "gibbs/document_hyperparameters", "gibbs/jump_rescaling"),
}
KERNEL_MODULES = [
    name.replace("/", ".")
    for package in ("em", "gibbs", "rng")
    for path in (INFERENCE_DIRECTORY / package).glob("[!_]*.py")
    if (name := f"{package}/{path.stem}") not in UNCHECKED_MODULES
]
install_import_hook(
    [f"dyntopics.inference.{name}" for name in [*KERNEL_MODULES, "held_out"]], "beartype.beartype"
)


@pytest.fixture(scope="session", autouse=True)
def temporary_compilation_cache(tmp_path_factory):
    """Use one temporary compilation cache per test run, shared by workers and subprocesses."""
    base_directory = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "XDG_CACHE_HOME",
            str(base_directory.parent if "popen" in base_directory.name else base_directory),
        )
        yield


@pytest.fixture(scope="module")
def disabled_xla_optimizations():
    """Disable most XLA optimizations, for modules that compile many short-running programs."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(scope="session")
def true_shares():
    """Return the true topic shares (period x topic) for the years 2000 to 2010.

    Topic 2 is born in 2004, topic 3 last occurs in 2005, and 2008 has no documents.
    """
    shares = np.ones((11, 4))
    shares[:4, 2], shares[6:, 3] = 0, 0
    shares /= shares.sum(1, keepdims=True)
    shares[8] = 0
    return shares


@pytest.fixture(scope="session")
def corpus_and_mixtures(true_shares):
    return simulate_planted_corpus(true_shares)


@pytest.fixture(scope="session")
def held_out_split(corpus_and_mixtures):
    return corpus_and_mixtures[0].split()


@pytest.fixture(scope="session")
def mcmc_fit(held_out_split):
    config = dt.MCMC(chains=2, warmup=300, draws=110, thin=3)
    return dt.fit(dt.DHNGG(max_topics=6), held_out_split[0], config, held_out=held_out_split[1])


@pytest.fixture(scope="session")
def map_fit(held_out_split):
    return dt.fit(
        dt.PLSA(topics=4), held_out_split[0], dt.MAP(restarts=3), held_out=held_out_split[1]
    )


@pytest.fixture(scope="session")
def fit_with_metadata(mcmc_fit, corpus_and_mixtures):
    """Return `sampled` with excerpts and a metadata column `side`.

    `side` is "keen" where the true share of topic 0 exceeds 0.5, and `INJECTION_PAYLOAD` otherwise.
    """
    texts = [f"{INJECTION_PAYLOAD} number {row}" for row in range(len(corpus_and_mixtures[0]))]
    groups = pd.DataFrame(
        {"side": np.where(corpus_and_mixtures[1][:, 0] > 0.5, "keen", INJECTION_PAYLOAD)}
    )
    source = replace(mcmc_fit.training_data, metadata=groups, excerpts=pd.Index(texts))
    return replace(mcmc_fit, training_data=source)
