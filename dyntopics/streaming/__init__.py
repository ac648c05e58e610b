"""Following a stream: a sliding window, each fit of which starts from the one before."""
