"""Requests to the X API v2: its token, its two kinds of 429, and what each request costs."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from threading import Event
from typing import Any

import httpx
import msgspec

from pollwatch.errors import PollwatchError
from pollwatch.race.sources import XSettings
from pollwatch.store.collection import MICRODOLLARS, add_spent, read_spent
from pollwatch.store.db import Store
from pollwatch.stream.sources.base import Clock, Refused, pause
from pollwatch.times import MINUTE

log = logging.getLogger(__name__)

Page = dict[str, Any]

_FEWEST_POSTS, _MOST_POSTS = 10, 100
_RATE_WINDOW = 15 * MINUTE
_MOST_WAITS = 4


class Api:
    """Sets the most that a request can cost aside before it is sent, so no crash can overspend."""

    def __init__(self, settings: XSettings, store: Store, clock: Clock) -> None:
        self._settings, self._store, self._clock = settings, store, clock
        token = os.environ.get(settings.token_env, "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise PollwatchError(
                f"Source {settings.name} needs X's bearer token, with nothing around it, in the "
                f"environment variable {settings.token_env}. Set it."
            )
        self._client = httpx.Client(
            base_url=settings.url, headers={"Authorization": f"Bearer {token}"}, timeout=30
        )

    def search(self, parameters: dict[str, str], stop: Event) -> Page:
        """One page of recent posts, as large as the cap allows."""
        price = _micro(self._settings.post_price)
        most = self._reserve(price, _FEWEST_POSTS, _MOST_POSTS)
        parameters = parameters | {"max_results": str(most)}

        def cost(page: Page) -> int:
            return price * len(page.get("data") or ())

        return self._get("search/recent", parameters, price * most, cost, stop)

    def counts(self, recent: bool, parameters: dict[str, str], stop: Event) -> Page:
        settings = self._settings
        price = _micro(settings.recent_counts_price if recent else settings.all_counts_price)
        self._reserve(price, 1, 1)
        path = "counts/recent" if recent else "counts/all"
        return self._get(path, parameters, price, lambda _page: price, stop)

    def _reserve(self, price: int, fewest: int, most: int) -> int:
        cap = self._settings.spending_cap
        with self._store.write() as db:
            spent = read_spent(db)
            units = min(most, (_micro(cap) - spent) // price)
            if units < fewest:
                raise Refused(
                    f"${spent / MICRODOLLARS:,.2f} of the spending cap of ${cap:,.2f} is spent, "
                    "and the next request could pass it. Raise spending_cap in race.toml to go on."
                )
            add_spent(db, units * price)
        return units

    def _get(
        self,
        path: str,
        parameters: dict[str, str],
        reserved: int,
        cost: Callable[[Page], int],
        stop: Event,
    ) -> Page:
        billed = 0
        try:
            for _ in range(_MOST_WAITS):
                billed = reserved  # An answer that is lost on the way may still be billed.
                response = self._client.get(f"/2/tweets/{path}", params=parameters)
                if response.status_code == httpx.codes.OK:
                    page = _page(response)
                    billed = cost(page)
                    return page
                billed = 0
                pause(stop, self._wait_or_fail(response))
            raise PollwatchError("X keeps answering that its rate limit is reached.")
        except httpx.HTTPError as error:
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                billed = 0
            raise PollwatchError(f"X did not answer ({type(error).__name__}).") from None
        finally:
            with self._store.write() as db:
                add_spent(db, billed - reserved)

    def _wait_or_fail(self, response: httpx.Response) -> float:
        """The seconds until a rate limit lifts. Every other refusal is an error."""
        status, body = response.status_code, _body(response)
        if status == httpx.codes.UNAUTHORIZED:
            raise Refused(f"X refused the token (401). Check {self._settings.token_env}.")
        if str(body.get("type")).endswith("usage-capped") or status == httpx.codes.PAYMENT_REQUIRED:
            raise Refused("X says that the account's usage cap is reached. Raise it at X, or wait.")
        if status != httpx.codes.TOO_MANY_REQUESTS:
            raise PollwatchError(f"X answered with HTTP {status}: {describe(body)}.")
        reset = response.headers.get("x-rate-limit-reset", "")
        wait = int(reset) - self._clock() if reset.isdecimal() else MINUTE
        wait = min(max(wait, 0), _RATE_WINDOW) + 1
        log.info("Source %s waits %d s for X's rate limit.", self._settings.name, wait)
        return wait


def describe(body: Page) -> str:
    """X's own words for what went wrong, on one line."""
    errors = body.get("errors")
    problem = errors[0] if isinstance(errors, list) and errors else body
    words = isinstance(problem, dict) and (
        problem.get("detail") or problem.get("message") or problem.get("title")
    )
    return " ".join(str(words or "no reason given").split())[:200].rstrip(".")


def _page(response: httpx.Response) -> Page:
    page = _body(response)
    if not page or not isinstance(page.get("data") or [], list):
        raise PollwatchError("X answered with something that is not a page of results.")
    return page


def _body(response: httpx.Response) -> Page:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(response.content, type=dict)
    return {}


def _micro(dollars: float) -> int:
    return max(round(dollars * MICRODOLLARS), 1)
