"""The thresholds that decide a fit's tables. The field names are keys of the saved format."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ShareHeuristics:
    """The estimate of a topic's share in a period, and of its variance."""

    min_row_count: int = 20
    """A period with fewer rows is shrunk toward the adjacent periods."""
    pooled_degrees_of_freedom: float = 10
    """The weight of a topic's pooled dispersion against the variance within a period."""
    default_dispersion: float = 0.5
    """Used if the corpus is one cluster in one period, so that no variance can be estimated."""


@dataclass(frozen=True)
class ChangePointHeuristics:
    """The hidden Markov model of a topic's level, `z = log(1 + odds / offset)`."""

    grid_max: float = 6
    """The largest `z`. By default, its odds are about 20 times the topic's typical odds."""
    grid_size: int = 49
    """The number of equally spaced values of `z`, from 0 to `grid_max`."""
    offset_fraction: float = 0.05
    """The offset over the topic's typical odds. Changes far below the offset are negligible."""
    min_level: float = 0.03
    """The `z` at which the first grid point is evaluated, because a share of 0 has no variance."""
    max_typical_share: float = 0.9
    """Keeps the offset finite for a topic that is the whole corpus."""
    regimes: tuple[tuple[float, float], ...] = ((0.01, 0.0005), (0.01, 0.1), (0.15, 0.05))
    """Pairs of the standard deviation of a step in `z`, and the probability of a jump."""
    fluctuations: tuple[float, ...] = (0.05, 0.2, 0.4)
    """Coefficients of variation of a period's expected share around the level."""
    min_fluctuation_scale: float = 0.2
    """Lower bound on `1 - mean share`, which scales `fluctuations` because a share is at most 1."""
    component_pseudo_count: float = 0.5
    """Smooths the prior over (regime, fluctuation) pairs, so that none has probability 0."""
    component_iteration_count: int = 50
    """The number of EM iterations that fit this prior."""
    min_component_weight: float = 1e-3
    """Less probable components are omitted from a change's probability, for speed."""
    min_dispersion: float = 0.02
    """Near-identical mixtures reflect the model's prior, not the precision of the data."""


@dataclass(frozen=True)
class ChangeHeuristics:
    """The detection of rises and falls. A level ratio `r` is a distance of `log(r)` in `z`."""

    min_candidate_ratio: float = 1.6
    """The median level of a candidate changes by at least this ratio."""
    min_real_ratio: float = 1.5
    """A change's probability is that of at least this ratio, in the change's direction."""
    min_abrupt_ratio: float = 1.25
    """A change by this ratio from one period to the next is abrupt."""
    min_peak_ratio: float = 1.25
    """In a peak, the period's expected share exceeds its level by this ratio."""
    probability_tolerance: float = 0.005
    """A candidate is widened until its crossing probability is this close to the maximum."""
    date_quantiles: tuple[float, float, float] = (0.5, 0.05, 0.95)
    """The quantiles that are reported as a change's `period`, `earliest` and `latest`."""


@dataclass(frozen=True)
class EventHeuristics:
    """The classification of changes as rises, falls, births, deaths and revivals."""

    min_probability: float = 0.8
    """A less probable change is omitted by default, and does not start or end a lifetime."""
    absence_fraction: float = 0.1
    """A topic is absent below this fraction of its typical share."""
    max_absence_threshold: float = 0.01
    """A topic with at least this share is present, however large its typical share is."""
    min_duration_fraction: float = 0.05
    """Of all periods. A shorter presence is a burst, and a shorter absence is not a death."""
    min_duration: int = 2
    """Lower bound on that duration in periods, for a short series."""
    max_step_count: int = 1024
    """A longer series is pooled into this many runs of periods, to bound time and memory."""


@dataclass(frozen=True)
class ImportanceHeuristics:
    """The ranking of events, in which a change of subject precedes a change of style."""

    top_word_count: int = 10
    """The number of a topic's words over which exclusivity and burstiness are measured."""
    burstiness_offset: float = 0.04
    """Texts too short to repeat a word have a burstiness near 0, which then favors no topic."""
    length_bin_count: int = 32
    """Documents are binned by length to approximate a word's expected document frequency."""
    fall_weight: float = 0.5
    """Most falls end a rise that has its own event."""


@dataclass(frozen=True)
class RelationHeuristics:
    """The grouping of similar topics."""

    max_related_topics: int = 3
    """The number of most similar topics with which a topic pools its evidence of a change. More
    would dilute the change of a small subject."""
    min_similarity: float = 0.05
    """Topics with a lower cosine similarity are not pooled."""
    theme_count_factor: float = 2
    """The default number of themes is this factor times the square root of the topic count."""
    min_clustered_topics: int = 48
    """From this many reported topics, the default themes follow clusters of the documents. Fewer
    topics are not much finer than such clusters."""
    max_cluster_count: int = 24
    """More clusters would leave many topics on a boundary, where the seed decides their theme."""
    max_clustered_documents: int = 60_000
    """A larger corpus is clustered by an evenly spaced sample of its rows."""
    clustering_iterations: int = 20


