import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

import dyntopics as dt
from dyntopics.inference.runtime import compilation
from dyntopics.inference.runtime.compilation import bind_jax_context, compile_kernel, kernel_context

pytestmark = pytest.mark.usefixtures("disabled_xla_optimizations")


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "dyntopics"


def fit_random_corpus(num_documents):
    compile_kernel.cache_clear()
    jax.clear_caches()
    counts = np.random.default_rng(0).poisson(0.3, (num_documents, 600))
    dt.fit(
        dt.LDA(3),
        dt.Corpus.from_counts(counts, np.zeros(num_documents, int)),
        dt.MCMC(1, 1, 2, 1, 3),
    )


def test_cache_is_reused_for_slightly_larger_corpus_and_jax_config_is_unchanged(cache_directory):
    jax_config = dict(jax.config.values)
    fit_random_corpus(1400)
    cache_entries = set(cache_directory.glob("*-cache"))
    assert cache_entries
    fit_random_corpus(1480)
    assert set(cache_directory.glob("*-cache")) == cache_entries
    assert dict(jax.config.values) == jax_config


def test_world_writable_cache_is_not_used(cache_directory):
    cache_directory.mkdir()
    cache_directory.chmod(0o777)
    dt.fit(dt.PLSA(7), dt.Corpus.from_counts(np.ones((3, 3)), [1, 2, 3]), dt.MAP(1))
    assert not list(cache_directory.iterdir())


def test_another_threads_program_is_not_written_to_the_cache(cache_directory):
    def user_program(x):
        return x + np.arange(5)

    with kernel_context(), ThreadPoolExecutor(1) as pool:
        pool.submit(jax.jit(user_program), 1).result()
        assert not list(cache_directory.glob("*-cache"))
        pool.submit(bind_jax_context(jax.jit(user_program)), 1.0).result()
        assert list(cache_directory.glob("*user_program*-cache"))


@pytest.mark.filterwarnings("error")
def test_truncated_cache_entry_is_replaced(cache_directory):
    def run_kernel():
        jax.clear_caches()
        with kernel_context():
            jax.jit(jax.numpy.cumsum)(np.ones(3))

    run_kernel()
    run_kernel()
    [entry] = cache_directory.glob("*-cache")
    entry.write_bytes(entry.read_bytes()[:50])
    run_kernel()
    assert entry.stat().st_size > 50


@pytest.mark.skipif(sys.platform != "linux", reason="the default directory is platform-specific")
def test_default_cache_directory_requires_platformdirs(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert compilation._find_cache_directory() == tmp_path / ".cache/dyntopics"
    monkeypatch.setitem(sys.modules, "platformdirs", None)
    assert compilation._find_cache_directory() is None
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert compilation._find_cache_directory() == tmp_path / "dyntopics"
