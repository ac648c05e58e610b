"""`Corpus`: a document-word count matrix, with a time and a period for each document."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.html_repr import render_html
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.bag import Bag
from dyntopics.corpus.columns import join_metadata, make_unique_name, normalize_name
from dyntopics.corpus.counts import as_counts
from dyntopics.corpus.identity import find_row_ids, hash_texts
from dyntopics.corpus.metadata import as_metadata, as_time_column, convert_temporal
from dyntopics.corpus.options import TABLE_ARGUMENT_NAMES, Column, ReadOptions
from dyntopics.corpus.periods import Timeline
from dyntopics.corpus.readers.count_files import read_count_file
from dyntopics.corpus.readers.files import expand_path, get_shareable_mode
from dyntopics.corpus.readers.vocabularies import as_words
from dyntopics.corpus.row_times import parse_row_times
from dyntopics.corpus.table import PASSAGE_COLUMN, DocumentTable, Provenance, read_table
from dyntopics.corpus.text.excerpts import extract_excerpts, join_tokens
from dyntopics.corpus.text.preprocessor import TextPreprocessor, Tokenizer, as_token_lists
from dyntopics.corpus.text.pruning import Pruning
from dyntopics.corpus.text_libraries import pl


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Dated documents as word counts, in input order.

    Construct one with `from_table`, `from_tokens`, `from_counts` or `from_count_file`.

    Args:
        counts: Sparse `int32` matrix of shape (documents, words).
        vocabulary: The word of each column of `counts`.
        times: Each document's time, as a `datetime64` or an integer.
        timeline: The consecutive periods that cover `times`.
        metadata: One row per document, indexed by the documents' row labels.
        unpruned_bag: The counts of all words before pruning, so that a model with a different
            vocabulary can process these documents.
        pruning: The stop words and document-frequency limits that selected `vocabulary`.
        texts: Each document's text, token list or title; None if the input had none.
        preprocessor: The rules that converted `texts` to words; None if the input was counts.
        is_split: Whether some tokens of `texts` have been held out by `split`.
        row_ids: Each document's id as a string; None if the input had no ids.
        provenance: How the input was read, including the reading options and the dropped rows.
    """

    counts: csr_array
    vocabulary: pd.Index
    times: np.ndarray
    timeline: Timeline
    metadata: pd.DataFrame
    unpruned_bag: Bag
    pruning: Pruning = field(default_factory=Pruning)
    texts: pl.Series | None = None
    preprocessor: TextPreprocessor | None = None
    is_split: bool = False
    row_ids: np.ndarray | None = None
    provenance: Provenance = field(default_factory=Provenance)

    @classmethod
    def from_table(
        cls,
        table: Any,
        text: Column | Sequence[Column] = "text",
        time: Column = "date",
        period: str | None = None,
        *,
        day_first: bool | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        undated: str = "error",
        outliers: str = "error",
        metadata: Sequence[Column] | None = None,
        passage_words: int | None = None,
        tokenizer: Tokenizer | None = None,
        phrases: bool = False,
        stem: bool | str = False,
        stop_words: str | Iterable[str] | None = "auto",
        drop: Iterable[str] = (),
        min_documents: int | None = None,
        max_share: float = 1.0,
        max_words: int | None = None,
    ) -> Corpus:
        """Read a corpus from a table of texts and times, a bibliography or a directory.

        docs/input.md describes the file formats, the time formats and the tokenizer.

        Args:
            table: A pandas or polars DataFrame, or the path of a table, a bibliography or a
                directory of text files.
            text: The text column, by name or 1-based number, or several columns to concatenate.
            time: The time column, by name or 1-based number.
            period: "hour", "day", "week", "month", "quarter", "year", or a multiple such as "10
                years". By default each integer time is a period, and dates get the shortest unit
                from a day to a year that gives at most 60 periods, at least half of them non-empty.
            day_first: Whether the day precedes the month in dates such as 01/02/2020. By default
                the order is inferred, and an ambiguous column is an error.
            sheet: The name of the sheet to read from a workbook.
            encoding: The file's text encoding; detected by default.
            undated: "error" or "drop", for rows whose time is missing or invalid.
            outliers: "error", "drop" or "keep", for rows whose time is far from all others.
            metadata: The other columns to keep; all by default.
            passage_words: If set, split each document into passages of about this many words.
            tokenizer: A function from a text to its tokens, which replaces the built-in tokenizer.
            phrases: Whether to join frequent collocations into one word, such as `health_care`.
            stem: True to apply the Snowball stemmer of the corpus's language, or a language's name
                or code. Each stem is represented by its most frequent surface form.
            stop_words: "auto" to detect the languages, a language's name or code, a list of words,
                or None for no stop words.
            drop: Additional words to exclude.
            min_documents: Exclude words that occur in fewer documents. The default is 5, or less in
                a corpus of under 200 documents.
            max_share: Exclude words that occur in more than this fraction of the documents.
            max_words: Keep at most this many words, those that occur in the most documents.

        Returns:
            A corpus with one document per retained row, or per passage.
        """
        pruning = Pruning.from_arguments(stop_words, drop, min_documents, max_share, max_words)
        options = ReadOptions(
            text=text,  # type: ignore[arg-type]
            time=time,
            period=period,
            day_first=day_first,
            encoding=encoding,
            metadata=metadata,  # type: ignore[arg-type]
            passage_words=passage_words,
            undated=undated,
            outliers=outliers,
        ).validate()
        documents = read_table(table, options, sheet)
        timeline = Timeline.from_times(documents.times, period)
        if options.passage_words is not None:
            documents, _ = documents.split_passages(options.passage_words, tokenizer is None)
        preprocessor, pruning, bag = TextPreprocessor.fit(
            documents.texts, pruning, tokenizer, phrases, stem
        )
        return cls._from_bag(documents, timeline, bag, pruning, preprocessor)

    @classmethod
    def _from_bag(
        cls,
        documents: DocumentTable,
        timeline: Timeline,
        bag: Bag,
        pruning: Pruning,
        preprocessor: TextPreprocessor,
    ) -> Corpus:
        vocabulary = pruning.select_vocabulary(bag)
        return cls(
            counts=bag.reindex_counts(vocabulary),
            vocabulary=vocabulary,
            timeline=timeline,
            unpruned_bag=bag,
            pruning=pruning,
            preprocessor=preprocessor,
            texts=documents.texts,
            times=documents.times,
            metadata=documents.metadata,
            row_ids=documents.row_ids,
            provenance=documents.provenance,
        )

    @classmethod
    def from_tokens(
        cls,
        tokens: Iterable[Iterable[str]],
        time: Any,
        period: str | None = None,
        *,
        metadata: Any = None,
        **options: Any,
    ) -> Corpus:
        """Build a corpus from tokenized documents.

        Args:
            tokens: A list of strings for each document.
            time: Each document's time.
            period: The period length, as in `from_table`.
            metadata: A DataFrame or a mapping of columns, with one row per document.
            **options: Keyword arguments of `from_table`. Here `stop_words` defaults to None.

        Returns:
            A corpus whose vocabulary is pruned as in `from_table`.
        """
        token_lists, times = as_token_lists(tokens), as_time_column(time)
        if len(token_lists) != len(times):
            raise InputError(
                f"tokens has {len(token_lists):,} documents, but time has {len(times):,} values.",
                "Pass one time for each document.",
                "time",
            )
        table = as_metadata(metadata, len(token_lists))
        text_name = make_unique_name("tokens", table.columns)
        time_name = make_unique_name("time", table.columns)
        table[text_name] = pd.Series(token_lists.to_list(), dtype=object).array
        table[time_name] = times.array
        options.setdefault("stop_words", None)
        corpus = cls.from_table(table, text_name, time_name, period, **options)
        return corpus.with_read_options(
            corpus.provenance.read_options._replace(text=("text",), time="date")
        )

    @classmethod
    def from_counts(
        cls,
        counts: Any,
        time: Any,
        vocabulary: Iterable[str] | None = None,
        period: str | None = None,
        *,
        day_first: bool | None = None,
        metadata: Any = None,
        undated: str = "error",
        outliers: str = "error",
    ) -> Corpus:
        """Build a corpus from a count matrix, without pruning its vocabulary.

        Args:
            counts: A SciPy or NumPy matrix of non-negative integers, of shape (documents, words).
            time: Each document's time.
            vocabulary: The word of each column, or a mapping between words and column indices in
                either direction. By default, words are named by their column indices.
            period: The period length, as in `from_table`.
            day_first: Whether the day precedes the month in dates; inferred by default.
            metadata: A DataFrame or a mapping of columns, with one row per document.
            undated: "error" or "drop", for rows whose time is missing or invalid.
            outliers: "error", "drop" or "keep", for rows whose time is far from all others.

        Returns:
            A corpus with one document per retained row of `counts`.
        """
        counts = as_counts(counts, "counts")
        row_count, column_count = counts.shape
        words = pd.Index(
            as_words(range(column_count) if vocabulary is None else vocabulary), dtype=str
        )
        time_column = convert_temporal(as_time_column(time))
        if len(time_column) != row_count or len(words) != column_count:
            raise InputError(
                f"The count matrix has {row_count:,} rows and {column_count:,} columns, but there "
                f"are {len(time_column):,} times and {len(words):,} words.",
                Message(
                    "{} needs one entry per row, and {} one per column.",
                    Argument("time"),
                    Argument("vocabulary"),
                ),
                "time" if len(time_column) != row_count else "vocabulary",
            )
        if words.has_duplicates:
            duplicate_word = words[words.duplicated()][0]
            raise InputError(
                Message("{} contains {!r} twice.", Argument("vocabulary"), duplicate_word),
                "Sum its columns, or rename one.",
                "vocabulary",
                duplicate_word,
            )
        options = ReadOptions(
            period=period, day_first=day_first, undated=undated, outliers=outliers
        ).validate()
        row_times = parse_row_times(time_column, options)
        table = as_metadata(metadata, row_count)
        provenance = Provenance(
            options._replace(day_first=row_times.day_first),
            row_times.dropped_rows,
            has_labels=not table.index.equals(pd.RangeIndex(row_count)),
        )
        if not row_times.is_kept.all():
            counts = counts[row_times.is_kept]
            table = table[row_times.is_kept]
        timeline = Timeline.from_times(row_times.times, period)
        bag = Bag(counts, words)
        corpus = cls(counts, words, row_times.times, timeline, table, bag)
        return replace(corpus, row_ids=find_row_ids(table), provenance=provenance)

    @classmethod
    def from_count_file(
        cls,
        path: str | Path,
        time: Any = None,
        vocabulary: Any = None,
        period: str | None = None,
        *,
        encoding: str | None = None,
        **options: Any,
    ) -> Corpus:
        """Read a corpus from an LDA-C, Blei DTM, UCI bag-of-words or Matrix Market file.

        Args:
            path: The count file.
            time: Each document's time, or the path of a file with one line per document. It may be
                omitted for `x-mult.dat` if `x-seq.dat` is in the same directory.
            vocabulary: The words, or the path of a file with one line per word. By default, the
                format's conventional vocabulary file in the same directory, if there is one.
            period: The period length, as in `from_table`.
            encoding: The text encoding of the time and vocabulary files; detected by default.
            **options: Keyword arguments of `from_counts`.

        Returns:
            A corpus with an unpruned vocabulary.
        """
        path = expand_path(path)
        content = read_count_file(path, time, vocabulary, encoding)
        corpus = cls.from_counts(content.counts, content.times, content.words, period, **options)
        provenance = corpus.provenance._replace(file_mode=get_shareable_mode(path))
        if content.titles:
            titles = np.delete(np.array(content.titles, object), corpus.dropped_rows["row"] - 1)
            corpus = replace(corpus, texts=pl.Series(titles.tolist()))
        return replace(corpus, provenance=provenance)

    @property
    def index(self) -> pd.Index:
        """Return the documents' row labels."""
        return self.metadata.index

    @property
    def dropped_rows(self) -> pd.DataFrame:
        """Return the input rows that `undated="drop"` or `outliers="drop"` excluded.

        Returns:
            A table with the columns `row` (the row in the input), `time` (its time as written) and
            `reason` ("undated" or "outlier").
        """
        if self.provenance.dropped_rows is None:
            return pd.DataFrame(columns=["row", "time", "reason"])
        return self.provenance.dropped_rows.copy()

    @property
    def periods(self) -> pd.Index:
        """Return the start of every period in the timeline, including those without documents."""
        return self.timeline.periods

    @property
    def frames(self) -> np.ndarray:
        """Return each document's period index, which is its position in `periods`."""
        return self.timeline.compute_period_indices(self.times)

    @property
    def lengths(self) -> np.ndarray:
        """Return each document's number of in-vocabulary tokens."""
        return self.counts.sum(axis=1)

    def count_words_with_preprocessor(
        self, preprocessor: TextPreprocessor | None, known_words: pd.Index
    ) -> Bag:
        """Return the unpruned counts of these documents under a model's `preprocessor`.

        `known_words` is the model's vocabulary, which supplies the surface form of each stem. The
        existing counts are returned if either side was built from counts or tokens are held out.
        """
        if preprocessor is None or self.preprocessor is None or self.texts is None or self.is_split:
            return self.unpruned_bag
        tokenizer_hashes = {preprocessor.tokenizer_hash, self.preprocessor.tokenizer_hash} - {None}
        if len(tokenizer_hashes) > 1:
            raise InputError(
                "These documents were read with a different tokenizer from the model's, so their "
                "words would not match.",
                "Pass the same tokenizer=.",
                "tokenizer",
            )
        if self.preprocessor.has_user_tokens:
            preprocessor = preprocessor._replace(
                has_user_tokens=True,
                uses_character_bigrams=False,
                tokenizer=self.preprocessor.tokenizer,
                tokenizer_hash=self.preprocessor.tokenizer_hash,
            )
        elif preprocessor.has_user_tokens and preprocessor.tokenizer is None:
            raise InputError(
                "The model was fitted on user-supplied tokens.",
                "Pass these documents as tokens too, or read them with the same tokenizer=.",
                "tokenizer",
            )
        if preprocessor == self.preprocessor and preprocessor.stem_language is None:
            return self.unpruned_bag
        return preprocessor.count_words(self.texts, known_words)

    def excerpts(self) -> pd.Index:
        """Return the start of each text on one line, or empty strings if there are no texts."""
        if self.texts is None:
            return pd.Index([""] * len(self), dtype=str)
        return extract_excerpts(self.texts)

    def hash_documents(self) -> np.ndarray:
        """Return a hash of each document's text or, for count input, of its words and counts."""
        if self.texts is not None and self.preprocessor is not None:
            return hash_texts(join_tokens(self.texts))
        order = self.vocabulary.argsort()
        counts = self.counts[:, order].sorted_indices()
        words = self.vocabulary.to_numpy()[order]
        row_slices = map(slice, counts.indptr[:-1], counts.indptr[1:])
        return hash_texts(
            repr((words[counts.indices[row]].tolist(), counts.data[row].tolist()))
            for row in row_slices
        )

    def subset(self, rows: Any) -> Corpus:
        """Select documents, keeping the vocabulary and the periods.

        Args:
            rows: Integer positions, or a boolean mask over the documents.

        Returns:
            A corpus of the selected documents, which keep their row labels.
        """
        try:
            rows = np.arange(len(self))[np.asarray(rows) if np.size(rows) else slice(0)]
        except (IndexError, ValueError) as error:
            remedy = f"Use integers below {len(self):,}, or a boolean mask of that length."
            raise create_argument_error("rows", rows, remedy) from error
        return replace(
            self,
            counts=self.counts[rows],
            times=self.times[rows],
            metadata=self.metadata.iloc[rows],
            unpruned_bag=self.unpruned_bag._replace(counts=self.unpruned_bag.counts[rows]),
            texts=None if self.texts is None else self.texts.gather(rows),
            row_ids=None if self.row_ids is None else self.row_ids[rows],
            provenance=self.provenance._replace(has_labels=True),
        )

    def with_read_options(self, options: ReadOptions) -> Corpus:
        """Return a copy whose provenance has `options`, which a fitted model saves."""
        return replace(self, provenance=self.provenance._replace(read_options=options))

    def select_metadata(self, options: ReadOptions) -> Corpus:
        """Return a copy with only the metadata columns that `options` selects.

        All columns are kept if `options.metadata` is None, and `PASSAGE_COLUMN` always is. Named
        columns that this corpus lacks are ignored.
        """
        if options.metadata is None:
            return self
        normalized_names = set(map(normalize_name, [*options.named_columns, PASSAGE_COLUMN]))
        is_selected = [normalize_name(name) in normalized_names for name in self.metadata.columns]
        return replace(self, metadata=self.metadata.loc[:, is_selected])

    def split_passages(self, word_count: int) -> tuple[Corpus, np.ndarray]:
        """Return a corpus of passages of about `word_count` words, and each one's row index."""
        assert self.texts is not None
        assert self.preprocessor is not None
        documents = DocumentTable(
            self.texts, self.times, self.metadata, self.row_ids, self.provenance
        )
        documents, rows = documents.split_passages(
            word_count, not self.preprocessor.has_user_tokens
        )
        bag = self.preprocessor.count_words(documents.texts, self.unpruned_bag.words)
        return self._from_bag(documents, self.timeline, bag, self.pruning, self.preprocessor), rows

    def split(self, held_out: float = 0.2, seed: int = 0) -> tuple[Corpus, csr_array]:
        """Split the tokens at random into a training corpus and held-out counts.

        Args:
            held_out: The probability with which each token is held out, strictly between 0 and 1.
            seed: The random seed.

        Returns:
            The training corpus, and the held-out counts as a sparse matrix with the shape of
            `counts`.
        """
        if not isinstance(held_out, Real) or not 0 < held_out < 1:
            raise create_argument_error("held_out", held_out, "Use a number between 0 and 1.")
        try:
            rng = np.random.default_rng(seed)
        except (TypeError, ValueError) as error:
            raise create_argument_error("seed", seed, "Use an integer of at least 0.") from error
        held_out_counts = self.counts.copy()
        held_out_counts.data = rng.binomial(held_out_counts.data, held_out).astype(np.int32)
        held_out_counts.eliminate_zeros()
        training_counts = self.counts - held_out_counts
        training_bag = Bag(training_counts, self.vocabulary)
        training = replace(self, counts=training_counts, unpruned_bag=training_bag, is_split=True)
        return training, held_out_counts

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        dropped_count = len(self.dropped_rows)
        return (
            f"Corpus({len(self):,} documents, {self.timeline.num_periods:,} periods, "
            f"{len(self.vocabulary):,} words, {self.counts.sum():,} tokens"
            + (f"; rows left out: {dropped_count:,})" if dropped_count else ")")
        )

    def _repr_html_(self) -> str:
        columns = {
            "period": self.periods[self.frames],
            "tokens": self.lengths,
            "text": self.excerpts(),
        }
        return render_html(self, join_metadata(columns, self.metadata).head())


def as_corpus(value: object) -> Corpus:
    if not isinstance(value, Corpus):
        raise InputError(
            f"Expected a Corpus, not a {type(value).__name__}.",
            "Build one with dt.Corpus.from_table.",
            "corpus",
            value,
        )
    return value


def read_corpus_with_saved_options(
    table: Any,
    options: ReadOptions,
    preprocessor: TextPreprocessor | None,
    overrides: dict[str, Any],
) -> Corpus:
    """Call `Corpus.from_table` with a model's saved `options`, updated by `overrides`.

    A metadata column that `options` names may be absent. Outliers are kept by default, because the
    model has its own rule for times outside its periods.
    """
    arguments: dict[str, Any] = {name: getattr(options, name) for name in TABLE_ARGUMENT_NAMES}
    arguments |= {"metadata": None, "outliers": "keep"}
    arguments |= {"tokenizer": preprocessor and preprocessor.tokenizer} | overrides
    corpus = Corpus.from_table(table, **arguments)
    if "metadata" in overrides or options.metadata is None:
        return corpus
    read_options = corpus.provenance.read_options._replace(
        metadata=options.metadata, group_columns=options.group_columns
    )
    return corpus.with_read_options(read_options).select_metadata(read_options)
