"""`Monitor`: online topic modeling over a sliding window of dated documents."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dyntopics._utils import npz
from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.html_repr import render_html
from dyntopics._utils.validation import validate_bool, validate_integer, validate_level
from dyntopics.corpus import Corpus
from dyntopics.corpus.corpus import as_corpus, read_corpus_with_saved_options
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.periods import Timeline
from dyntopics.fitting.fit_request import validate_held_out
from dyntopics.fitting.workers import create_progress_bar
from dyntopics.inference.configs import MAP, MCMC
from dyntopics.inference.runtime.compilation import kernel_context
from dyntopics.inference.runtime.executor import Executor
from dyntopics.models import DHNGG, PLSA, get_program
from dyntopics.results.fit import Fit
from dyntopics.results.fold_in import Prediction
from dyntopics.results.summary import find_topic_indices, validate_labels
from dyntopics.streaming import storage, tables
from dyntopics.streaming.batch_validation import IrregularRows, admit_batch
from dyntopics.streaming.history import PeriodRecord
from dyntopics.streaming.state import MonitorConfig, MonitorState
from dyntopics.streaming.step import run_step
from dyntopics.streaming.update import IrregularBatch, Update

INFERENCE_CONFIGS: dict[type, type] = {PLSA: MAP, DHNGG: MCMC}
MAX_WINDOW = 5000


class Monitor:
    """Track topics in a document stream by refitting a sliding window at every update.

    Each fit is warm-started from the previous one. The latest period is open to more documents. All
    earlier periods are closed, and their reported results never change.

    Args:
        model: A `PLSA`, or a `DHNGG` or one of its presets.
        window: The number of periods in each fit, from 1 to 5,000.
        inference: `MAP` for `PLSA`, `MCMC` for `DHNGG`. By default, a warm-started `PLSA` runs 16
            EM iterations, and a `DHNGG` runs one chain with 50 draws.
        seed: A non-negative random seed.
        period: The period length, such as "month". Defaults to that of the first batch.
        adaptive: If false, fit each window from random initializations (independent PLSA, the
            baseline). Only `PLSA` accepts false.
        level: The coverage of the intervals in `prevalence()` and `forecast()`.
        history_words: The number of most probable words stored for each topic in each period.

    Attributes:
        last_update: The `Update` report of the latest call to `update`, or None.
    """

    def __init__(
        self,
        model: DHNGG | PLSA,
        window: int = 2,
        inference: MAP | MCMC | None = None,
        *,
        seed: int = 0,
        period: str | None = None,
        adaptive: bool = True,
        level: float = 0.9,
        history_words: int = 100,
    ) -> None:
        get_program(model)
        config_type = INFERENCE_CONFIGS.get(type(model))
        if config_type is None or not isinstance(inference, config_type | None):
            parameter, value = ("inference", inference) if config_type else ("model", model)
            raise InputError(
                f"A Monitor does not support this {parameter}.",
                "Use dt.PLSA() with dt.MAP(), or dt.DHNGG() or one of its presets with dt.MCMC().",
                parameter,
                value,
            )
        if not validate_bool("adaptive", adaptive) and config_type is not MAP:
            raise create_argument_error(
                "adaptive", adaptive, "That is the baseline for dt.PLSA() only; omit it."
            )
        if period is not None:
            Timeline.from_times(np.zeros(0, "datetime64[D]"), period)
        self.config = MonitorConfig(
            model,
            validate_integer("window", window, 1, MAX_WINDOW),
            inference,
            validate_integer("seed", seed, 0),
            period,
            adaptive,
            validate_level(level),
            validate_integer("history_words", history_words, 1),
        )
        self.state = MonitorState()
        self.last_update: Update | None = None

    @classmethod
    def restore(cls, config: MonitorConfig, state: MonitorState) -> "Monitor":
        """Return a monitor in a saved state, after validating the arguments in `config`."""
        arguments = config._asdict()
        del arguments["heuristics"]
        monitor = cls(**arguments)
        monitor.config, monitor.state = config, state
        return monitor

    @property
    def fit(self) -> Fit | None:
        """Return the current window's fit, or None until a non-empty document is added."""
        return self.state.fit

    def update(
        self,
        corpus: Corpus,
        *,
        held_out: Any = None,
        accept_gaps: bool = False,
        progress: bool | None = None,
        device: Any = None,
    ) -> Fit | None:
        """Add a batch of documents, refitting the window for each of its periods in order.

        `last_update` then reports what changed. Late, duplicate and held-back documents also emit
        an `IrregularBatch` warning. If the update fails, the monitor is unchanged.

        Args:
            corpus: The new documents.
            held_out: Held-out counts with the shape of `corpus.counts`. They are scored while their
                documents are in the window, and never trained on.
            accept_gaps: If true, any row advances the stream to its period, however far ahead.
                Otherwise rows too few to open a later period are held back, and an implausibly long
                gap raises `InputError`.
            progress: Whether to show a progress bar. By default it is shown in terminals and
                notebooks when the batch takes more than one step.
            device: The devices to use, as in `dyntopics.fit`. A monitor uses a single host.

        Returns:
            The last window's fit, or None until a non-empty document is added.
        """
        state, irregular_rows = self.state, IrregularRows()
        if len(as_corpus(corpus)):
            held_out_counts = None if held_out is None else validate_held_out(held_out, corpus)
            admission = admit_batch(
                self.config,
                state,
                corpus,
                held_out_counts,
                validate_bool("accept_gaps", accept_gaps),
            )
            state, irregular_rows = admission.state, admission.irregular_rows
            step_count = len(admission.steps)
            with (
                create_progress_bar(
                    step_count, progress if step_count > 1 else bool(progress)
                ) as progress_bar,
                kernel_context(),  # once for all steps
            ):
                for period, new_documents in admission.steps:
                    state = run_step(self.config, state, new_documents, period, Executor(device))
                    progress_bar.update()
        report = Update.from_states(self.state, state, irregular_rows)
        if report.irregularities:
            warnings.warn(" ".join(report.irregularities), IrregularBatch, stacklevel=2)
        self.state, self.last_update = state, report
        return self.fit

    def read_corpus(self, source: Any, **options: Any) -> Corpus:
        """Read a batch with the options and text preprocessor of the stream's first batch.

        Args:
            source: Any source that `Corpus.from_table` accepts.
            **options: Keyword arguments of `Corpus.from_table` that override the stored options.

        Returns:
            A corpus to pass to `update`.
        """
        stored_options = self.state.read_options or ReadOptions()
        return read_corpus_with_saved_options(
            source, stored_options, self.state.preprocessor, options
        )

    def topics(self) -> pd.DataFrame:
        """List every topic that the monitor has tracked.

        Returns:
            One row per topic, with the columns `topic` (its permanent id), `label`, `share` (its
                mean share over the stream's documents), `first_period`, `last_period`, `status`
                ("alive", "dead" or "displaced") and `words` (its top words when it was last
                present).
        """
        return tables.tabulate_topics(self.state)

    def prevalence(self) -> pd.DataFrame:
        """Return each period's topic shares, as reported when the period closed.

        A period without documents has the forecast made before it.

        Returns:
            One row per period and topic, with the columns `topic` (-1 for the remainder), `period`,
                `share`, `lower` and `upper` (its interval at `level`), `documents` (the period's
                document count) and `main_share` (the fraction of those documents whose largest
                topic this is).
        """
        return tables.tabulate_prevalence(self.state)

    def revisions(self) -> pd.DataFrame:
        """Return re-estimated shares for the closed periods that received late documents.

        Returns:
            One row per period and topic, with the columns `topic`, `period`, `share`, `documents`
                (all of the period's documents) and `late_documents` (those among them that
                `prevalence()` does not include).
        """
        return tables.tabulate_revisions(self.state)

    def events(self) -> pd.DataFrame:
        """Return the announced events in chronological order.

        Returns:
            One row per event, with the columns of `Fit.events`: `topic`, `kind` ("birth", "death",
                "revival", "rise" or "fall"), `period` (here, the period of the announcement),
                `probability`, `before` and `after` (the share levels), `earliest` and `latest` (the
                interval in which it happened) and `importance`.
        """
        return tables.tabulate_events(self.state)

    def forecast(self) -> pd.DataFrame:
        """Return the expected topic shares in the period after the latest.

        Returns:
            One row per topic, with the columns `topic`, `period`, `share`, and `lower` and `upper`
                (its interval at `level`).
        """
        return tables.tabulate_forecast(self.state)

    def topic_words(self, period: Any = None) -> pd.DataFrame:
        """Return each topic's stored word probabilities in one period.

        Args:
            period: Defaults to the latest. A period without documents resolves to the last earlier
                one with documents.

        Returns:
            A table indexed by `topic`, with one column per word. Words outside a topic's
                `history_words` most probable are 0. A topic absent from the period has NaN.
        """
        return self._find_record(period).tabulate_topic_words()

    def top_words(self, count: int = 10, period: Any = None) -> pd.DataFrame:
        """Return each topic's most probable words in one period or in every period.

        Args:
            count: The maximum number of words per topic. At most `history_words` are stored.
            period: A period as in `topic_words`, or "each" for every period with documents.

        Returns:
            A table with the columns `topic`, `period`, `rank` (from 1), `word` and `probability`.
        """
        self._require_fit()
        is_all_periods = isinstance(period, str) and period == "each"
        records = self.state.records if is_all_periods else [self._find_record(period)]
        return tables.tabulate_top_words(self.state, records, validate_integer("count", count, 1))

    def word_paths(self, topic: int, words: str | Iterable[str] | None = None) -> pd.DataFrame:
        """Return the probabilities of selected words within one topic over time.

        Args:
            topic: The topic id.
            words: An iterable of words, or a whitespace-separated string. Defaults to the six words
                with the highest probability summed over periods.

        Returns:
            A table with the columns `topic`, `word`, `period` and `probability`, which is NaN where
                the word was not among the topic's `history_words` most probable.
        """
        [topic] = find_topic_indices([topic], np.arange(len(self.state.tracker.topics)))
        return tables.tabulate_word_paths(self.state, topic, words)

    def threads(self, min_similarity: float = 0.0) -> pd.DataFrame:
        """Link each topic to the next period, both by id and by cosine similarity of words.

        Args:
            min_similarity: The minimum cosine similarity of a best match (MinSim), from 0 to 1.

        Returns:
            A table with the columns `period`, `topic`, `next_period` (the next with documents),
                `similarity` (to the topic with the same id there, NaN if there is none),
                `best_match` (the most similar topic there, missing below `min_similarity`) and
                `best_similarity`.
        """
        if not 0 <= min_similarity <= 1:
            raise create_argument_error(
                "min_similarity", min_similarity, "Use a number from 0 to 1."
            )
        return tables.tabulate_threads(self.state, min_similarity)

    def rename(self, names: Mapping[int, str]) -> None:
        """Set custom topic labels in place. They persist through later updates.

        Args:
            names: The new label for each topic id.
        """
        state = self.state
        labels = dict(state.labels) | validate_labels(names, np.arange(len(state.tracker.topics)))
        topics = (
            topic._replace(label=labels.get(topic_id, topic.label))
            for topic_id, topic in enumerate(state.tracker.topics)
        )
        self.state = state._replace(
            labels=tuple(labels.items()),
            tracker=state.tracker._replace(topics=tuple(topics)),
            fit=state.fit and replace(state.fit, topic_labels=labels),
        )

    def predictive_perplexity(self, corpus: Corpus, seed: int = 0) -> Prediction:
        """Score documents that have not been added yet, by half fold-in on the current fit.

        Args:
            corpus: The documents to score.
            seed: The seed for splitting each document's tokens into fold-in and scored halves.

        Returns:
            A named tuple of `perplexity`, `tokens` (the number scored) and `unknown_share` (the
                fraction of tokens, excluding stop words, that are out of vocabulary).
        """
        return self._require_fit().predictive_perplexity(corpus, seed)

    def save(self, path: str | Path) -> None:
        """Save the monitor's complete state to one file, from which `dyntopics.load` resumes.

        Args:
            path: The output file.
        """
        content = storage.serialize_monitor(self.config, self.state)
        npz.write_archive(path, storage.KIND, storage.VERSION, content, self.state.file_mode)

    def __repr__(self) -> str:
        return (
            f"Monitor({type(self.config.model).__name__}, window of {self.config.window}: "
            f"{len(self.state.tracker.topics):,} topics, {self.state.timeline.num_periods:,} "
            "periods, "
            f"{self.state.document_count:,} documents"
            + (f"; held back: {self.state.pending_count:,})" if self.state.pending_count else ")")
        )

    def _repr_html_(self) -> str:
        return render_html(self, self.topics().set_index("topic"))

    def _find_record(self, period: Any) -> PeriodRecord:
        """Return the last record at or before `period`, or the first record if there is none."""
        self._require_fit()
        timeline, records = self.state.timeline, self.state.records
        ordinal = (
            timeline.last_ordinal
            if period is None
            else timeline.first_ordinal + timeline.get_period_index(period)
        )
        return next(
            (record for record in reversed(records) if record.period <= ordinal), records[0]
        )

    def _require_fit(self) -> Fit:
        if self.fit is None:
            raise InputError(
                "The monitor has no topics yet.", "Update it with some documents first."
            )
        return self.fit
