"""A fitted model: its tables, its export to ArviZ, and its file."""
