import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import eye_array

import dyntopics as dt
from dyntopics.fitting import memory_estimate


@pytest.mark.parametrize(
    ("model", "words", "remedy"),
    [(dt.PLSA(2048), 2_000_000, "a lower max_words"), (dt.HDP(2048), 10, "longer period")],
)
def test_fit_exceeding_free_memory_raises_with_remedy(monkeypatch, model, words, remedy):
    monkeypatch.setattr(memory_estimate, "get_free_bytes", lambda: 8 * 10**9)
    corpus = dt.Corpus.from_counts(eye_array(2, words), [1, 15_000])
    with pytest.raises(ValueError, match=f"8.0 GB is free. Use .*{remedy}"):
        dt.fit(model, corpus)


def test_memory_estimate_increases_with_topics_and_chains():
    corpus = dt.Corpus.from_counts(np.ones((500, 500)), np.arange(500))
    sizes = [
        dt.estimate_memory(dt.DHNGG(topics), corpus, dt.MCMC(chains=chains))
        for topics, chains in [(10, 1), (100, 1), (100, 4)]
    ]
    assert sizes[0] < sizes[1] < sizes[2]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_the_estimate_matches_the_measured_memory_of_a_very_long_document():
    script = """
import re, numpy as np, dyntopics as dt
def read_peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
corpus = dt.Corpus.from_counts(np.full((1, 5000), 100), [1])
model = dt.DHNGG()
config = dt.MCMC(chains=1, warmup=1, draws=2, rough_sweeps=2)
estimate, baseline = dt.estimate_memory(model, corpus, config), read_peak_bytes()
dt.fit(model, corpus, config)
print((read_peak_bytes() - baseline) / estimate)
"""
    assert 0.5 < float(subprocess.check_output([sys.executable, "-c", script])) < 1.25
