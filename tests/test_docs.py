"""Tests of the documentation: examples (run with short chains), links and the API listing."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dyntopics as dt
from dyntopics import cli
from dyntopics.fitting.algorithms import gibbs
from dyntopics.fitting.schedule import Schedule
from dyntopics.streaming.warm_start import dhngg

pytestmark = pytest.mark.usefixtures("disabled_xla_optimizations")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE_PATTERN = re.compile(
    r"^```python\n(.*?)^```|^    dyntopics ([^\n]*)", re.MULTILINE | re.DOTALL
)
TOPIC_WORDS = [
    "health insurance doctors patients hospitals medicine",
    "taxes jobs wages prices growth budget",
    "army navy treaty allies peace weapons",
    "schools teachers students college reading science",
]
DATES_BY_FILE = {
    "speeches": [f"{year}-01-20" for year in range(2000, 2004)],
    "new": ["2004-01-20"],
    "archive": ["2023-12-05"],
    "january": ["2024-01-05"],
    "february": ["2024-02-05"],
    "today": ["2024-01-06"],
}


def write_example_tables():
    rng, words = np.random.default_rng(0), np.array([theme.split() for theme in TOPIC_WORDS])
    for name, dates in DATES_BY_FILE.items():
        table = pd.DataFrame({"date": np.repeat(dates, 30)})
        table["text"] = [" ".join(rng.choice(words[row % 4], 20)) for row in table.index]
        table["party"] = rng.choice(["Democratic", "Republican"], len(table))
        table.to_csv(f"{name}.csv", index=False)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE_PATTERN.search(page.read_text("utf-8"))],
    ids=lambda x: x.stem,
)
def test_documentation_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module, name in ((gibbs, "choose_batch_schedule"), (dhngg, "choose_schedule")):
        monkeypatch.setattr(module, name, lambda *_: Schedule(5, 10, 1, None))
    write_example_tables()
    namespace = {}
    for code, command in EXAMPLE_PATTERN.findall(page.read_text("utf-8")):
        exec(code, namespace)
        assert not command or cli.main(shlex.split(command)) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_relative_links_and_anchors_resolve(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]


def test_api_page_lists_exactly_the_public_names():
    assert set(re.findall(r"`dt\.(\w+)", (ROOT / "docs/api.md").read_text())) == set(dt.__all__)
