"""Subscribers: chat, mail and push through Apprise, and signed JSON webhooks."""

import hmac
import json
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.race.subscribers import Subscriber
from pollwatch.store.alerts import Alert, public_fields
from pollwatch.stream.sinks.delivery import Sink
from pollwatch.times import iso

_TIMEOUT = 20
# Chat services read "@everyone", "<!channel>" and "[text](link)" as commands even in plain text.
_DEFUSED = str.maketrans({"@": "@\u200b", "<": "‹", ">": "›", "]": "]\u200b", "&": "&\u200b"})


@dataclass(frozen=True)
class _SubscriberSink:
    subscriber: Subscriber
    send: Callable[[Alert], None]

    @property
    def name(self) -> str:
        return self.subscriber.name

    def wants(self, alert: Alert, news: bool) -> bool:
        """A filter passes the alerts that it cannot apply to: an outage has no candidate."""
        wanted = self.subscriber
        return (
            news
            and (not wanted.kinds or alert.kind in wanted.kinds)
            and (not wanted.candidates or alert.candidate in ("", *wanted.candidates))
            and (alert.probability is None or alert.probability >= wanted.min_probability)
        )


def subscriber_sinks(race: Race) -> list[Sink]:
    """A sink for each subscriber. A missing or unusable address is an error at once."""
    return [
        _SubscriberSink(each, (_apprise_sender if each.url_env else _webhook_sender)(race, each))
        for each in race.subscribers
    ]


def _secret(subscriber: Subscriber, variable: str | None) -> str:
    if value := os.environ.get(variable or "", "").strip():
        return value
    raise PollwatchError(
        f'Subscriber "{subscriber.name}": the environment variable {variable} is not set. '
        "Set it, or remove the subscriber from race.toml."
    )


def _apprise_sender(race: Race, subscriber: Subscriber) -> Callable[[Alert], None]:
    from apprise import Apprise

    logging.getLogger("apprise").propagate = False  # Its messages can quote the URL.
    target = Apprise()
    if not target.add(_secret(subscriber, subscriber.url_env)) or len(target) != 1:
        raise PollwatchError(
            f'Subscriber "{subscriber.name}": {subscriber.url_env} does not hold one URL that '
            "Apprise knows. Correct it, and give each further URL its own subscriber."
        )

    def send(alert: Alert) -> None:
        title, body = (part.translate(_DEFUSED) for part in _message(race, alert))
        if not target.notify(body, title, body_format="text", timeout=_TIMEOUT):
            raise PollwatchError("the service refused the message or could not be reached")

    return send


def _message(race: Race, alert: Alert) -> tuple[str, str]:
    subject = f"{alert.candidate}: " if alert.candidate else ""
    simulated = "Simulated race. " if race.simulated else ""
    return (
        f"{subject}{alert.kind.replace('-', ' ')} ({race.name})",
        f"{simulated}{alert.summary}\n{iso(alert.time)}, alert {alert.id}",
    )


def _webhook_sender(race: Race, subscriber: Subscriber) -> Callable[[Alert], None]:
    url = _secret(subscriber, subscriber.webhook_env)
    if not _is_web_address(url):
        raise PollwatchError(
            f'Subscriber "{subscriber.name}": {subscriber.webhook_env} must be an address that '
            "starts with https:// or http://. For an Apprise URL, use url_env."
        )
    return partial(_post, race, url, _secret(subscriber, subscriber.secret_env))


def _is_web_address(url: str) -> bool:
    import httpx

    try:
        parts = httpx.URL(url)
        return parts.scheme in ("http", "https") and bool(parts.raw_host.decode().encode("idna"))
    except (httpx.InvalidURL, UnicodeError):
        return False


def _post(race: Race, url: str, secret: str, alert: Alert) -> None:
    import httpx

    fields = public_fields(alert) | {"race": race.name, "simulated": race.simulated}
    body, sent = json.dumps(fields).encode(), str(int(time.time()))
    signature = hmac.new(secret.encode(), f"{sent}.".encode() + body, "sha256").hexdigest()
    headers = {
        "Content-Type": "application/json",
        "Pollwatch-Id": alert.id,
        "Pollwatch-Timestamp": sent,
        "Pollwatch-Signature": f"sha256={signature}",
    }
    try:
        with httpx.stream("POST", url, content=body, headers=headers, timeout=_TIMEOUT) as response:
            if not response.is_success:
                raise PollwatchError(f"the webhook answered {response.status_code}")
    except httpx.HTTPError as error:
        raise PollwatchError(f"the webhook could not be reached: {type(error).__name__}") from None
