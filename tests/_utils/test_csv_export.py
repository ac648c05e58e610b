import csv

import pandas as pd

from dyntopics._utils.csv_export import serialize_csv


def test_csv_export_escapes_formulas_and_preserves_numbers():
    texts = ["=CMD()", " +1+1", "-2.5", "a=b", None]
    rows = pd.DataFrame({"@seed": texts, "id": [-1, 1234567891.0, 1 / 3, 0, 19999.99]})
    lines = ["'@seed,id", "'=CMD(),-1", "' +1+1,1234567891", "-2.5,0.333333", "a=b,0", ",19999.99"]
    assert serialize_csv(rows).decode().splitlines() == lines


def test_csv_export_adds_bom_for_non_ascii_text():
    assert serialize_csv(pd.DataFrame({"word": ["año"]})) == "\ufeffword\naño\n".encode()


def test_csv_export_escapes_formulas_after_other_separators():
    rows = pd.DataFrame({"id": 1, "text": ["x;=1+1", 'x\t"=1', "x\n@SUM(1)", "a; b"]})
    for separator in ";\t":
        lines = csv.reader(serialize_csv(rows).decode().splitlines(), delimiter=separator)
        assert not [cell for cells in lines for cell in cells if cell.lstrip('"')[:1] in set("=@")]
