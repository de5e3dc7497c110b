"""How soon each view answers and draws, on races whose numbers are made up.

A view should answer in under 300 ms and draw in about a second, with a year of hourly data for
ten candidates. The server keeps its reads until the store is revised, so each view's first answer,
from a server that has kept nothing, is given too.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import httpx

from benchmarks.harness import (
    PEER_PYTHON,
    POLLWATCH,
    ROOT,
    Cost,
    heading,
    row,
    time_call,
    time_process,
)
from pollwatch.store.alerts import read_alerts
from pollwatch.store.polls import read_average, read_polls
from pollwatch.web.server import serving
from tests.web.browser import CHROMIUM, WIDE, launched
from tests.web.races import full_race

USUAL = 365, 10  # Days and candidates. Only at this size is every view drawn.
SIZES = {"A month, 2 candidates": (30, 2), "A year, 10 candidates": USUAL}
SIZES["Two years, 50 candidates"] = (730, 50)
PEER = "Plotly, one chart"
# The footer ends a view. A report's other views and its tables may still be loading.
PAINTED = """new Promise(function look(done) {
  requestAnimationFrame(() => (document.querySelector("footer") ? setTimeout(done) : look(done)));
})"""
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def views(race, store):
    with store.read() as db:
        alert = read_alerts(db, kind="trend-change")[-1]
    candidate = f"candidate?name={race.names[0]}"
    return {
        "overview": "?range=all",
        "candidate": f"{candidate}&range=all",
        "candidate, 30 days of hours": f"{candidate}&range=30d",
        "alert": f"alerts/{alert.id}",
        "track record": "record",
        "polls": "polls",
        "health": "health",
    }


def time_answers(race, store, paths):
    for view, path in paths.items():
        with (
            serving(race, store, port=0) as url,
            httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
        ):
            client.get("healthz")
            start = time.process_time()
            size = len(client.get(path).raise_for_status().content)
            first = time.process_time() - start
            cost = time_call(partial(client.get, path))
        cpu = f"{cost.cpu_seconds * 1000:.0f} ms of CPU, and {first * 1000:.0f} ms the first time"
        row(f"Answer: {view}", cost, note=f"{cpu}; {size / 1000:,.0f} kB")


def time_drawing(tab, address, loaded=False):
    """From the request until the view is painted, or the whole file is also `loaded`."""
    seconds = []
    for _ in range(3):
        tab.goto("about:blank")
        start = time.perf_counter()
        tab.goto(address, wait_until="load" if loaded else "commit")
        tab.evaluate(NEXT_FRAME if loaded else PAINTED)
        seconds.append(time.perf_counter() - start)
    return Cost(min(seconds))


def draw_all(tab, served, report, peer_page):
    beside = (PEER, time_drawing(tab, peer_page.as_uri(), loaded=True)) if peer_page else ()
    for view, address in served.items():
        cost = time_drawing(tab, address)
        row(f"Answer and draw: {view}", cost, *(beside if view == "overview" else ()))
    row("Draw the report's overview", time_drawing(tab, report.as_uri()), *beside)
    row("Load all of the report", time_drawing(tab, report.as_uri(), loaded=True))


def plotly_page(store):
    """The main chart alone, by Plotly, as a file that is ready to open."""
    if not PEER_PYTHON.exists():
        return None
    with store.read() as db:
        read_average(db).write_parquet(store.folder / "average.parquet")
        read_polls(db, used_only=True).write_parquet(store.folder / "polls.parquet")
    time_process(PEER_PYTHON, ROOT / "benchmarks" / "page_peers.py", store.folder)
    return store.folder / "plotly.html"


def measure(folder, days, candidates):
    race, store = full_race(folder, [f"Number{at}" for at in range(candidates)], days)
    report, paths = folder / "report.html", views(race, store)
    cost = time_process(*POLLWATCH, "-C", folder, "report")
    row("`pollwatch report`", cost, note=f"{report.stat().st_size / 1e6:.1f} MB")
    time_answers(race, store, paths)
    if CHROMIUM:
        peer_page = plotly_page(store)
        drawn = paths if (days, candidates) == USUAL else ("overview", "candidate")
        with serving(race, store, port=0) as url, launched() as browser:
            served = {view: url + paths[view] for view in drawn}
            draw_all(browser.new_page(viewport=WIDE), served, report, peer_page)


def main():
    for size, (days, candidates) in SIZES.items():
        heading(f"The page. {size}")
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), days, candidates)
    if not CHROMIUM:
        print("\nDrawing was not timed: there is no chromium on PATH.")


if __name__ == "__main__":
    main()
