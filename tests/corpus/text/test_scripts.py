import pytest

from dyntopics._utils.errors import InputError
from tests.corpus.helpers import (
    read_texts,
)


def test_chinese_is_split_into_bigrams_and_thai_requires_segmenter():
    assert {"经济", "发展"} <= set(
        read_texts("中国经济发展的速度很快", "世界经济发展放缓").vocabulary
    )
    with pytest.raises(InputError, match="needs a segmenter"):
        read_texts("ประเทศไทยมีประชากรประมาณเจ็ดสิบล้านคน")
