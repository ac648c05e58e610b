import numpy as np
import pandas as pd
import pytest

import dyntopics as dt
from dyntopics.fitting.workers import run_jobs


def build_text_table(*texts):
    return pd.DataFrame({"text": list(texts), "date": range(len(texts))})


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (dt.Corpus.from_table(build_text_table()), "empty: it has no documents"),
        (
            dt.Corpus.from_table(build_text_table("", None)),
            "no document has a word. Check the text column",
        ),
        (dt.Corpus.from_table(build_text_table("of the")), "left no word. Lower min_documents"),
        (build_text_table("words"), "with dt.Corpus.from_table"),
    ],
)
def test_fit_rejects_invalid_corpus(corpus, message):
    with pytest.raises(ValueError, match=message):
        dt.fit(dt.DHNGG(), corpus)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("plsa", {}, "such as dt.DHNGG"),
        (dt.PLSA(), {"inference": "em"}, r"cannot be fitted with 'em'. Use dt.MAP\(\)"),
        (dt.DHNGG(), {"inference": dt.NUTS()}, r"with dt.NUTS\(\). Use dt.MCMC\(\) or dt.MAP"),
        (dt.DTM(), {"inference": dt.MCMC()}, r"Use dt.SVI\(\) or dt.NUTS\(\) or dt.MAP"),
        (dt.HDP, {}, r"HDP\(\)"),
        (dt.PLSA(), {"checkpoint": "directory"}, "does not write checkpoints"),
        (dt.HDP(words=dt.Words(seeds={"a": ["t0w11x"]})), {}, "Did you mean 't0w11'"),
        (dt.PLSA(), {"seed": -1}, "seed is -1. Use"),
        (dt.PLSA(), {"held_out": np.ones((2, 2))}, r"shape \(2, 2\).*corpus.split\(\)"),
    ],
)
def test_fit_rejects_invalid_arguments(corpus_and_mixtures, model, options, message):
    with pytest.raises(ValueError, match=message):
        dt.fit(model, corpus_and_mixtures[0], **options)


def test_map_runs_requested_iterations_or_stops_at_convergence(corpus_and_mixtures):
    fixed_iterations = dt.fit(dt.PLSA(4), corpus_and_mixtures[0], dt.MAP(iterations=7)).estimates
    assert (len(fixed_iterations.objective), fixed_iterations.stop_reason) == (8, "iterations")
    converged = dt.fit(dt.PLSA(4), corpus_and_mixtures[0]).estimates
    longer = dt.fit(dt.PLSA(4), corpus_and_mixtures[0], dt.MAP(iterations=1000)).estimates
    assert converged.stop_reason == "converged"
    assert converged.objective[-1] == pytest.approx(longer.objective[-1], rel=1e-3)


def test_restarts_select_highest_objective(corpus_and_mixtures):
    fits = [
        dt.fit(dt.PLSA(4), corpus_and_mixtures[0], dt.MAP(iterations=5, restarts=restarts))
        for restarts in range(1, 7)
    ]
    objectives = [fit.estimates.objective[-1] for fit in fits]
    assert objectives == sorted(objectives)
    assert objectives[-1] > objectives[0]


def test_progress_bar_completes_and_is_disabled_by_default(corpus_and_mixtures, capsys):
    dt.fit(dt.PLSA(4), corpus_and_mixtures[0], dt.MAP(iterations=3), progress=True)
    assert "100%" in capsys.readouterr().err
    dt.fit(dt.PLSA(4), corpus_and_mixtures[0], dt.MAP(iterations=3))
    assert capsys.readouterr() == ("", "")


def test_an_error_in_one_job_stops_the_others():
    def run_forever():
        while True:
            yield 1

    def raise_after_one_step():
        yield 1
        raise FloatingPointError("broken")

    with pytest.raises(FloatingPointError, match="broken"):
        run_jobs([raise_after_one_step(), run_forever()], total_work=0, progress=False, threads=2)


def test_default_smoothing_does_not_overfit_short_texts():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(8, rng.dirichlet(np.ones(300)), 1000)  # there is one true topic
    training, held_out = dt.Corpus.from_counts(counts, np.arange(1000) % 4).split()
    single_topic, default, fixed = (
        dt.fit(model, training, held_out=held_out).held_out_perplexity
        for model in (
            dt.PLSA(1),
            dt.PLSA(6),
            dt.PLSA(6, document_smoothing=0.1, word_smoothing=0.1),
        )
    )
    assert default < 1.1 * single_topic < 1.5 * single_topic < fixed


@pytest.mark.parametrize("is_stream", [False, True])
def test_seed_words_are_preprocessed_like_documents(is_stream, disabled_xla_optimizations):
    texts = ["river river rivers dam", "school pupil exam exam"] * 20
    corpus = dt.Corpus.from_table(pd.DataFrame({"text": texts, "date": 1}), stem=True)
    model = dt.LDA(2, words=dt.Words(seeds={"water": ["Rivers"]}))
    config = dt.MCMC(chains=1, warmup=2, draws=2, rough_sweeps=20)
    fit = (
        dt.Monitor(model, window=1, inference=config).update(corpus)
        if is_stream
        else dt.fit(model, corpus, config)
    )
    assert fit.topics().query("seed == 'water'")["words"].item().startswith("river")
    assert "rivers" not in fit.topic_words()


def test_momentum_reaches_the_objective_of_plain_em_in_half_the_steps():
    rng = np.random.default_rng(0)
    word_probs = rng.dirichlet(np.full(8, 0.5), 300) @ rng.dirichlet(np.full(200, 0.5), 8)
    corpus = dt.Corpus.from_counts(rng.multinomial(80, word_probs), np.arange(300) % 3)
    objectives = dt.fit(dt.PLSA(8), corpus).estimates.objective
    plain_objectives = dt.fit(dt.PLSA(8), corpus, dt.MAP(2 * len(objectives))).estimates.objective
    assert np.diff(objectives).min() > -2e-6 * abs(objectives[-1])
    assert objectives[-1] > plain_objectives[-1]
