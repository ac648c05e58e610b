import openpyxl
import pytest
import xlsxwriter

import dyntopics as dt
from dyntopics._utils.errors import InputError
from tests.corpus.helpers import (
    assert_expected_corpus,
    write_workbook,
)


@pytest.mark.parametrize(
    ("result", "message"),
    [("#REF!", "an error value .row 3"), (0, "a formula without a result .row 3: '=C3'")],
)
def test_cell_without_value_is_reported_by_row(tmp_path, result, message):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate([["date", "text"], [1, "dam"], [2]]):
            sheet.write_row(row, 0, cells)
        sheet.write_formula(2, 1, "=C3", None, result)
    with pytest.raises(InputError, match=message):
        dt.Corpus.from_table(tmp_path / "a.xlsx")


def test_last_row_of_uncached_formulas_is_reported(tmp_path):
    workbook = openpyxl.Workbook()
    for cells in (["date", "text"], [1, "dam"], ["=A2", "=B2"]):
        workbook.active.append(cells)
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"without a result .row 3"):
        dt.Corpus.from_table(tmp_path / "a.xlsx")


def test_multiple_matching_sheets_require_sheet_argument(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", "One", "Two")
    with pytest.raises(InputError, match="Pass sheet to select one"):
        dt.Corpus.from_table(path)
    assert_expected_corpus(dt.Corpus.from_table(path, period="year", sheet="Two"))


def test_corrupt_sheet_data_is_input_error(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", "Data")
    content = path.read_bytes()
    start = content.index(b"sheet2.xml") + len(b"sheet2.xml")
    path.write_bytes(content[:start] + b"\xff" * 8 + content[start + 8 :])
    with pytest.raises(InputError, match=r"t\.xlsx cannot be read"):
        dt.Corpus.from_table(path)
