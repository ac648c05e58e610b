import pytest

from tests.corpus.helpers import (
    TABLE,
    assert_file_matches_table,
    read_file,
)


def test_row_with_extra_field_is_retained_without_shifting_metadata(tmp_path):
    content = 'date,text,grant,press\n2018,"dam","one","Press"\n2019,"tram","one","two","Press"\n'
    assert read_file(tmp_path, content).metadata["press"].fillna("").tolist() == ["Press", ""]


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("last_text", ['fare"', "fare", 'a "fare" rise'])
def test_unclosed_quote_does_not_merge_rows(tmp_path, separator, last_text):
    content = f'date|text\n2018|"river\n2019|tram\n2020|{last_text}\n2021|dam\n'.replace(
        "|", separator
    )
    assert read_file(tmp_path, content).times.tolist() == [2018, 2019, 2020, 2021]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_csv_separator_and_encoding_are_detected(tmp_path, separator, encoding):
    TABLE.to_csv(tmp_path / "t.csv", sep=separator, encoding=encoding, index=False)
    assert_file_matches_table(tmp_path / "t.csv")


def test_csv_reader_ignores_title_empty_rows_and_header_case(tmp_path):
    body = TABLE.rename(columns={"date": " DATE"}).to_csv(index=False, lineterminator="\r\n")
    (tmp_path / "t.csv").write_bytes(f"Speeches, by date\r\n\r\n{body},\r\n\r\n".encode())
    assert_file_matches_table(tmp_path / "t.csv")
