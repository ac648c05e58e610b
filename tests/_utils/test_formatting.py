from itertools import count

from dyntopics._utils.formatting import format_truncated_list


def test_ellipsis_is_appended_only_above_limit():
    assert format_truncated_list([], limit=2) == ""
    assert format_truncated_list([1, 2], limit=2) == "1, 2"
    assert format_truncated_list(count(1), limit=2) == "1, 2, ..."
