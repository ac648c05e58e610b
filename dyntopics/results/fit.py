"""`Fit`, the result of fitting a model, and the methods that tabulate it."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics._utils import npz
from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.html_repr import render_html
from dyntopics._utils.validation import validate_bool, validate_integer
from dyntopics.corpus import Corpus
from dyntopics.corpus.bag import Bag
from dyntopics.corpus.corpus import as_corpus, read_corpus_with_saved_options
from dyntopics.declarations import INFERENCE_CONFIGS, MODELS, deserialize_declaration
from dyntopics.heuristics import deserialize_heuristics
from dyntopics.inference.configs import InferenceConfig
from dyntopics.models import Model
from dyntopics.results import (
    coherence,
    document_tables,
    groups,
    merging,
    storage,
    topic_tables,
    trend_tables,
    word_tables,
)
from dyntopics.results.diagnosis import Diagnosis, diagnose_fit
from dyntopics.results.estimates import Estimates
from dyntopics.results.fold_in import FoldInModel, Prediction
from dyntopics.results.predictive import sample_replicates, tabulate_predictive_check
from dyntopics.results.summary import Summary, find_topic_indices, validate_labels
from dyntopics.results.training_data import TrainingData


def _create_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng(validate_integer("seed", seed, 0))


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model, as returned by `dyntopics.fit` and `dyntopics.load`.

    `dyntopics.fit` numbers the topics from 0 in descending order of share. A nonparametric model
    pools its smallest topics into the remainder, which has the id -1.

    Args:
        declaration: The serialized model and inference config, under "model" and "inference", and
            the thresholds that decide results, under "heuristics".
        training_data: The parts of the training corpus that the tables need.
        estimates: The posterior draws or the point estimate.
        names: User-defined labels by topic id.
    """

    declaration: dict[str, Any]
    training_data: TrainingData
    estimates: Estimates
    topic_labels: dict[int, str] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        """The model that was fitted. Raises `InputError` for a user-defined NumPyro program."""
        if self.declaration["model"]["kind"] == "Program":
            raise InputError(
                "A fit stores only the name of a user-defined program.", "See fit.declaration."
            )
        return deserialize_declaration(self.declaration["model"], MODELS)

    @property
    def inference(self) -> InferenceConfig:
        """The inference config that produced the fit."""
        return deserialize_declaration(self.declaration["inference"], INFERENCE_CONFIGS)

    @property
    def periods(self) -> pd.Index:
        """The start of each period."""
        return self.training_data.timeline.periods

    @property
    def held_out_perplexity(self) -> float | None:
        """The perplexity of the `held_out` tokens, or None if the fit has none.

        With several chains, it is the geometric mean of their perplexities.
        """
        log_likelihoods, held_out_counts = (
            self.estimates.held_out_log_likelihoods,
            self.training_data.held_out,
        )
        if log_likelihoods is None or held_out_counts is None:
            return None
        return float(np.exp(-log_likelihoods.sum(1).mean() / held_out_counts.sum()))

    def topics(self) -> pd.DataFrame:
        """Return a table with one row per reported topic.

        Returns:
            The columns `topic` (the id), `label` (user-defined, or the three most distinctive
            words), `share` (over the whole corpus), `first_period` and `last_period` (of the
            topic's lifetime), `recurrence` (the fraction of chains that contain the topic; NaN for
            a point estimate), `words` (the ten most distinctive) and `theme` (its id in
            `themes()`). A model with seed words adds `seed`, the name of the seed list matched to
            the topic. The last column is `reliable`: whether the topic's words and trend recur
            across independent chains. It is False for a point estimate, one chain, or SVI.
        """
        seeds = self.declaration["model"].get("words", {}).get("seeds")
        return topic_tables.tabulate_topics(self.summary, self.topic_labels, seeds)

    def themes(self, count: int | None = None) -> "Fit":
        """Return a fit whose topics are clusters of related topics, numbered from the largest.

        Args:
            count: The number of themes. The default, about twice the square root of the number
                of topics, gives the `theme` column of `topics()`, and depends least on the seed.

        Returns:
            A new `Fit`. A theme that consists of one topic keeps its user-defined label.
        """
        summary = self.summary
        themes = summary.assign_themes(
            None if count is None else validate_integer("count", count, 1)
        )
        theme_sizes = np.bincount(themes)
        names = {
            int(theme): self.topic_labels[topic]
            for topic, theme in zip(summary.topic_ids, themes, strict=True)
            if topic in self.topic_labels and theme_sizes[theme] == 1
        }
        estimates = merging.merge_topics(summary, themes)._replace(document_clusters=None)
        return replace(self, estimates=estimates, topic_labels=names)

    def prevalence(self, level: float = 0.9) -> pd.DataFrame:
        """Return each topic's share in each period.

        Args:
            level: The coverage of the interval, which accounts for both the posterior and the
                sampling of documents.

        Returns:
            The columns `topic`, `period`, `share` (the mean mixture of the period's documents,
            shrunk toward the adjacent periods if there are fewer than 20), `lower` and `upper` (the
            interval bounds), `documents` (the period's row count) and `main_share` (the fraction of
            the period's documents in which this topic is the largest).
        """
        return trend_tables.tabulate_prevalence(self.summary, level)

    def weights(self, level: float = 0.9) -> pd.DataFrame:
        """Return the model's top-level weight of each topic in each period.

        The weights are the prior mean of the documents' mixtures, and understate changes in
        `prevalence`.

        Args:
            level: The probability of the central credible interval.

        Returns:
            The columns `topic`, `period`, `weight` (the posterior mean), and `lower` and `upper`
            (the interval bounds; NaN for a point estimate).
        """
        return trend_tables.tabulate_weights(self.summary, level)

    def events(self, min_probability: float | None = None) -> pd.DataFrame:
        """Return the changes in the topics' shares.

        The events of reliable topics come first. Each group is in descending order of importance.

        Args:
            min_probability: Events with a lower `probability` are omitted. The default is 0.8,
                unless the fit was saved with another threshold.

        Returns:
            The columns `topic`, `kind` (rise, fall, birth, death or revival), `period` (the first
            period at the new level; for a death, the last period with the topic), `probability` (of
            a real change), `before` and `after` (the two levels), `earliest` and `latest` (the
            bounds of the 90% interval of `period`), `importance`, and `reliable` (the topic is
            reliable, and each chain shows the event by itself).
        """
        return trend_tables.tabulate_events(self.summary, min_probability)

    def compare_periods(self, first: Any, second: Any, *, level: float = 0.9) -> pd.DataFrame:
        """Compare each topic's share between two periods or ranges of periods.

        Args:
            first: A period, or an inclusive range such as `(1990, 1999)`.
            second: A period or range that does not overlap `first`.
            level: The coverage of the interval.

        Returns:
            The columns `topic`, `first` and `second` (the two shares), `difference`
            (`first - second`), and `lower` and `upper` (its interval bounds).
        """
        return trend_tables.compare_periods(self.summary, first, second, level)

    def calendar(self) -> pd.DataFrame:
        """Return a table with one row per period.

        Returns:
            The columns `period` (the start), `end`, `partial` (whether the documents' times cover
            only part of the period), and the counts of `documents` and `tokens`.
        """
        training_data = self.training_data
        return training_data.timeline.build_calendar(training_data.times).assign(
            documents=training_data.period_document_counts, tokens=training_data.period_token_counts
        )

    def topic_words(self, period: Any = None) -> pd.DataFrame:
        """Return each topic's word probabilities.

        Args:
            period: A period, whose probabilities are estimated from its documents. By default, the
                model's probabilities are averaged over each topic's lifetime.

        Returns:
            One row per topic and one column per vocabulary word. The row of a topic that is absent
            in `period` is NaN.
        """
        if period is None:
            return self._build_word_table(self.summary.lifetime_words)
        period_index = self.training_data.timeline.get_period_index(period)
        return self._build_word_table(word_tables.expand_period_words(self.summary, period_index))

    def interpolate_model_words(self, period_index: int) -> pd.DataFrame:
        """Return the model's word probabilities (topic x word) at `periods[period_index]`."""
        words = self.summary.interpolate_model_words(period_index).astype(float)
        return self._build_word_table(words / words.sum(1, keepdims=True))

    def top_words(
        self, count: int = 10, by: str = "probability", period: Any = None
    ) -> pd.DataFrame:
        """Return each topic's highest-ranked words.

        Args:
            count: The number of words per topic.
            by: "probability", or "frex" to rank by both frequency and exclusivity.
            period: A period, "each" for every period, or None for each topic's whole lifetime.

        Returns:
            The columns `topic`, `period` (unless `period` is None), `rank` (from 1), `word`,
            `probability` and, with `by="frex"`, `frex`.
        """
        return word_tables.tabulate_top_words(self.summary, count, by, period)

    def word_trends(self, count: int = 10) -> pd.DataFrame:
        """Return the words whose probabilities rose and fell most within each topic.

        The comparison is between the first and last thirds of the topic's cumulative usage. The
        table is empty for a model with static words.

        Args:
            count: The maximum number of words per topic and direction.

        Returns:
            The columns `topic`, `direction` (rising or falling), `rank` (from 1), `word`, `early`
            and `late` (the two probabilities) and `ratio` (`late / early`).
        """
        return word_tables.tabulate_word_trends(self.summary, count)

    def word_paths(self, topic: int, words: str | Iterable[str] | None = None) -> pd.DataFrame:
        """Return the probabilities of selected words within one topic in every period.

        Args:
            topic: A topic id.
            words: A word, a phrase, or several words. The default is the topic's six top words.

        Returns:
            The columns `topic`, `word`, `period` and `probability` (NaN where the topic is absent).
        """
        return word_tables.tabulate_word_paths(self.summary, topic, words)

    def find_topics(self, words: str | Iterable[str], count: int = 5) -> pd.DataFrame:
        """Return the topics that account for most occurrences of `words`, best match first.

        Args:
            words: A word, a phrase, or several words.
            count: The maximum number of topics.

        Returns:
            The columns `topic`, `label`, `match` (the topic's fraction of a word's occurrences, as
            a geometric mean over `words`) and `probability` (the total of `words` in the topic).
        """
        table = word_tables.find_topics(self.summary, words, count)
        table.insert(1, "label", table["topic"].map(self.topics().set_index("topic")["label"]))
        return table

    def document_topics(self) -> pd.DataFrame:
        """Return each training document's topic mixture.

        Returns:
            One row per document, in input order and with the input's row labels, and one column per
            topic id. Each row sums to 1.
        """
        return self._build_mixture_table(self.estimates.mixtures, self.training_data.metadata.index)

    def documents(self, corpus: Corpus | None = None) -> pd.DataFrame:
        """Return each document's topic mixture with its excerpt and metadata.

        Args:
            corpus: Unseen documents to fold in, as in `transform`. The default is the training
                documents.

        Returns:
            The columns `document` (the row label), `period`, one share per topic id, `main_topic`,
            `warning`, `time`, `tokens`, `text` (the excerpt), and then the metadata. `warning`
            marks a document without a known word, which has its period's shares and no
            `main_topic`, and a document outside the fitted periods, which is scored under the
            nearest period.
        """
        if corpus is None:
            return document_tables.tabulate_documents(self.training_data, self.document_topics())
        counts = self._count_words(corpus).reindex_counts(self.training_data.vocabulary)
        scored_data = replace(
            TrainingData.from_corpus(corpus, None),
            timeline=self.training_data.timeline,
            counts=counts,
        )
        return document_tables.tabulate_documents(scored_data, self._fold_in(corpus, counts))

    def top_documents(self, count: int = 5, topics: Any = None, period: Any = None) -> pd.DataFrame:
        """Return the most representative documents of each topic.

        Documents are ranked by the topic's share, discounted if they are very short.

        Args:
            count: The maximum number of documents per topic.
            topics: A topic id or several. The default is all topics.
            period: If not None, only the documents of this period are ranked.

        Returns:
            The columns `topic`, `rank` (from 1), `document` (the row label), `period`, `share`,
            `time`, `tokens`, `text` (the excerpt), and then the metadata.
        """
        return document_tables.tabulate_top_documents(self.summary, count, topics, period)

    def group_shares(self, by: Any, *, by_period: bool = False, level: float = 0.9) -> pd.DataFrame:
        """Return each topic's share in each group of documents.

        Args:
            by: The name of a metadata column, or a sequence with each document's group.
            by_period: Whether to also group by period.
            level: The coverage of the interval.

        Returns:
            The columns `topic`, `group`, `period` (if `by_period`), `share` (the mean mixture),
            `lower` and `upper` (the interval bounds) and `documents` (the group's row count).
        """
        return groups.tabulate_group_shares(self.summary, by, by_period, level)

    def compare_groups(
        self, by: Any, first: Any, second: Any, *, by_period: bool = False, level: float = 0.9
    ) -> pd.DataFrame:
        """Compare each topic's share between two groups of documents.

        Args:
            by: The name of a metadata column, or a sequence with each document's group.
            first: The value of `by` in the first group.
            second: The value of `by` in the second group.
            by_period: Whether to compare within each period that contains both groups.
            level: The coverage of the interval.

        Returns:
            The columns `topic`, `period` (if `by_period`), `first` and `second` (the two shares),
            `difference` (`first - second`), `lower` and `upper` (its interval bounds) and
            `documents` (the row count of both groups together).
        """
        return groups.compare_groups(self.summary, by, first, second, by_period, level)

    def topic_scores(self, count: int = 10) -> pd.DataFrame:
        """Return the quality scores of each topic's top words in each period of its lifetime.

        Args:
            count: The number of top words, from 2 to 100. Diversity always uses 25.

        Returns:
            The columns `topic`, `period`, `coherence` (the mean NPMI of the word pairs in the
            period's documents), `diversity` (the mean over the words of 1 / the number of topics
            that list the word), `temporal_coherence` (the mean NPMI with the previous period's
            words) and `smoothness` (the fraction of words retained from the previous period).
        """
        return coherence.tabulate_topic_scores(self.summary, count)

    def scores(self, count: int = 10) -> pd.DataFrame:
        """Return the means of `topic_scores`, with a static-words baseline.

        Args:
            count: The number of top words, as in `topic_scores`.

        Returns:
            The columns `score` (the name), `value` (the mean) and `frozen` (the mean with each
            topic's words fixed at their lifetime average).
        """
        return coherence.tabulate_mean_scores(self.summary, count)

    def rename(self, names: Mapping[int, str]) -> "Fit":
        """Return a copy of the fit with new topic labels.

        Args:
            names: Labels by topic id, as in `fit.rename({3: "Health care"})`.
        """
        return replace(
            self, topic_labels=self.topic_labels | validate_labels(names, self.summary.topic_ids)
        )

    def merge(self, topics: Iterable[int], label: str | None = None) -> "Fit":
        """Return a copy of the fit in which `topics` are merged under the lowest of their ids.

        Args:
            topics: Two or more topic ids.
            label: An optional label for the merged topic.
        """
        member_indices = np.unique(find_topic_indices(topics, self.summary.topic_ids))
        if topics is None or len(member_indices) < 2:
            remedy = "Use two or more topics, as in fit.merge([2, 5])."
            raise create_argument_error("topics", topics, remedy)
        member_ids = self.summary.topic_ids[member_indices]
        names = {
            topic: name for topic, name in self.topic_labels.items() if topic not in member_ids[1:]
        }
        target_ids = np.where(
            np.isin(self.summary.topic_ids, member_ids), member_ids[0], self.summary.topic_ids
        )
        estimates = merging.merge_topics(self.summary, target_ids)
        merged = replace(self, estimates=estimates, topic_labels=names)
        return merged if label is None else merged.rename({member_ids[0]: label})

    def read_corpus(self, source: Any, **options: Any) -> Corpus:
        """Read a corpus with the same options as the training corpus.

        Args:
            source: Any input that `Corpus.from_table` accepts.
            **options: Arguments of `Corpus.from_table` that override the stored options.

        Returns:
            A `Corpus`, such as for `transform`.
        """
        return read_corpus_with_saved_options(
            source, self.training_data.read_options, self.training_data.preprocessor, options
        )

    def transform(self, corpus: Corpus) -> pd.DataFrame:
        """Return the topic mixtures of unseen documents, with the topics held fixed.

        A document outside the fitted periods is scored under the nearest period.
        `documents(corpus)` marks those rows, and this method warns if any is more than one period
        outside.

        Args:
            corpus: The unseen documents.

        Returns:
            One row per document and one column per topic id, as in `document_topics`. The row of a
            document without a known word is NaN.
        """
        counts = self._count_words(corpus).reindex_counts(self.training_data.vocabulary)
        mixtures = self._fold_in(corpus, counts)
        period_indices = self.training_data.timeline.compute_period_indices(corpus.times)
        if (is_far := (period_indices < -1) | (period_indices > len(self.periods))).any():
            warnings.warn(
                f"{is_far.sum():,} documents, the first dated {corpus.times[is_far][0]}, are "
                "outside the fitted periods, and are scored under the nearest. documents(corpus) "
                "marks them.",
                stacklevel=2,
            )
        mixtures.iloc[counts.sum(axis=1) == 0] = np.nan
        return mixtures

    def predictive_perplexity(self, corpus: Corpus, seed: int = 0) -> Prediction:
        """Fold in a random half of each unseen document's tokens, and score the other half.

        Args:
            corpus: The unseen documents.
            seed: The seed of the random split.

        Returns:
            A named tuple of the `perplexity`, the number of `tokens` scored, and `unknown_share`,
            the fraction of tokens outside the vocabulary, excluding stop words.
        """
        bag, rng = self._count_words(corpus), _create_rng(seed)
        vocabulary = self.training_data.vocabulary
        is_unknown = ~bag.words.isin(vocabulary) & ~bag.words.isin(
            corpus.pruning.find_stop_words(bag)
        )
        unknown_token_count = int(bag.count_tokens_by_word()[is_unknown].sum())
        counts, period_indices = bag.reindex_counts(vocabulary), self._find_nearest_periods(corpus)
        return self._build_fold_in_model().score_held_out(
            rng, counts, period_indices, unknown_token_count
        )

    def diagnose(self) -> Diagnosis:
        """Check whether the topics recur across chains, and whether their trends are steady.

        Returns:
            A `Diagnosis`, which prints its findings and their remedies. `trustworthy` is True if
            every check passes, which means that the trends of the `reliable` topics can be trusted.
            `table` has each quantity's maximum `r_hat` and minimum `ess`, which are checks for NUTS
            and only a note for Gibbs sampling.
        """
        return diagnose_fit(self.declaration["model"], self.summary)

    def simulate(self, seed: int = 0) -> Corpus:
        """Draw a corpus from the posterior predictive distribution.

        Args:
            seed: The random seed.

        Returns:
            A `Corpus` with the training documents' times, lengths and metadata, and new words.
        """
        rng = _create_rng(seed)
        return self.training_data.build_corpus(
            next(sample_replicates(rng, self.training_data, self.estimates))
        )

    def predictive_check(self, replicates: int = 40, seed: int = 0) -> pd.DataFrame:
        """Compare statistics of the training corpus with those of posterior predictive replicates.

        Args:
            replicates: The number of corpora to draw as in `simulate`; at least 2.
            seed: The random seed.

        Returns:
            The columns `statistic`, `observed`, `replicated` (the mean over replicates), `lower`
            and `upper` (their 5% and 95% quantiles) and `p_value` (the fraction of replicates at or
            above `observed`; a value near 0 or 1 indicates misfit).
        """
        rng = _create_rng(seed)
        return tabulate_predictive_check(
            rng, self.training_data, self.estimates, validate_integer("replicates", replicates, 2)
        )

    def to_arviz(self) -> Any:
        """Return the posterior draws in ArviZ's format.

        Returns:
            An `xarray.DataTree` with the groups `posterior` and `sample_stats`. A topic has a share
            of 0 in a chain that does not contain it.
        """
        from dyntopics.results.arviz_export import build_inference_data

        return build_inference_data(self.training_data, self.estimates)

    def save(self, path: str | Path, *, documents: bool = True) -> None:
        """Write the fit to one file, which `dyntopics.load` reads.

        Metadata that identifies rows is saved only if the corpus's `metadata` argument named it.

        Args:
            path: The output file.
            documents: If False, omit row labels, excerpts, metadata and per-document word counts.
        """
        training_data, estimates = self.training_data, self.estimates
        if not validate_bool("documents", documents):
            training_data, estimates = training_data.anonymize(), estimates._replace(snapshots=[])
        content = storage.serialize_fit(
            self.declaration, training_data, estimates, self.topic_labels
        )
        npz.write_archive(path, storage.KIND, storage.VERSION, content, training_data.file_mode)

    def __repr__(self) -> str:
        return (
            f"Fit({self.declaration['model']['kind']} by {self.estimates.method}: "
            f"{self.estimates.topic_count} topics, {len(self.periods):,} periods, "
            f"{len(self.training_data.period_indices):,} documents)"
        )

    def _repr_html_(self) -> str:
        return render_html(self, self.topics().set_index("topic"))

    @cached_property
    def summary(self) -> Summary:
        heuristics = deserialize_heuristics(self.declaration.get("heuristics"))
        return Summary(self.training_data, self.estimates, heuristics.results)

    def _count_words(self, corpus: Corpus) -> Bag:
        return as_corpus(corpus).count_words_with_preprocessor(
            self.training_data.preprocessor, self.training_data.vocabulary
        )

    def _find_nearest_periods(self, corpus: Corpus) -> np.ndarray:
        """Return each document's period index, clipped to the fitted periods."""
        timeline = self.training_data.timeline
        timeline.validate_time_kind(corpus.times)
        return np.clip(timeline.compute_period_indices(corpus.times), 0, timeline.num_periods - 1)

    def _build_fold_in_model(self) -> FoldInModel:
        members = self.estimates.members
        concentration = np.mean(self.estimates.traces.get("document_strength", 1.0))
        prior_weights = members.prior_weights if members else self.summary.prior_weights
        if self.declaration["model"]["kind"] == "PLSA":
            prior_weights = np.ones_like(prior_weights)
        return FoldInModel(
            topic_words=members.topic_words if members else self.estimates.topic_words,
            knot_weights=self.estimates.knot_weights,
            pseudo_counts=concentration * prior_weights / prior_weights.sum(1, keepdims=True),
            config=self.summary.heuristics.fold_in,
        )

    def _fold_in(self, corpus: Corpus, counts: csr_array) -> pd.DataFrame:
        """Return the mixtures of `corpus`; a document with no `counts` gets its period's shares."""
        period_indices = self._find_nearest_periods(corpus)
        mixtures = self._build_fold_in_model().estimate_mixtures(counts, period_indices)
        if members := self.estimates.members:
            mixtures = mixtures @ members.membership
        is_empty = counts.sum(axis=1)[:, None] == 0
        mixtures = np.where(is_empty, self.summary.shares[period_indices], mixtures)
        return self._build_mixture_table(mixtures, corpus.index)

    def _build_word_table(self, words: np.ndarray) -> pd.DataFrame:
        topic_ids = pd.Index(self.estimates.topic_ids[: self.estimates.topic_count], name="topic")
        return pd.DataFrame(
            words[: len(topic_ids)], topic_ids, self.training_data.vocabulary, copy=True
        )

    def _build_mixture_table(self, mixtures: np.ndarray, labels: pd.Index) -> pd.DataFrame:
        mixtures = mixtures / mixtures.sum(1, np.float64, keepdims=True)
        return pd.DataFrame(
            mixtures, labels.copy(), pd.Index(self.estimates.topic_ids, name="topic")
        )
