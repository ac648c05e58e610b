"""Heuristics of a fit: the topic search, the chain's length, EM, and the alignment of topics."""

import math
from dataclasses import dataclass, field

from dyntopics.heuristics.results import TrendAgreementHeuristics


@dataclass(frozen=True)
class SearchHeuristics:
    """The collapsed Gibbs topic search that initializes a chain.

    A topic's gain is the validation log likelihood that it adds, per validation token of the topic.
    """

    word_smoothing: float = 0.05
    """The pseudo-count of each word in each topic."""
    period_smoothing: float = 10.0
    """The pseudo-count of tables per topic that shrinks a period's weights to the overall ones."""
    initial_mass_per_topic: float = 0.3
    seed_smoothing: float = 10.0
    """Added to a document's length when its fraction of seed words is computed."""
    max_tokens: int = 3_000_000
    """The approximate token count above which only a sample of the documents is searched."""
    fold_in_sweeps: int = 8
    """The sweeps that fit all documents to the topics of such a sample."""
    lifetime_sweeps: int = 4
    """The sweeps after topics are removed from the periods in which they are absent."""
    sweeps_per_round: int = 10
    sweeps_per_prior_update: int = 3
    prune_start: float = 0.2
    split_end: float = 0.65
    prune_end: float = 0.9
    """`prune_start`, `split_end` and `prune_end` are fractions of the search's sweep count."""
    validation_fraction: float = 0.15
    max_validation_tokens: int = 30_000
    min_validation_tokens: int = 500
    """If the validation set would be smaller than this, it is empty and no topic is pruned."""
    confirmation_gain: float = 0.4
    """A topic with a higher gain is not tested again until it is split or splitting ends."""
    min_confirmation_size: float = 0.1
    """As a fraction of the mean token count per slot. A smaller topic's gain is too noisy."""
    duplicate_excess_share: float = 0.2
    """A topic is a duplicate if another topic's share of its reassigned tokens exceeds that
    topic's overall share by more than this."""
    min_duplicate_gain: float = 0.25
    """Two copies of a topic average out each other's noise, which gives a small spurious gain."""
    reassignment_sweeps: int = 3
    power_iterations: int = 12
    free_slot_threshold: float = 0.02
    """A slot is free if its token count is below this fraction of the mean per slot."""
    initial_hyperparameters: tuple[tuple[str, float], ...] = (
        ("document_discount", 0.05),
        ("weight_persistence", 0.9),
        ("word_background", 0.02),
        ("word_concentration", 120.0),
        ("word_stability", 400.0),
    )
    """Values that are typical of fits to real text, for hyperparameters that mix slowly."""
    max_initial_log_prior_drop: float = 8.0
    """Such a value is not used if its log prior density is further below that of the mode."""


