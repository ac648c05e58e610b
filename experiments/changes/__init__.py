"""Evaluation of trends and events against known changes in real text."""
