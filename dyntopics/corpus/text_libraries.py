"""The libraries that read text, imported on first use.

A fit from counts uses none of them, so it also runs on accelerator images that lack them.
"""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    import bibtexparser
    import chardet
    import frontmatter
    import openpyxl
    import polars as pl
    import pyarrow as pa
    import python_calamine as calamine
    import rispy
    import Stemmer
    import stop_words
    import yaml
else:
    bibtexparser = lazy_loader.load("bibtexparser")
    calamine = lazy_loader.load("python_calamine")
    chardet = lazy_loader.load("chardet")
    frontmatter = lazy_loader.load("frontmatter")
    openpyxl = lazy_loader.load("openpyxl")
    pa = lazy_loader.load("pyarrow")
    pl = lazy_loader.load("polars")
    rispy = lazy_loader.load("rispy")
    Stemmer = lazy_loader.load("Stemmer")
    stop_words = lazy_loader.load("stop_words")
    yaml = lazy_loader.load("yaml")

__all__ = [
    "Stemmer",
    "bibtexparser",
    "calamine",
    "chardet",
    "frontmatter",
    "openpyxl",
    "pa",
    "pl",
    "rispy",
    "stop_words",
    "yaml",
]
