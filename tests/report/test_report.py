"""Test the HTML report in headless Chromium."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import Error, sync_playwright

import dyntopics as dt
from tests.results.fit_factory import build_chain_means, build_sampled_fit
from tests.streaming.batches import simulate_batch
from tests.support import INJECTION_PAYLOAD, match_planted_topics


@pytest.fixture(scope="module")
def browser():
    executable_paths = filter(
        None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    )
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(executable_path=next(executable_paths, None))
        except Error as error:
            if "Executable doesn't exist" not in str(error):
                raise
            pytest.skip("Chromium is not installed.")
        yield chromium


@pytest.fixture
def open_report(browser, tmp_path):
    """Yield a function that writes and opens a report.

    Teardown fails on any page error, console message or request for another URL.
    """
    page = browser.new_page(offline=True)
    path = tmp_path / "report.html"
    unexpected_events = []
    page.on("pageerror", unexpected_events.append)
    page.on("console", unexpected_events.append)
    page.on(
        "request", lambda request: request.url == path.as_uri() or unexpected_events.append(request)
    )

    def write_and_open(result, **options):
        dt.write_report(result, path, **options)
        page.goto(path.as_uri())
        return page

    yield write_and_open
    page.close()
    assert not unexpected_events


def test_report_escapes_user_text(open_report, fit_with_metadata):
    words = fit_with_metadata.training_data.vocabulary + INJECTION_PAYLOAD
    fit = replace(
        fit_with_metadata, training_data=replace(fit_with_metadata.training_data, vocabulary=words)
    )
    page = open_report(fit.rename({0: INJECTION_PAYLOAD}), title=INJECTION_PAYLOAD, groups=["side"])
    for selector in ("h1", "h2 bdi", "dd", "blockquote", ".groups", ".periods"):
        assert INJECTION_PAYLOAD in page.locator(selector).first.text_content()
    assert page.locator("script, img").count() == 1
    assert page.evaluate("window.hit") is None


def test_search_and_hover_match_result_tables(open_report, fit_with_metadata):
    page = open_report(fit_with_metadata)
    topic = match_planted_topics(fit_with_metadata)[2]
    assert page.locator(".topic").count() == len(fit_with_metadata.topics())
    assert fit_with_metadata.diagnose().findings[0].text in page.locator("#trust").text_content()
    page.fill("#search", fit_with_metadata.top_words(1).set_index("topic")["word"][topic].upper())
    section = page.locator(".topic:visible")
    assert section.get_attribute("id") == f"topic-{topic}"
    assert "Birth in 2004 from 0." in section.text_content()
    first_change = page.locator("#changes a").first.get_attribute("href")
    assert first_change == f"#topic-{fit_with_metadata.events()['topic'][0]}"
    section.locator("svg").hover()
    period, hover_text = section.locator("output").text_content().split(": ")
    numbers = [float(part.strip("(%)")) / 100 for part in hover_text.split() if part != "to"]
    expected = fit_with_metadata.prevalence().set_index(["topic", "period"]).loc[topic, int(period)]
    np.testing.assert_allclose(numbers, expected[["share", "lower", "upper"]], atol=0.0011)


def test_report_lists_reliable_topics_first_and_links_others_to_themes(open_report):
    means = build_chain_means()
    fit = build_sampled_fit(means)
    topic = fit.topics().loc[lambda table: table["theme"].duplicated(), "topic"].item()
    means[1, :, topic] = 0
    fit = build_sampled_fit(means)
    theme = fit.topics()["theme"][topic]
    page = open_report(fit)
    for selector in ("#topics tbody tr", "#changes li", ".topic"):
        element = page.locator(selector).last
        assert "Not reliable" in element.text_content()
        assert element.locator(f"a[href='#theme-{theme}']").count() == 1
        assert "Not reliable" not in page.locator(selector).first.text_content()
    assert page.locator(f"#theme-{theme} a[href='#topic-{topic}']").count() == 1
    line = page.locator(f"#line-{topic}").get_attribute("points")
    heights = [-int(point.split(",")[1]) for point in line.split()]
    assert np.argmax(heights) // 4 == topic
    assert "NoteR-hat" in page.text_content("#trust")


def test_report_marks_no_topic_of_a_single_chain(open_report):
    page = open_report(build_sampled_fit(build_chain_means(1)))
    assert "reliable" not in page.text_content("main").lower()


def test_monitor_report_renders_from_empty_state_and_fits_mobile_viewport(open_report):
    monitor = dt.Monitor(dt.PLSA(3))
    assert "no topics yet" in open_report(monitor).text_content("header")
    for year in (2000, 2001, 2004):
        monitor.update(simulate_batch(year))
        page = open_report(monitor)
        assert page.locator("#topic-0 h4").last.text_content() == str(year)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_report_size_is_bounded_for_100_topics_and_1200_periods(open_report, tmp_path):
    counts = np.random.default_rng(0).poisson(0.1, (1200, 300))
    fit = dt.fit(dt.PLSA(100), dt.Corpus.from_counts(counts, np.arange(1200)), dt.MAP(2))
    assert open_report(fit).locator("*").count() < 15_000
    assert (tmp_path / "report.html").stat().st_size < 1.5e6  # a line and a band for each topic
