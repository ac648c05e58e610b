import pytest

from dyntopics._utils.errors import InputError
from tests.corpus.helpers import (
    count_words,
    read_texts,
)


def test_stop_words_can_be_replaced_or_disabled():
    assert count_words("the Cat sat", stop_words=["CAT"]) == {"the": 1, "sat": 1}
    assert len(count_words("the cat sat", stop_words=None)) == 3
    with pytest.raises(InputError, match="not a language with stop words"):
        count_words("cat", stop_words="klingon")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("el estado de la nación y los pueblos que se unen en una", "estado nación pueblos unen"),
        ("der Staat und die Welt ist nicht mit dem Volk", "staat volk welt"),
        ("le monde et la paix dans les pays qui sont", "monde paix pays"),
        ("the state of the world and research", "research state world"),
    ],
)
def test_stop_words_match_detected_language_and_exclude_nouns(text, expected):
    assert list(read_texts(text).vocabulary) == expected.split()


def test_arabic_stop_words_are_removed_with_or_without_hamza():
    text = "قمح في سوق بعد أن إن إلى الى أو من على التي هذه"
    assert list(read_texts(text).vocabulary) == ["سوق", "قمح"]


def test_second_language_stop_words_are_removed_except_homographs():
    english = ["the war of the river and the dam is over"] * 14
    german = ["der Krieg war nicht mit dem Fluss und die Welt ist von einer Stadt"] * 6
    expected = "dam fluss krieg river stadt war welt"
    assert list(read_texts(*english, *german).vocabulary) == expected.split()