@dataclass(frozen=True)
class PeriodWordHeuristics:
    """The estimate of a topic's word probabilities in one period."""

    smoothing_token_count: float = 50
    """The weight of the period's whole text, divided among topics by the model's words alone."""
    min_document_share: float = 0.1
    """A topic has words in a period only if it has this share of one of the period's documents."""
    max_share_fraction: float = 0.25
    """This fraction of its largest share of any document also suffices, for a diffuse topic."""


@dataclass(frozen=True)
class RankingHeuristics:
    """The ranking of words and documents."""

    frex_candidate_count: int = 200
    """FREX ranks only this many most probable words, because a rare word's exclusivity is noisy."""
    trend_usage_fraction: float = 1 / 3
    """`word_trends` compares the first and the last such fraction of a topic's usage."""
    min_trend_ratio: float = 1.001
    """`word_trends` omits smaller changes, which rounding alone can cause."""
    path_usage_exponent: float = 0.25
    """The default words of `word_paths` discount knots with low usage, which are noisy."""
    diversity_word_count: int = 25
    """The number of top words in the diversity score."""
    half_weight_length_ratio: float = 0.25
    """In `top_documents`, a document with this fraction of the median length has the weight 1/2."""
    candidates_per_document: int = 20
    """`top_documents` ranks this many candidates per row, because it drops repeated excerpts."""


@dataclass(frozen=True)
class FoldInHeuristics:
    """The scoring of unseen documents."""

    iteration_count: int = 100
    """The EM iteration count is fixed, so that a mixture is independent of its batch."""
    held_out_fraction: float = 0.5
    """The probability that `predictive_perplexity` scores a token instead of folding it in."""


@dataclass(frozen=True)
class TrendAgreementHeuristics:
    """The comparison of a topic's mean shares in two chains. The defaults decide pooling."""

    min_correlation: float = 0.6
    """Two series agree if their correlation over the periods with documents is at least this."""
    max_relative_difference: float = 0.25
    """Or if, each divided by its mean, their root mean square difference is at most this."""
    max_share_ratio: float = 2.5
    """In both cases, the larger overall share is at most this multiple of the smaller."""


@dataclass(frozen=True)
class ReliabilityHeuristics:
    """The `reliable` column of `Fit.topics`."""

    trend: TrendAgreementHeuristics = TrendAgreementHeuristics(
        min_correlation=0.85, max_relative_difference=0.1
    )
    min_chain_fraction: float = 0.75
    """The fraction of the other chains that must contain the topic with an agreeing trend."""
    min_member_coverage: float = 0.75
    """A chain contains a merged topic if its matched members have this fraction of the share."""
    max_event_offset: int = 1
    """A chain confirms an event if it has one in the same direction within this many periods."""


@dataclass(frozen=True)
class DiagnosisHeuristics:
    """The checks of `Fit.diagnose`."""

    min_reliable_share: float = 0.4
    """The fraction of the corpus that the reliable topics must hold."""
    steadiness_level: float = 0.9
    """A share is steady if each chain's halves differ by at most this interval's half-width."""
    min_steady_fraction: float = 0.9
    """The fraction of the (reliable topic, period) pairs whose share must be steady."""
    max_rhat: float = 1.05
    """A quantity passes if its rank-normalized split R-hat is lower."""
    min_ess: int = 50
    """A quantity passes if its bulk effective sample size is at least this large."""
    min_passing_fraction: float = 0.9
    """The fraction of quantities that must pass, because among thousands some fail by chance."""
    min_draw_count: int = 8
    """With fewer draws per chain, the half chains are too short for R-hat and ESS."""
    binding_truncation_fraction: float = 0.9
    """`max_topics` binds if at least this fraction of it is reported."""


@dataclass(frozen=True)
class ResultHeuristics:
    shares: ShareHeuristics = field(default_factory=ShareHeuristics)
    change_points: ChangePointHeuristics = field(default_factory=ChangePointHeuristics)
    changes: ChangeHeuristics = field(default_factory=ChangeHeuristics)
    events: EventHeuristics = field(default_factory=EventHeuristics)
    importance: ImportanceHeuristics = field(default_factory=ImportanceHeuristics)
    relations: RelationHeuristics = field(default_factory=RelationHeuristics)
    period_words: PeriodWordHeuristics = field(default_factory=PeriodWordHeuristics)
    ranking: RankingHeuristics = field(default_factory=RankingHeuristics)
    fold_in: FoldInHeuristics = field(default_factory=FoldInHeuristics)
    reliability: ReliabilityHeuristics = field(default_factory=ReliabilityHeuristics)
    diagnosis: DiagnosisHeuristics = field(default_factory=DiagnosisHeuristics)


DEFAULT_HEURISTICS = ResultHeuristics()
