"""How soon each view answers and draws, on races whose numbers are made up.

A view should answer in under 300 ms and draw in about a second, with a year of hourly data for
ten candidates. The page caches nothing, so every answer is computed from the store.
"""

import tempfile
from functools import partial
from pathlib import Path

import httpx

from benchmarks.harness import PEER_PYTHON, POLLWATCH, ROOT, heading, row, time_call, time_process
from pollwatch.store.alerts import read_alerts
from pollwatch.store.polls import read_average, read_polls
from pollwatch.web.server import serving
from tests.web.browser import CHROMIUM, WIDE, launched
from tests.web.races import full_race

SIZES = {"A month, 2 candidates": (30, 2), "A year, 10 candidates": (365, 10)}
SIZES["Two years, 50 candidates"] = (730, 50)
PEER = "Plotly, one chart"
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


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


def time_answers(url, paths):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        for view, path in paths.items():
            cost = time_call(partial(client.get, path), repeats=5)
            size = len(client.get(path).raise_for_status().content)
            note = f"{cost.cpu_seconds * 1000:.0f} ms of CPU; {size / 1000:,.0f} kB"
            row(f"Answer: {view}", cost, note=note)


def time_drawing(addresses, peer_page):
    """From the request until the browser has painted."""
    with launched() as browser:
        tab = browser.new_page(viewport=WIDE)

        def draw(address):
            tab.goto(address)
            tab.evaluate(PAINTED)

        peer = time_call(partial(draw, peer_page.as_uri()), repeats=2) if peer_page else None
        for view, address in addresses.items():
            beside = (PEER, peer) if "overview" in view else ()
            row(f"Answer and draw: {view}", time_call(partial(draw, address), repeats=2), *beside)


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
    with serving(race, store, port=0) as url:
        time_answers(url, paths)
        if CHROMIUM:
            served = {view: url + path for view, path in paths.items()}
            time_drawing(served | {"the report's overview": report.as_uri()}, plotly_page(store))


def main():
    for size, (days, candidates) in SIZES.items():
        heading(f"The page. {size}")
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), days, candidates)
    if not CHROMIUM:
        print("\nDrawing was not timed: there is no chromium on PATH.")


if __name__ == "__main__":
    main()
