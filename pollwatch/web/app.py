"""The page's routes. Every one only reads."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import date
from typing import Annotated

from fastapi import Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.race.subscribers import Kind
from pollwatch.store.alerts import Origin
from pollwatch.store.db import Store
from pollwatch.stream.health import METRICS_TYPE, read_health, read_metrics
from pollwatch.web.api import api_routes
from pollwatch.web.assets import SERVED
from pollwatch.web.feed import atom_feed
from pollwatch.web.kept import Kept
from pollwatch.web.page import NotFound, Page
from pollwatch.web.places import PATHS, Place, Range
from pollwatch.web.render import render_problem, render_view, templates
from pollwatch.web.snapshot import Snapshot


def make_app(race: Race, store: Store, clock: Callable[[], float]) -> FastAPI:
    # FastAPI's own documentation pages load scripts from outside.
    app = FastAPI(title="pollwatch", docs_url=None, redoc_url=None, openapi_url="/api/openapi.json")
    app.include_router(api_routes(race, store, clock))
    app.add_exception_handler(RequestValidationError, _bad_request)
    app.add_exception_handler(PollwatchError, _unreadable)

    kept = Kept()

    def show(place: Annotated[Place, Depends(_place)]) -> Response:
        with store.read() as db:
            page, status = Page(Snapshot(race, store, db, int(clock()), kept), place), 200
            try:
                title, view = render_view(page)
            except NotFound as error:
                (title, view), status = render_problem(page, str(error)), 404
        html = templates.get_template("document.html").render(title=title, view=view, assets=SERVED)
        return HTMLResponse(html, status)

    for view, path in PATHS.items():
        app.add_api_route(path, show, name=view, methods=["GET", "HEAD"], include_in_schema=False)

    @app.get("/feed.xml")
    def feed(request: Request) -> Response:
        """The latest live alerts, as Atom."""
        with store.read() as db:
            xml = atom_feed(race, db, str(request.base_url), int(clock()))
        return Response(xml, media_type="application/atom+xml; charset=utf-8")

    @app.get("/healthz")
    def healthz() -> Response:
        """The monitor's health. The status is 503 when none is running."""
        with store.read() as db:
            health = read_health(db, race, int(clock()))
        return JSONResponse(asdict(health), 503 if health.status == "stopped" else 200)

    @app.get("/metrics")
    def metrics() -> Response:
        """Prometheus metrics."""
        with store.read() as db:
            return Response(read_metrics(db, race, int(clock())), media_type=METRICS_TYPE)

    return app


def _place(
    request: Request,
    origin: Origin = "live",
    name: str | None = None,
    kind: Kind | None = None,
    range: Range | None = None,
    start: date | None = None,
    end: date | None = None,
    page: Annotated[int | None, Query(ge=1)] = None,
) -> Place:
    view, id = request.scope["route"].name, request.path_params.get("id")
    return Place(
        view, id, None if origin == "live" else origin, name, kind, range, start, end, page
    )


def _bad_request(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    return _problem(request, f"{first['loc'][1]}: {first['msg']}. Correct the address.", 400)


def _unreadable(request: Request, error: Exception) -> Response:
    return _problem(request, str(error), 503)


def _problem(request: Request, message: str, status: int) -> Response:
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": message}, status)
    return PlainTextResponse(f"{message}\n", status)
