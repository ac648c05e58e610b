"""Publication-quality Matplotlib figures, each with a table of the plotted data."""