@dataclass(frozen=True)
class ConsensusHeuristics:
    """The short, independent runs whose consensus gives a chain its first topics."""

    run_count: int = 10
    max_clustered_topics: int = 4096
    """Bounds the run count times the topic count, because the clustering is quadratic in it."""
    min_run_count: int = 3
    """If that bound allows fewer runs, the search is a single run that splits and prunes."""
    sweep_fraction: float = 0.2
    """The length of each run, as a fraction of `rough_sweeps`."""
    reference_tokens: int = 100_000
    max_multiplier: float = 4.0
    """With fewer tokens than the reference, runs are longer in proportion, up to this factor."""
    fixed_mass_fraction: float = 0.2
    """The documents' mass stays at its high initial value for this fraction of a run."""
    mass_step: float = 0.5
    count_exponent: float = 0.7
    """At 1, frequent words would make different subjects alike. At 0.5, rare words would keep the
    noisy versions of one topic apart in short texts."""
    min_cosine: float = 0.3
    """Clusters join while the mean cosine of their topics' word counts, raised to
    `count_exponent`, is at least this. A lower value absorbs small subjects into large ones."""
    core_cosines: tuple[float, ...] = (0.65, 0.8)
    min_core_support: int = 3
    """Topics from this many runs, with one of those mean cosines, form a core."""
    min_relative_size: float = 0.05
    """A topic with a smaller fraction of the mean token count does not support its cluster."""
    min_support: int = 2
    support_offset: float = 0.5
    """A vote for a cluster has the weight `1 / (support + support_offset)`."""
    min_fragment_count: int = 4
    """A smaller group is left to pruning: it is more often a few related subjects."""
    min_merge_z_score: float = 3.0
    """A group within `min_cosine` merges if its gain in validation is this significant."""
    max_prune_rounds: int = 4
    min_pruned_fraction: float = 0.1
    """Rounds of pruning and merging repeat while they move this fraction of the tokens."""
    final_sweep_fraction: float = 0.1
    """The collapsed sweeps after pruning, as a fraction of `rough_sweeps`."""

    def count_final_sweeps(self, rough_sweeps: int) -> int:
        return math.ceil(self.final_sweep_fraction * rough_sweeps)

    def count_runs(self, topic_count: int) -> int:
        """Return the number of runs for `topic_count` topics, or 0 if there are too many topics."""
        run_count = min(self.run_count, self.max_clustered_topics // topic_count)
        return run_count if run_count >= self.min_run_count else 0


@dataclass(frozen=True)
class ScheduleHeuristics:
    """The defaults of `MCMC`'s `warmup`, `draws` and `thin`.

    A corpus with fewer than `reference_tokens` tokens needs more sweeps, and each costs less. So
    the warmup and the thinning interval are multiplied by the ratio, up to `max_sweep_multiplier`.
    """

    reference_tokens: int = 800_000
    reference_topics: int = 32
    """The token thresholds hold up to this many topics, and fall in proportion beyond it."""
    max_sweep_multiplier: int = 6
    base_warmup: int = 100
    """The warmup at `max_draws`. It falls in proportion to the draws."""
    min_draws: int = 24
    max_draws: int = 300
    tokens_at_max_draws: int = 1_500_000
    coarseness_exponent: float = 6.0
    """The sweeps after the warmup are at most `min_draws` times this power of the coarseness: the
    automatic topic count over the actual one. Coarse topics hold several subjects each, and
    predict well only as a long average over the ways of combining them."""
    fine_topic_count: int = 128
    """Replaces a higher automatic topic count in the coarseness."""
    draws_per_batch: int | None = 25
    """Slots are realigned between batches of this many draws, or never if it is None."""


@dataclass(frozen=True)
class StoppingHeuristics:
    """The test that ends a chain with the default schedule, or extends it."""

    max_standard_errors: float = 1.645
    """A share is steady if its means over the two halves of the draws differ by at most this many
    standard errors of the sampling of documents."""
    min_steady_fraction: float = 0.9
    """The fraction of the corpus whose shares by period and topic must be steady."""
    max_sweeps: int = 400
    """A chain is not extended beyond this total."""


@dataclass(frozen=True)
class EMHeuristics:
    """The stopping criterion of EM, and its approximation of a DHNGG."""

    min_steps: int = 30
    """A random initial estimate is near a saddle point, where the first steps gain little."""
    max_steps: int = 5000
    averaging_steps: int = 5
    """The gain per step is averaged over this many steps."""
    plain_steps: int = 10
    """The steps without momentum, which would amplify the random initial estimate."""
    momentum_delay: float = 3.0
    """After `t` steps with momentum, it is `t / (t + momentum_delay)`."""
    momentum_speedup: float = 4.0
    """The number of plain steps whose gain is that of one step with momentum."""
    empty_slot_threshold: float = 0.1
    """A slot is empty if its token count is below this fraction of the mean per slot."""


@dataclass(frozen=True)
class AlignmentHeuristics:
    """The matching of topics between batches of draws and between chains, and which to report."""

    min_cosine_within_chain: float = 0.5
    min_cosine_across_chains: float = 0.8
    trend: TrendAgreementHeuristics = field(default_factory=TrendAgreementHeuristics)
    min_tracked_share: float = 2e-4
    """The peak share at which a topic that appears during a chain gets its own column."""
    max_share_floor: float = 0.005
    floor_to_typical_share_ratio: float = 0.1
    """A topic is reported if its overall share reaches a floor: this fraction of the typical
    topic's share, and at most `max_share_floor`."""
    min_peak_to_floor_ratio: float = 10.0
    """It is also reported if its share in some period reaches this multiple of the floor."""


@dataclass(frozen=True)
class ProgramHeuristics:
    """SVI and NUTS on a NumPyro program."""

    tokens_per_batch: int = 100_000
    initial_radius: float = 0.5
    """Unconstrained latent values start uniformly within this distance of 0."""


@dataclass(frozen=True)
class FittingHeuristics:
    search: SearchHeuristics = field(default_factory=SearchHeuristics)
    consensus: ConsensusHeuristics = field(default_factory=ConsensusHeuristics)
    schedule: ScheduleHeuristics = field(default_factory=ScheduleHeuristics)
    stopping: StoppingHeuristics = field(default_factory=StoppingHeuristics)
    em: EMHeuristics = field(default_factory=EMHeuristics)
    alignment: AlignmentHeuristics = field(default_factory=AlignmentHeuristics)
    program: ProgramHeuristics = field(default_factory=ProgramHeuristics)
