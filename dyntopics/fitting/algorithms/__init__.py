"""One module for each inference algorithm, from a `FitRequest` to `Estimates`."""
