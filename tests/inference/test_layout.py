import jax
import numpy as np
import pytest
from scipy.sparse import csr_array

import dyntopics as dt
from dyntopics.fitting.initialization import collapsed_gibbs, gibbs_state
from dyntopics.inference import em, gibbs
from dyntopics.inference.draw_summary import summarize_draw
from dyntopics.inference.em.layout import build_segments
from dyntopics.inference.em.sharded_matrix import ShardedMatrix
from dyntopics.inference.gibbs.layout import NO_TOKEN, SHARD_TOKENS, build_layout
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.runtime.executor import Executor, InlineExecutor
from dyntopics.inference.runtime.padding import create_padding_policy
from dyntopics.models import Design


def make_random_design(seed, documents=700):
    rng = np.random.default_rng(seed)
    lengths = rng.geometric(rng.uniform(0.05, 0.6), documents) - 1
    return Design(5, 900, rng.integers(5, size=documents), lengths), rng.integers(
        900, size=lengths.sum()
    )


@pytest.mark.parametrize("seed", range(4))
def test_shards_contain_each_token_once_with_its_document_index(seed, monkeypatch):
    monkeypatch.setitem(SHARD_TOKENS, "cpu", (300, 1000))
    design, words = make_random_design(seed)
    layout = build_layout(design, words, create_padding_policy(), Executor("cpu"))
    shard_words = np.stack([shard.words for shard in layout.shards])
    token_indices = layout.compute_token_indices()
    assert len(shard_words) > 1
    assert (shard_words != NO_TOKEN).sum() == len(set(token_indices)) == len(words)
    np.testing.assert_array_equal(shard_words.ravel()[token_indices], words)
    document_indices = np.stack([shard.document_index[shard.step_block] for shard in layout.shards])
    np.testing.assert_array_equal(document_indices.ravel()[token_indices], design.token_document)
    period_indices = layout.gather_documents([shard.period_index for shard in layout.shards])
    np.testing.assert_array_equal(period_indices, design.document_frame)


def test_one_long_document_does_not_pad_short_documents():
    lengths = np.r_[100_000, np.full(20_000, 5)]
    design = Design(1, 1, np.zeros(len(lengths), int), lengths)
    layout = build_layout(
        design, np.zeros(lengths.sum(), int), create_padding_policy(), Executor("cpu")
    )
    lanes = layout.shards[0].length.shape[1]
    assert lanes * sum(shard.length[:, 0].sum() for shard in layout.shards) < 10 * lengths.sum()


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("model", [dt.DHNGG(12), dt.DHDP(12)], ids=["dhngg", "dhdp"])
def test_kernels_lower_for_accelerators_with_their_block_sizes(platform, model):
    (design, words) = make_random_design(0)
    executor = InlineExecutor()
    padding = create_padding_policy()
    executor.platform = platform
    counts = csr_array((np.ones(len(words), int), (design.token_document, words)), (700, 900))
    matrix = ShardedMatrix(counts, 12, padding.create_namespace("em"), executor)
    mixtures, topic_words = matrix.distribute_parameters(
        em.draw_initial_estimate(np.random.default_rng(0), counts, 12)
    )
    shards = build_layout(design, words, padding, executor).shards
    held_out = build_segments([counts], 12, padding, executor)
    problem = executor.device_put(Problem.build(model, design, padding, platform))

    def run_all_kernels(seed):
        key = jax.random.key(seed, impl="philox4x32")
        collapsed_state = collapsed_gibbs.assign_topics(
            problem, shards, [shards[0].words % 12], 1.0, executor
        )
        collapsed_state = collapsed_gibbs.run_sweep(key, problem, shards, collapsed_state, executor)
        chain = gibbs_state.initialize_chain(problem, shards, collapsed_state, executor)
        draw_summary = summarize_draw(
            problem,
            shards,
            *gibbs.run_sweep(key, problem, shards, chain, executor),
            held_out,
            executor,
        )
        em_result = em.update_rows(
            topic_words, topic_words, mixtures[0], matrix.shards[0], mixtures[0]
        )
        return jax.tree.leaves((draw_summary, em_result))

    exported = jax.export.export(jax.jit(run_all_kernels), platforms=[platform])(0)
    assert "stablehlo.while" in exported.mlir_module()
