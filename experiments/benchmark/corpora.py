"""The benchmark corpora, read from files in one directory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from experiments import protocol
from experiments.protocol import CorpusConfig, Split

Rows = Iterator[dict[str, Any]]
CORPUS_CONFIGS = {
    "sigir": CorpusConfig("sigir_2000_2007.parquet", min_documents=3),
    "jmlr": CorpusConfig("jmlr_abstracts.parquet", min_documents=5),
    "icml": CorpusConfig("icml_abstracts.parquet"),
    "neurips": CorpusConfig("neurips_abstracts.parquet"),
    "sotu": CorpusConfig("sotu_paragraphs.parquet", time="date", period="10 years"),
    "tweets": CorpusConfig("health_news_tweets.parquet", time="date", period="month"),
    "reuters": CorpusConfig("reuters21578.parquet", time="date", period="month"),
    "un": CorpusConfig("un_general_debates.parquet", min_documents=30),
}


class Corpora(dict[str, Split]):
    """Mapping from corpus name to `Split`, loaded on first access."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def get_config(self, name: str) -> CorpusConfig:
        return CORPUS_CONFIGS[name]._replace(table=self.directory / CORPUS_CONFIGS[name].table)

    def __missing__(self, name: str) -> Split:
        return self.setdefault(name, protocol.build_split(self.get_config(name)))
