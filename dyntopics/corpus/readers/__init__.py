"""Reading a file, a directory or a DataFrame as a table with columns of texts and of times."""

from dyntopics.corpus.readers.dispatch import read_raw_table
from dyntopics.corpus.readers.raw_table import RawTable

__all__ = ["RawTable", "read_raw_table"]
