"""Views as HTML. Jinja escapes every value, so users' text stays text."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket, FileSystemBytecodeCache
from markupsafe import Markup

from pollwatch.store.exports import EXPORTS
from pollwatch.times import DAY, iso
from pollwatch.web import formats, words
from pollwatch.web.charts import looks, paths
from pollwatch.web.charts.layout import Layout
from pollwatch.web.page import Page
from pollwatch.web.places import RANGES
from pollwatch.web.views import alerts, candidate, health, overview, polls, record

_VIEWS: dict[str, Callable[[Page], dict[str, Any]]] = {
    "overview": overview.overview,
    "candidate": candidate.candidate,
    "alerts": alerts.alerts,
    "alert": alerts.alert,
    "record": record.record,
    "polls": polls.polls,
    "health": health.health,
}


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling takes longer than a small report. It is skipped where the result can be saved."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


templates = Environment(
    loader=PackageLoader("pollwatch.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
with suppress(OSError, RuntimeError):  # There is no private temporary folder.
    templates.bytecode_cache = _CompiledTemplates(pattern="pollwatch-%s.cache")
templates.filters |= {name: getattr(formats, name) for name in formats.FILTERS} | {"iso": iso}
templates.globals |= {
    "layout": Layout,
    "looks": looks,
    "words": words,
    "has_moved": overview.has_moved,
    "DAY": DAY,
    "EXPORTS": EXPORTS,
    "RANGES": RANGES,
    "SIZE": paths.SIZE,
}


def render_view(page: Page) -> tuple[str, Markup]:
    """A view's title, and its HTML from the masthead to the footer."""
    return _framed(page, page.place.view, _VIEWS[page.place.view](page))


def render_problem(page: Page, message: str) -> tuple[str, Markup]:
    return _framed(page, "problem", {"title": "Nothing here", "message": message})


def _framed(page: Page, template: str, values: dict[str, Any]) -> tuple[str, Markup]:
    race = page.data.race
    html = templates.get_template(f"{template}.html").render(
        values, page=page, data=page.data, race=race
    )
    return f"{values['title']} · {words.race_title(race)}", Markup(html)
