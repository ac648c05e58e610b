"""Baseline models from other libraries, with the best hyperparameters found for them.

A sampler is scored on its mean prediction over the second half of its run. Scoring is not timed.
"""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dyntopics import Corpus
from experiments.protocol import Split
from experiments.timing import measure_seconds

SAMPLE_COUNT, LDA_SAMPLE_COUNT = 40, 250
"""Scored samples per run. Scoring is slow, so only LDA, the strongest baseline, uses more samples,
and only in comparisons of accuracy alone.
"""
TUNED_HYPERPARAMETERS: dict[str, dict[str, float]] = {
    "LDAModel": {"eta": 0.05},
    "HDPModel": {"alpha": 1, "gamma": 10, "eta": 0.1},
    "DTModel": {"lr_a": 0.3, "eta_var": 5, "phi_var": 0.1},
}


class BaselineScore(NamedTuple):
    perplexity: float
    seconds: float


def _build_token_lists(corpus: Corpus) -> list[list[str]]:
    tokens = np.repeat(corpus.counts.indices, corpus.counts.data).astype(str)
    return [words.tolist() for words in np.split(tokens, np.cumsum(corpus.lengths)[:-1])]


def _compute_held_out_probs(
    split: Split, mixtures: np.ndarray, words: np.ndarray, baseline_vocabulary: Any
) -> np.ndarray:
    """Return the predictive probability of each stored entry of `split.held_out`.

    `words` has shape (period, topic, word); a period axis of length 1 applies to all periods.
    `baseline_vocabulary` contains each column's word index, as a string.
    """
    entries = split.held_out.tocoo()
    word_columns = np.argsort(np.array(list(baseline_vocabulary), int))
    period_indices = split.training.frames[entries.row] * (len(words) > 1)
    topic_probs = np.ascontiguousarray(words.swapaxes(1, 2))[
        period_indices, word_columns[entries.col]
    ]
    return np.einsum("nk,nk->n", mixtures[entries.row], topic_probs) / mixtures.sum(1)[entries.row]


def _compute_perplexity(split: Split, probs: np.ndarray) -> float:
    return float(np.exp(-np.average(np.log(probs.astype(float)), weights=split.held_out.data)))


def build_tomotopy_model(
    corpus: Corpus, class_name: str, topic_count: int, seed: int = 1, **hyperparameters: float
) -> Any:
    """Return an untrained tomotopy model of class `class_name` with the documents of `corpus`."""
    import tomotopy

    num_periods = len(corpus.periods)
    static_kwargs = {"LDAModel": {"k": topic_count}, "HDPModel": {"initial_k": topic_count}}.get(
        class_name
    )
    model = getattr(tomotopy, class_name)(
        **static_kwargs or {"k": topic_count, "t": num_periods},
        seed=seed,
        **TUNED_HYPERPARAMETERS[class_name] | hyperparameters,
    )
    for words, period_index in zip(_build_token_lists(corpus), corpus.frames, strict=True):
        model.add_doc(words, **{} if static_kwargs else {"timepoint": int(period_index)})
    return model


def _compute_tomotopy_probs(split: Split, model: Any) -> np.ndarray:
    mixtures = np.array([document.get_topic_dist() for document in model.docs])
    period_args = (
        [(t,) for t in range(model.num_timepoints)] if hasattr(model, "num_timepoints") else [()]
    )
    words = np.array(
        [[model.get_topic_word_dist(k, *t) for k in range(model.k)] for t in period_args]
    )
    if hasattr(model, "is_live_topic"):  # tomotopy's HDP mixtures omit the prior mass
        is_live = np.array([model.is_live_topic(topic) for topic in range(model.k)])
        sizes = model.get_count_by_topics() * is_live
        mixtures = mixtures * split.training.lengths[:, None] + model.alpha * sizes / sizes.sum()
        mixtures, words = mixtures[:, is_live], words[:, is_live]
    return _compute_held_out_probs(split, mixtures, words, model.used_vocabs)


def train_tomotopy(
    split: Split,
    class_name: str,
    topic_count: int,
    sweep_count: int,
    *,
    workers: int,
    seed: int = 1,
    sample_count: int = SAMPLE_COUNT,
    **hyperparameters: float,
) -> Iterator[BaselineScore]:
    """Train in `sample_count` equal segments; yield the perplexity and elapsed time after each."""
    model = build_tomotopy_model(split.training, class_name, topic_count, seed, **hyperparameters)
    elapsed = 0.0
    cumulative_probs = [np.zeros(split.held_out.nnz)]
    for count in range(1, sample_count + 1):
        with warnings.catch_warnings(action="ignore"):  # multiple workers ignore the seed
            elapsed += measure_seconds(
                lambda: model.train(max(sweep_count // sample_count, 1), workers=workers)
            )
        cumulative_probs.append(cumulative_probs[-1] + _compute_tomotopy_probs(split, model))
        mean_probs = (cumulative_probs[-1] - cumulative_probs[count // 2]) / (count - count // 2)
        yield BaselineScore(_compute_perplexity(split, mean_probs), elapsed)


def train_topica_dtm(split: Split, topic_count: int, seed: int = 1) -> BaselineScore:
    """Fit topica's DTM, and return its held-out perplexity and training time."""
    import topica

    model = topica.DTM(topic_count, alpha=0.1, seed=seed)
    corpus = split.training
    documents = _build_token_lists(corpus)
    elapsed = measure_seconds(lambda: model.fit(documents, corpus.frames.tolist()))
    words = np.array([model.topic_word(period_index) for period_index in range(model.num_times)])
    probs = _compute_held_out_probs(split, np.asarray(model.doc_topic), words, model.vocabulary)
    return BaselineScore(_compute_perplexity(split, probs), elapsed)


def train_topica_lda(
    split: Split, topic_count: int, sweep_count: int, workers: int, seed: int = 1
) -> BaselineScore:
    """Fit topica's LDA by its WarpLDA sampler, averaging samples from the second half."""
    import topica

    beta = TUNED_HYPERPARAMETERS["LDAModel"]["eta"]
    model = topica.LDA(topic_count, beta=beta, seed=seed, num_threads=workers, sampler="warp")
    documents, burn_in = _build_token_lists(split.training), sweep_count // 2
    options = {"num_samples": SAMPLE_COUNT // 2, "sample_interval": sweep_count // SAMPLE_COUNT}
    elapsed = measure_seconds(
        lambda: model.fit(
            documents, iters=burn_in, keep_theta_draws=False, progress=False, **options
        )
    )
    words, mixtures = np.asarray(model.topic_word)[None], np.asarray(model.doc_topic)
    probs = _compute_held_out_probs(split, mixtures, words, model.vocabulary)
    return BaselineScore(_compute_perplexity(split, probs), elapsed)
