"""Bibliographic exports with tagged fields: RIS, Web of Science plain text, and BibTeX."""

import logging
import re
from collections.abc import Callable
from itertools import product
from string import ascii_uppercase, digits

import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics.corpus.columns import find_column, normalize_name
from dyntopics.corpus.options import Column, ReadOptions
from dyntopics.corpus.readers.raw_table import RawTable
from dyntopics.corpus.text_libraries import bibtexparser, rispy

type Records = list[dict[str, str]]

SIGNATURE_LENGTH = 5000
FIELD_TAGS = {"".join(tag) for tag in product(ascii_uppercase, ascii_uppercase + digits)}
FIELD_ALIASES = {
    "title": ("TI", "T1", "title"),
    "abstract": ("AB", "N2", "abstract"),
    "year": ("PY", "Y1", "year", "DA", "date"),
}
"""The tags that can hold each standard field, in order of preference."""
PROSE_TAGS = {*FIELD_ALIASES["title"], *FIELD_ALIASES["abstract"], "SO", "T2"}


def _parse_tagged(text: str, parser: type) -> Records:
    records = rispy.loads(
        text + "\nER  - ",  # rispy discards a last record that is not terminated
        implementation=parser,
        mapping={tag: tag for tag in FIELD_TAGS},
        list_tags=FIELD_TAGS,
        delimiter_tags_mapping={},
        skip_unknown_tags=True,
    )
    for number, record in enumerate(records, 1):
        if not isinstance(record[parser.START_TAG], str):  # type: ignore[attr-defined]
            raise InputError(f"Record {number} does not end with an ER line.", "Add one.")

    def join_lines(tag: str, lines: str | list[str]) -> str:
        separator = " " if tag in PROSE_TAGS else "; "
        return lines if isinstance(lines, str) else separator.join(filter(None, lines))

    return [{tag: join_lines(tag, lines) for tag, lines in record.items()} for record in records]


def _parse_ris(text: str) -> Records:
    return _parse_tagged(re.sub(r"\n\s*\n", "\n", text), rispy.RisParser)


def _parse_web_of_science(text: str) -> Records:
    return _parse_tagged(text, rispy.WokParser)


def _parse_bibtex(text: str) -> Records:
    from pylatexenc.latex2text import LatexNodes2Text  # accelerator images lack it

    logging.getLogger("bibtexparser").setLevel(logging.ERROR)  # failures are raised below
    decoder, records = LatexNodes2Text(), []

    def decode_latex(value: object) -> str:
        value = re.sub(r'(?s)^"(.*)"$', r"\1", str(value))
        if not re.search(r"[\\{]", value):
            return value
        try:
            return decoder.latex_to_text(re.sub(r"(?<!\\)([%&])", r"\\\1", value))
        except LookupError:  # a macro lacks its arguments
            return value

    for block in bibtexparser.parse_string(text).blocks:
        entry = getattr(block, "ignore_error_block", block)  # a repeated key is harmless
        if entry is None:
            line_number = (block.start_line or 0) + 1
            raise InputError(f"The entry on line {line_number} is not BibTeX.", "Correct it.")
        if isinstance(entry, bibtexparser.model.Entry):
            fields = {field.key.lower(): decode_latex(field.value) for field in entry.fields}
            records.append({"key": entry.key, "entry_type": entry.entry_type} | fields)
    return records


PARSERS_BY_SIGNATURE: dict[str, Callable[[str], Records]] = {
    r"(?:[^\n,;\t|]*\n){0,10}TY  - ": _parse_ris,
    r"\s*(?:FN .*\nVR .*\s*)?PT [A-Z]\n": _parse_web_of_science,
    r"(?:[^\n,;\t|]*\n|%.*\n){0,30}\s*@[A-Za-z]+\s*\{": _parse_bibtex,
}
PARSERS_BY_SUFFIX = {".ris": _parse_ris, ".ciw": _parse_web_of_science, ".bib": _parse_bibtex}


def find_parser(text: str, suffix: str) -> Callable[[str], Records] | None:
    """Return the parser for the bibliographic format of `text`, if it has one."""
    start = text[:SIGNATURE_LENGTH]
    matches = (parse for pattern, parse in PARSERS_BY_SIGNATURE.items() if re.match(pattern, start))
    return next(matches, PARSERS_BY_SUFFIX.get(suffix))


def build_bibliography(records: Records, options: ReadOptions) -> RawTable:
    """Merge synonymous fields. By default the text is title and abstract, and the time the year."""
    fields_by_alias = {
        normalize_name(x): field_name for field_name, names in FIELD_ALIASES.items() for x in names
    }
    for record in records:
        for field_name, names in FIELD_ALIASES.items():
            value = next(filter(None, map(record.get, names)), "")
            for name in set(names) - {"DA", "date"}:
                record.pop(name, None)
            record[field_name] = (
                year[0] if field_name == "year" and (year := re.search(r"\d{4}", value)) else value
            )
    cells = pd.DataFrame(records, dtype=object)

    def resolve_column(column: Column) -> list[Column]:
        if (key := normalize_name(column)) == "date":
            return ["year"]
        if find_column(list(cells.columns), column) is not None:
            return [column]
        return ["title", "abstract"] if key == "text" else [fields_by_alias.get(key, column)]

    text_columns = tuple(name for column in options.text for name in resolve_column(column))
    return RawTable.from_dataframe(
        cells, options._replace(text=text_columns, time=resolve_column(options.time)[0])
    )
