"""Speed benchmarks, with the baseline libraries timed in the same run (Linux)."""
