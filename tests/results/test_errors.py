"""Test that invalid arguments of a fit's methods raise an `InputError` that names the parameter."""

import numpy as np
import pytest

import dyntopics as dt
from dyntopics._utils.errors import InputError
from tests.results.fit_factory import build_fit


@pytest.mark.parametrize(
    ("call", "parameter", "value"),
    [
        (lambda fit: fit.top_documents(topics=[0, 7]), "topics", 7),
        (lambda fit: fit.word_paths([0]), "topic", [0]),
        (lambda fit: fit.rename({7: "Health"}), "names", 7),
        (lambda fit: fit.rename({0: " "}), "names", {0: " "}),
        (lambda fit: fit.merge([1]), "topics", [1]),
        (lambda fit: fit.find_topics(3), "words", 3),
        (lambda fit: fit.find_topics("unseen"), "words", "unseen"),
        (lambda fit: fit.top_words(by="size"), "by", "size"),
        (lambda fit: fit.group_shares(3), "by", 3),
        (lambda fit: fit.group_shares(["a"]), "by", ["a"]),
        (lambda fit: fit.compare_groups(["a", "b"], "a", "a"), "second", "a"),
        (lambda fit: fit.compare_periods((0, 1), 1), "second", 1),
        (lambda fit: dt.compare({"a": fit}), "fits", "a"),
        (lambda fit: dt.compare({"a": 3}), "fits", {"a": 3}),
    ],
)
def test_error_has_parameter_and_value(call, parameter, value):
    with pytest.raises(InputError) as error:
        call(build_fit(np.eye(2), [0, 1]))
    assert (error.value.parameter, error.value.value) == (parameter, value)
