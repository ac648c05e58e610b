"""Pure jitted steps for EM and Gibbs sampling, and the array layouts that they require."""
