"""Held-out perplexity and time of the DHNGG and of other libraries' models.

Each DHNGG fit runs in a new process with an empty compilation cache.
"""

import dyntopics as dt
from dyntopics.inference.runtime.devices import count_cores
from experiments import peers
from experiments.benchmark.corpora import Corpora, Rows
from experiments.benchmark.process_timing import call_in_new_process, measure_fit
from experiments.protocol import Split

DYNAMIC_SWEEPS, LDA_SWEEPS = 400, 1000


def _score_dhngg(split: Split, topic_count: int, config: dt.MCMC) -> peers.BaselineScore:
    result = call_in_new_process(measure_fit, split, topic_count, config)
    return peers.BaselineScore(result["perplexity"], result["seconds"])


def _score_tomotopy_lda(split: Split) -> peers.BaselineScore:
    """Return the best perplexity of a run at 96 topics, and the run's whole time."""
    scores = list(peers.train_tomotopy(split, "LDAModel", 96, LDA_SWEEPS, workers=count_cores()))
    return peers.BaselineScore(min(scores).perplexity, scores[-1].seconds)


def compare_with_dynamic_baselines(corpora: Corpora) -> Rows:
    """Compare the default fit with dynamic and nonparametric baselines, at 32 topics on JMLR."""
    split, workers = corpora["jmlr"], count_cores()
    for name in ("DTModel", "HDPModel"):
        score = min(peers.train_tomotopy(split, name, 32, DYNAMIC_SWEEPS, workers=workers))
        yield {"model": f"tomotopy {name}"} | score._asdict()
    yield {"model": "topica DTM"} | peers.train_topica_dtm(split, 32)._asdict()
    yield {"model": "DHNGG"} | _score_dhngg(split, 32, dt.MCMC())._asdict()


def compare_with_lda(corpora: Corpora) -> Rows:
    """Time 1,000 sweeps of each tuned LDA, and one default chain, at 96 topics."""
    for name in ("icml", "neurips"):
        split, workers = corpora[name], count_cores()
        results = {
            "tomotopy": _score_tomotopy_lda(split),
            "topica WarpLDA": peers.train_topica_lda(split, 96, LDA_SWEEPS, workers),
            "DHNGG": _score_dhngg(split, 96, dt.MCMC(chains=1)),
        }
        for model, score in results.items():
            yield {"corpus": name, "model": model} | score._asdict()


def measure_time_to_lda(corpora: Corpora) -> Rows:
    """Shorten the chain on ICML at 96 topics, to find when it reaches tomotopy's perplexity."""
    split = corpora["icml"]
    yield {"model": "tomotopy"} | _score_tomotopy_lda(split)._asdict()
    for draws in (40, 80, None):
        config = dt.MCMC(chains=1, warmup=draws and draws // 3, draws=draws)
        yield {"model": f"DHNGG, draws={draws}"} | _score_dhngg(split, 96, config)._asdict()
