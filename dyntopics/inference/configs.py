"""Configurations of the inference algorithms: MAP, MCMC, SVI and NUTS."""

import equinox as eqx

from dyntopics._utils.validation import validate_integer
from dyntopics.models.hyperparameters import POSITIVE


class MAP(eqx.Module):
    """Maximum a posteriori estimation, by EM.

    A DHNGG gets an EM approximation, because its joint density has no mode. Other models without an
    EM step use gradient ascent.

    Args:
        iterations: The exact number of steps in each run. By default EM stops on `tolerance`.
        restarts: The number of runs from random initializations. The best run is returned.
        tolerance: Without `iterations`, EM runs with momentum, and stops when the gain in log
            density, per plain step and per token, falls below this value.
    """

    iterations: int | None = None
    restarts: int = 1
    tolerance: float = 2e-5

    def __post_init__(self) -> None:
        if self.iterations is not None:
            self.iterations = validate_integer("iterations", self.iterations, 1)
        self.restarts = validate_integer("restarts", self.restarts, 1, 1000)
        self.tolerance = POSITIVE.validate_number("tolerance", self.tolerance)


class MCMC(eqx.Module):
    """Exact Gibbs sampling, in independent chains.

    Args:
        chains: The number of chains.
        warmup: The number of exact sweeps discarded after initialization. By default 8 to 600,
            with more for fewer topics and a smaller corpus. If `warmup`, `draws` and `thin` are all
            None, a short chain is extended until its shares are steady.
        draws: The number of draws retained from each chain. By default 24 to 300, likewise.
        thin: The number of sweeps per retained draw. By default 1 if `draws` is set, and otherwise
            1 to 6, with more for a smaller corpus.
        rough_sweeps: The length of the search that initializes a chain, in cheap, approximate
            sweeps. By default it is divided among several short runs, whose topics are combined.
        start_topics: If set, the search is a single run that starts from this many random topics,
            and splits them. A model with a fixed number of topics ignores it.
    """

    chains: int = 2
    warmup: int | None = None
    draws: int | None = None
    thin: int | None = None
    rough_sweeps: int = 300
    start_topics: int | None = None

    def __post_init__(self) -> None:
        self.chains = validate_integer("chains", self.chains, 1, 1000)
        self.rough_sweeps = validate_integer("rough_sweeps", self.rough_sweeps, 0)
        for name, minimum in {"warmup": 0, "draws": 1, "thin": 1, "start_topics": 1}.items():
            if getattr(self, name) is not None:
                setattr(self, name, validate_integer(name, getattr(self, name), minimum))


class SVI(eqx.Module):
    """NumPyro's stochastic variational inference, with a mean-field normal guide and Adam.

    Args:
        steps: The number of optimization steps.
        batch_size: The number of documents in a minibatch. By default, enough for about 100,000
            tokens.
        learning_rate: Adam's initial step size, which follows a cosine decay to 0.
        draws: The number of draws taken from the fitted guide.
        point_above: A global site (one that all documents share) with more elements than this
            gets a point estimate, because sampling noise in the topic-word distributions would
            dominate the gradient.
    """

    steps: int = 600
    batch_size: int | None = None
    learning_rate: float = 0.1
    draws: int = 100
    point_above: int = 1000

    def __post_init__(self) -> None:
        self.steps = validate_integer("steps", self.steps, 1)
        if self.batch_size is not None:
            self.batch_size = validate_integer("batch_size", self.batch_size, 1)
        self.point_above = validate_integer("point_above", self.point_above, 0)
        self.learning_rate = POSITIVE.validate_number("learning_rate", self.learning_rate)
        self.draws = validate_integer("draws", self.draws, 1)


class NUTS(eqx.Module):
    """NumPyro's No-U-Turn sampler, for small corpora.

    Args:
        chains: The number of chains.
        warmup: The number of adaptation steps in each chain, which are discarded.
        draws: The number of draws retained from each chain.
        max_tree_depth: The maximum depth of the binary tree of leapfrog steps.
    """

    chains: int = 2
    warmup: int = 300
    draws: int = 300
    max_tree_depth: int = 8

    def __post_init__(self) -> None:
        self.chains = validate_integer("chains", self.chains, 1, 1000)
        self.warmup = validate_integer("warmup", self.warmup, 1)
        self.draws = validate_integer("draws", self.draws, 1)
        self.max_tree_depth = validate_integer("max_tree_depth", self.max_tree_depth, 1, 20)


InferenceConfig = MAP | MCMC | SVI | NUTS
