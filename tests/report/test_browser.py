import shutil

import pytest
from report.made_up import HOSTILE

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    program = next(found, None)
    if program is None:
        pytest.skip("neither Chromium nor Chrome is on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def reports(bridged_and_explained, hostile, tmp_path_factory):
    cases = {"bridged": bridged_and_explained, "hostile": hostile}
    return {n: case.report(tmp_path_factory.mktemp(n), draw=True) for n, case in cases.items()}


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")


@pytest.mark.parametrize("name", ["bridged", "hostile"])
def test_the_report_is_self_contained_and_fits_any_screen(page, reports, name):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.goto(reports[name].as_uri())
    unfold(page)
    for width in (1280, 375, 320):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [url for url in requests if not url.startswith("data:")] == [reports[name].as_uri()]
    assert complaints == []
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 6
    assert all(widths)
    assert page.evaluate("getComputedStyle(document.querySelector('.cards')).display") == "grid"
    links = page.evaluate("[...document.links].map(a => !!document.querySelector(a.hash))")
    assert all(links)


def test_odd_names_stay_text(page, reports):
    page.goto(reports["hostile"].as_uri())
    assert page.locator("script, r").count() == 0
    assert page.locator("h1").inner_text().startswith(HOSTILE[0])
    assert page.locator("article h2").first.inner_text() == "../<b>$x$"
    assert HOSTILE[0] in page.locator("blockquote").first.inner_text()


def test_print_shows_the_folded_tables_within_the_page(page, reports):
    page.goto(reports["bridged"].as_uri())
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 672, "height": 1000})  # A4 less its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 672
    shown = page.evaluate(
        "[...document.querySelectorAll('details table')].map(t => t.checkVisibility())"
    )
    assert shown
    assert all(shown)
