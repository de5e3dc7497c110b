"""Fetching a poll feed, within limits of size and time."""

import time
from urllib.parse import urlsplit

from pollwatch.errors import PollwatchError
from pollwatch.inputs.streams import MIB

MAX_BYTES = 64 * MIB
MAX_SECONDS = 60
SILENT_SECONDS = 20


def shown(url: str) -> str:
    """An address without its password and query, which may be secrets."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "the poll address"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def download(url: str) -> bytes:
    import httpx

    try:
        return _fetch(url)
    except httpx.TimeoutException:
        cause = f"the server was silent for {SILENT_SECONDS} seconds"
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        cause = f"it could not be fetched ({str(error).replace(url, shown(url))})"
    raise _failure(url, cause)


def _fetch(url: str) -> bytes:
    import httpx

    deadline = time.monotonic() + MAX_SECONDS
    too_large = f"it is over the limit of {MAX_BYTES // MIB} MiB"
    # Raw bytes, so that a packed body is unpacked within the file reader's limits.
    headers = {"User-Agent": "pollwatch", "Accept-Encoding": "gzip"}
    with (
        httpx.Client(follow_redirects=True, max_redirects=5, timeout=SILENT_SECONDS) as client,
        client.stream("GET", url, headers=headers) as response,
    ):
        if response.status_code != httpx.codes.OK:
            raise _failure(url, f"the server answered {response.status_code}")
        if int(response.headers.get("Content-Length", 0)) > MAX_BYTES:
            raise _failure(url, too_large)
        body = bytearray()
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > MAX_BYTES:
                raise _failure(url, too_large)
            if time.monotonic() > deadline:
                raise _failure(url, f"it took over {MAX_SECONDS} seconds")
    return bytes(body)


def _failure(url: str, cause: str) -> PollwatchError:
    return PollwatchError(f"{shown(url)}: {cause}. Check the address, or try again later.")
