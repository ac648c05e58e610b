"""The length of a chain, and its defaults for the Gibbs sampler."""

import math
from typing import NamedTuple

from dyntopics.heuristics.fitting import FittingHeuristics, ScheduleHeuristics
from dyntopics.inference.configs import MCMC
from dyntopics.models.dhngg import choose_topic_count


class Schedule(NamedTuple):
    """`warmup` steps, then `draws` retained draws that are `thin` steps apart.

    Draws are accumulated in batches of `draws_per_batch`, or in a single batch if it is None. If
    they are not steady, the chain is extended to at most `max_step_count` steps.
    """

    warmup: int
    draws: int
    thin: int
    draws_per_batch: int | None
    max_step_count: int = 0

    @property
    def step_count(self) -> int:
        return self.warmup + self.draws * self.thin

    def is_retained(self, step: int) -> bool:
        """Return whether the draw at the zero-based `step` is retained."""
        return step >= self.warmup and (step + 1 - self.warmup) % self.thin == 0

    def extend(self) -> "Schedule":
        """Return the schedule whose warmup is all of this one, with draws twice as far apart."""
        return self._replace(warmup=self.step_count, thin=2 * self.thin)

    @property
    def can_extend(self) -> bool:
        return self.extend().step_count <= self.max_step_count


def choose_schedule(
    config: MCMC,
    token_count: int,
    topic_count: int,
    heuristics: ScheduleHeuristics,
    max_sweeps: float = math.inf,
) -> Schedule:
    """Return the schedule of `config`, with defaults that fall as the cost of a sweep rises.

    By default, at most `max_sweeps` sweeps follow the warmup.
    """
    cost = max(token_count, 1) * max(topic_count / heuristics.reference_topics, 1)
    draws = min(heuristics.max_draws * heuristics.tokens_at_max_draws / cost, max_sweeps)
    draws = min(max(int(draws), heuristics.min_draws), heuristics.max_draws)
    multiplier = round(min(heuristics.reference_tokens / cost, max_sweeps / draws))
    multiplier = min(max(multiplier, 1), heuristics.max_sweep_multiplier)
    warmup = heuristics.base_warmup * multiplier * draws // heuristics.max_draws
    return Schedule(
        warmup=warmup if config.warmup is None else config.warmup,
        draws=config.draws or draws,
        thin=config.thin or (1 if config.draws else multiplier),
        draws_per_batch=heuristics.draws_per_batch,
    )


def choose_batch_schedule(
    config: MCMC,
    token_count: int,
    document_count: int,
    topic_count: int,
    heuristics: FittingHeuristics,
) -> Schedule:
    """Return the schedule of a fit. It can be extended unless `config` sets any part of it."""
    fine_count = min(choose_topic_count(document_count), heuristics.schedule.fine_topic_count)
    coarseness = max(fine_count / topic_count, 1)
    max_sweeps = heuristics.schedule.min_draws * coarseness**heuristics.schedule.coarseness_exponent
    schedule = choose_schedule(config, token_count, topic_count, heuristics.schedule, max_sweeps)
    is_default = (config.warmup, config.draws, config.thin) == (None, None, None)
    return schedule._replace(max_step_count=heuristics.stopping.max_sweeps * is_default)
