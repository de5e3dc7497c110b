"""Who may read the page, and the headers that keep a browser from doing more with it."""

import base64
import ipaddress
import os
import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pollwatch.errors import PollwatchError
from pollwatch.web.assets import SERVED

TOKEN_VARIABLE = "POLLWATCH_TOKEN"
_TOKEN = re.compile(r"[!-~]{16,}")
_HOST_HEADER = re.compile(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+))(?::[0-9]*)?", re.ASCII)
_HEADERS = {
    "Content-Security-Policy": SERVED.policy,
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def read_token(host: str) -> str | None:
    """The token from the environment. Only a server on this machine's own address may have none."""
    token = os.environ.get(TOKEN_VARIABLE)
    if token and not _TOKEN.fullmatch(token):
        raise PollwatchError(
            f"{TOKEN_VARIABLE} is too short, or holds a space or a non-ASCII character. "
            "Use at least 16 random letters and digits."
        )
    if not token and not _is_loopback(host):
        raise PollwatchError(
            f"--host {host} would show the page to other machines, which requires a token. "
            f"Set {TOKEN_VARIABLE} to at least 16 random letters and digits, or leave --host out."
        )
    return token or None


class Guard:
    """Admits requests that carry the token or, where there is none, that name this machine."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._refusal(Headers(scope=scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> Response | None:
        if self._token:
            if secrets.compare_digest(_offered(headers), self._token.encode()):
                return None
            return PlainTextResponse(
                "Sign in with any user name, and the token as the password.\n",
                401,
                {"WWW-Authenticate": 'Basic realm="pollwatch"'},
            )
        # A web site can point its own name at 127.0.0.1, but it cannot change this header.
        host = _HOST_HEADER.fullmatch(headers.get("host", ""))
        if host and _is_loopback(host[1] or host[2]):
            return None
        return PlainTextResponse(
            f"This page answers to localhost only. To use another name, set {TOKEN_VARIABLE}.\n",
            400,
        )


def _offered(headers: Headers) -> bytes:
    """A bearer token, or the password of basic authentication."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.encode()
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
