"""The page in headless Chromium."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from pollwatch.race import load_race
from pollwatch.store.alerts import Alert, add_alerts
from pollwatch.store.db import Store
from pollwatch.store.polls import read_average
from pollwatch.web.report import write_report
from pollwatch.web.server import serving
from tests.web.browser import NARROW, watched_tab
from tests.web.races import END, HOSTILE, empty_race

expect.set_options(timeout=30_000)

VIEWS = ("Alerts", "Track record", "Polls", "Health", "Overview")
FITS = "document.documentElement.scrollWidth <= document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "demo"
    command = [sys.executable, "-m", "pollwatch", "demo", folder, "--no-serve", "--days", "200"]
    subprocess.run(command, check=True)
    return load_race(folder), Store(folder)


@pytest.fixture
def opened(browser, tmp_path):
    """Open a race's page or report. No console error and no outside request may follow."""

    @contextmanager
    def open_race(race, form="served", **options):
        with serving(*race, port=0) as url:
            if form == "report":
                write_report(*race, tmp_path / "report.html")
                url = (tmp_path / "report.html").as_uri()
            with watched_tab(browser, url, offline=form == "report", **options) as (tab, faults):
                tab.goto(url)
                yield tab
                assert faults == []

    return open_race


def open_every_view(tab):
    """Yields with each view on show."""
    for view in VIEWS:
        link = tab.get_by_role("navigation", name="Views").get_by_text(view)
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        yield view
    tab.locator(".standings .who").first.click()
    expect(tab.get_by_role("heading", name="Forecast history")).to_be_visible()
    yield "Candidate"


@pytest.mark.parametrize("form", ["served", "report"])
def test_every_view_of_the_demo_opens_and_says_that_it_is_simulated(opened, demo, form):
    with opened(demo, form) as tab:
        for _ in open_every_view(tab):
            expect(tab.locator(".notice.simulated")).to_be_visible()
        expect(tab.locator(".multiples .chart")).to_have_count(10)


@pytest.mark.parametrize("form", ["served", "report"])
def test_one_click_leads_from_the_overview_to_an_alerts_evidence(opened, demo, form):
    with opened(demo, form) as tab:
        tab.get_by_role("group", name="Trend change").get_by_role("link").last.click()
        for heading in "Why it fired", "The shapes that it recognised", "How it turned out":
            expect(tab.get_by_role("heading", name=heading)).to_be_visible()
        shapelet = tab.locator(".match [data-name=Shapelet] .stroke").first
        expect(shapelet).to_have_attribute("d", re.compile(r"^M\d+ \d+l\d"))
        expect(tab.locator("blockquote").first).to_contain_text(tab.inner_text(".about .who"))
        tab.go_back()
        expect(tab.get_by_role("heading", name="Poll average")).to_be_visible()


@pytest.mark.parametrize("form", ["served", "report"])
def test_every_view_of_an_empty_race_opens_and_says_what_to_do(opened, tmp_path, form):
    with opened(empty_race(tmp_path / "race"), form) as tab:
        for _ in open_every_view(tab):
            expect(tab.locator("main code").first).to_contain_text("pollwatch")


@pytest.mark.parametrize("form", ["served", "report"])
def test_hostile_text_stays_text_and_fits_a_phone(opened, hostile_race, form):
    with opened(hostile_race, form, viewport=NARROW) as tab:
        for view in open_every_view(tab):
            assert tab.evaluate(FITS), view
        tab.locator(".chart").first.press("End")
        tab.locator(".pin:not(.hollow)").first.hover()
        expect(tab.locator("#readout")).to_contain_text(HOSTILE)
        tab.locator(".alerts li > a").first.click()
        expect(tab.locator("blockquote")).to_contain_text(HOSTILE)
        assert tab.evaluate(FITS)
        assert tab.locator("img").count() == 0


def test_a_chart_reads_out_its_values_to_the_keyboard_and_the_pointer(opened, race):
    with race[1].read() as db:
        before_last = read_average(db).filter(candidate="Amber").row(-2, named=True)
    with opened(race) as tab:
        chart, readout = tab.locator(".chart").first, tab.locator("#readout")
        chart.press("End")
        chart.press("ArrowLeft")
        expect(readout).to_contain_text(f"{before_last['date'].day} Jul 2019")
        expect(readout).to_contain_text(f"{before_last['estimate']:.1f}%")
        chart.press("Escape")
        expect(readout).to_be_hidden()
        chart.locator(".plot").hover(position={"x": 1, "y": 180})
        expect(readout).to_contain_text("22 Jun 2019")


def test_tabbing_to_a_candidate_dims_the_others_lines_and_alerts(opened, race):
    with opened(race) as tab:
        tab.locator(".standings tr[data-name=Birch] a").focus()
        expect(tab.locator(".pin[data-name=Amber]").first).to_have_css("opacity", "0.15")
        expect(tab.locator(".line[data-name=Amber]").first).to_have_css("opacity", "0.15")
        expect(tab.locator(".line[data-name=Birch]").first).to_have_css("opacity", "1")


def test_the_range_control_takes_a_preset_or_dates(opened, race):
    with opened(race) as tab:
        tab.get_by_role("link", name="7 days", exact=True).press("Enter")
        expect(tab.locator("#dates summary")).to_contain_text("26 Jul 2019 to")
        tab.click("#dates summary")
        tab.get_by_label("From", exact=True).fill("2019-07-04")
        tab.get_by_label("To", exact=True).fill("2019-07-14")
        tab.get_by_role("button", name="Show").click()
        expect(tab.locator("#dates summary")).to_have_text("4 Jul 2019 to 14 Jul 2019")


@pytest.mark.parametrize("form", ["served", "report"])
def test_a_download_is_the_export(opened, race, cli, form):
    with opened(race, form) as tab, tab.expect_download() as download:
        tab.get_by_role("link", name="average", exact=True).click()
        saved = download.value.path().read_text(encoding="utf-8")
    assert saved == cli("-C", race[0].folder, "export", "average").out


def test_a_report_opens_at_the_view_that_its_address_names(opened, race):
    with opened(race, "report") as tab:
        address = f"{tab.url}#/candidate?name=Birch"
        tab.goto("about:blank")
        tab.goto(address)
        expect(tab.locator("h1")).to_have_text("Birch")


def test_the_page_refreshes_itself_keeps_the_focus_and_notices_a_lost_server(browser, tmp_path):
    race, store = empty_race(tmp_path)
    with browser.new_context() as context:
        tab = context.new_page()
        tab.clock.install()
        with serving(race, store, port=0) as url:
            tab.goto(f"{url}alerts")
            tab.get_by_role("link", name="Health").focus()
            with store.write() as db:
                add_alerts(db, [Alert("a", END, "outage", "", "down", "A source is down.")])
            tab.clock.fast_forward(31_000)
            expect(tab.get_by_text("A source is down.")).to_be_visible()
            expect(tab.get_by_role("link", name="Health")).to_be_focused()
        context.set_offline(True)
        tab.clock.fast_forward(31_000)
        expect(tab.get_by_text("The server has stopped answering")).to_be_visible()
