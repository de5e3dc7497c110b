"""The page as one file: every view that a link leads to, with the styles, scripts and tables."""

import base64
import gzip
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from markupsafe import Markup

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.store.db import Store
from pollwatch.store.exports import EXPORTS, to_csv
from pollwatch.web.assets import OFFLINE
from pollwatch.web.page import Page
from pollwatch.web.places import Place
from pollwatch.web.render import render_view, templates
from pollwatch.web.snapshot import Snapshot
from pollwatch.web.whole_snapshot import WholeSnapshot


def write_report(race: Race, store: Store, path: Path) -> None:
    """Write the report from one snapshot, so that its views agree while `run` is running."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise PollwatchError(f"{path}: a report is a web page. Name the file .html.")
    # Polars and gzip release the GIL, so the downloads are packed while the views are drawn.
    with store.read() as db, ThreadPoolExecutor(1) as packer:
        data = WholeSnapshot(race, store, db, int(time.time()))
        files = packer.map(lambda table: _packed(to_csv(table)), data.tables.values())
        views = _every_view(data)
        _, title, view = next(views)
        others = [(address, name, _packed(html)) for address, name, html in views]
        tables = dict(zip(EXPORTS, files, strict=True))
    html = templates.get_template("report.html").render(
        title=title, view=view, others=others, tables=tables, assets=OFFLINE
    )
    path.write_bytes(html.encode())


def _packed(text: str) -> Markup:
    return Markup(base64.b64encode(gzip.compress(text.encode(), compresslevel=3, mtime=0)).decode())


def _every_view(data: Snapshot) -> Iterator[tuple[str, str, Markup]]:
    """Each view's address, title and HTML, found by following links from the overview."""
    waiting = deque([Place("overview")])
    seen = set(waiting)
    while waiting:
        page = Page(data, waiting.popleft(), offline=True)
        yield page.place.address, *render_view(page)
        waiting += [place for place in dict.fromkeys(page.linked) if place not in seen]
        seen.update(page.linked)
