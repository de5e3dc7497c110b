"""Serving the page from a background thread."""

import errno
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.store.db import Store
from pollwatch.web.app import make_app
from pollwatch.web.guard import Guard, read_token


@contextmanager
def serving(
    race: Race,
    store: Store,
    port: int,
    host: str = "127.0.0.1",
    clock: Callable[[], float] = time.time,
) -> Iterator[str]:
    """Serve the page until the block ends, and give its address. Port 0 takes any free port.

    >>> with serving(race, store, port=0) as url:
    ...     httpx.get(f"{url}api/status")
    """
    token = read_token(host)
    with store.read():  # A damaged store is an error now, and not at the first visit.
        pass
    config = uvicorn.Config(
        Guard(make_app(race, store, clock), token),
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    with _listen(host, port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],), name="page", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PollwatchError(
                f"Port {port} on {host} is in use, perhaps by another pollwatch. "
                "Pick another with --port N, or any free one with --port 0."
            ) from None
        raise PollwatchError(
            f"Cannot serve on {host}, port {port}: {error.strerror}. Check --host and --port."
        ) from None
    # Connections inherit this. Without it, a small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
