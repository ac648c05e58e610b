"""Tests of case construction and scoring in the change-detection benchmark on real text."""

import pandas as pd
import polars as pl
import pytest

from experiments.changes import cases, scores

SUBJECTS = [f"subject{letter}" for letter in "abcdefghij"]


@pytest.mark.parametrize(("offset", "expected_f1"), [(0, 1), (1, 1), (-2, 0)])
def test_score_events_matches_only_events_near_true_change(offset, expected_f1):
    table = pl.DataFrame({"text": SUBJECTS * 400})
    case = cases.build_spliced_case(table, {"subjects": SUBJECTS}, seed=0, shuffled=False)
    mixtures = pd.get_dummies(case.table["text"].map(SUBJECTS.index), dtype=float)
    rows = []
    for change in case.changes:
        counts = case.table["period"][change.is_subject].value_counts()
        count_before, count_after = (counts.get(change.period + step, 0) + 1 for step in (-1, 0))
        assert (count_after / count_before) ** change.sign > 1.5
        kind = "rise" if change.sign > 0 else "fall"
        rows.append((mixtures[change.is_subject].sum().idxmax(), kind, change.period + offset))
    events = pd.DataFrame(rows, columns=["topic", "kind", "period"])
    assert len(events) == 12
    assert scores.score_events(case, events, mixtures)["F1"] == expected_f1
