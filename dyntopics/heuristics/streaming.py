"""Heuristics of a monitor: its window, its warm starts, and the tracking of topics and events."""

from dataclasses import dataclass, field

from dyntopics.heuristics.fitting import ScheduleHeuristics


@dataclass(frozen=True)
class WindowHeuristics:
    """The window's vocabulary, and how far a batch may advance the window."""

    min_documents: int = 2
    min_retained_token_fraction: float = 0.5
    """If the default `min_documents` retains a smaller fraction of tokens, it is not applied."""
    recent_periods: int = 12
    """The number of periods from which the typical size and interval are computed."""
    regular_row_share: float = 0.1
    max_regular_rows: int = 50
    """The rows that open a period at the usual interval: `regular_row_share` of a typical
    period's, up to this number."""
    gap_row_share: float = 0.25
    min_gap_rows: int = 5
    max_gap_rows: int = 200
    """The corresponding share and bounds for a period after a longer gap."""
    evicted_sample_tokens: int = 100_000
    """The capacity of the reservoir sample of the documents that have left the window."""


@dataclass(frozen=True)
class WarmStartHeuristics:
    """The initialization of a window's fit from the previous one."""

    em_steps: int = 16
    """The default number of EM iterations in each fold-in and in the recalibration."""
    min_warm_token_ratio: float = 0.1
    """By default, EM runs to convergence if the previous window had under this ratio of tokens."""
    cold_restarts: int = 3
    """The default number of EM restarts without a previous window."""
    schedule: ScheduleHeuristics = field(
        default_factory=lambda: ScheduleHeuristics(
            reference_tokens=250_000,
            reference_topics=2048,
            max_sweep_multiplier=5,
            base_warmup=6,
            min_draws=50,
            max_draws=50,
            draws_per_batch=None,  # topics must keep their slots
        )
    )
    first_window_warmup: int = 100
    reservoir_tokens: int = 1000
    """Per slot. More would tie a topic to its old words until a duplicate replaced it."""


@dataclass(frozen=True)
class BirthHeuristics:
    """The detection of new topics in candidate slots."""

    slots_per_candidate: int = 10
    novel_prior_odds: float = 0.15
    """The prior odds that a new token is novel: that it belongs to no existing topic."""
    cold_start_novel_fraction: float = 0.6
    """Above this fraction of novel tokens, the topic search runs as long as in a cold start."""
    warm_sweep_fraction: float = 0.1
    min_gain_per_token: float = 0.2
    """The log-likelihood gain that a birth requires per validation token of the candidate."""
    min_total_gain: float = 10.0
    min_retained_fraction: float = 0.5
    """The fraction of its initial share that a candidate must retain under the exact sampler."""
    min_relative_share: float = 0.15
    """The share that a birth requires, relative to the uniform share `1 / slot_count`."""
    validation_background_weight: float = 0.2
    """The background weight in validation. Without it, a slot of unrelated words would pass."""
    displacement_ratio: float = 3.0
    """When all slots are in use, a new topic displaces one whose share it exceeds by this much."""


@dataclass(frozen=True)
class TrackingHeuristics:
    """Permanent topic ids, and their births, deaths and revivals."""

    min_expected_documents: float = 4.0
    """An absence is significant once its document count times the topic's share reaches this."""
    min_revival_probability: float = 0.9
    min_revival_level_ratio: float = 0.25
    """A revival requires this fraction of the topic's typical share."""
    min_birth_share_ratio: float = 2.0
    """A newly detected topic is a birth if its share grew by this factor within the window."""
    distinctive_words: int = 20
    min_missing_tokens: int = 20
    """It is also a birth if its `distinctive_words` were rarer before, by a testable amount."""
    signature_words: int = 100
    min_retired_similarity: float = 0.7
    """The cosine similarity of signatures at which a new slot takes a retired topic's id."""


@dataclass(frozen=True)
class AnnouncementHeuristics:
    """The rises and falls that a stream announces."""

    history_periods: int = 24
    """Rises and falls are sought in this many of the latest periods that had documents."""
    min_probability: float = 0.95
    """Higher than a fit's, because every step tests the history again and nothing is withdrawn."""
    min_odds_ratio: float = 2.5
    """Topics are fitted again at every step, which alone can move a share by less than this."""


@dataclass(frozen=True)
class StreamHeuristics:
    window: WindowHeuristics = field(default_factory=WindowHeuristics)
    warm_start: WarmStartHeuristics = field(default_factory=WarmStartHeuristics)
    births: BirthHeuristics = field(default_factory=BirthHeuristics)
    tracking: TrackingHeuristics = field(default_factory=TrackingHeuristics)
    announcements: AnnouncementHeuristics = field(default_factory=AnnouncementHeuristics)
