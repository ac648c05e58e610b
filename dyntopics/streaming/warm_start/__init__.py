"""Warm starts: each model family's initialization of a window from the previous window."""
