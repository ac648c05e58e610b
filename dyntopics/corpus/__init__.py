"""Dated texts as counts: files, text, dates and vocabulary. Nothing here knows of JAX."""

from dyntopics.corpus.corpus import Corpus

__all__ = ["Corpus"]
