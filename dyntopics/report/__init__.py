"""The report: a self-contained HTML page that works offline."""
