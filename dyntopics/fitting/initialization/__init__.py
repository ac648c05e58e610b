"""A chain's initial state: approximate collapsed Gibbs sampling, with splits and pruning."""
