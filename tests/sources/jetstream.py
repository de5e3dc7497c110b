"""A local Jetstream, and its events."""

import json
import queue
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from pollwatch.times import iso

DROP = object()


def event(time, text="about nothing", key=None, did="did:plc:someone", created=None):
    record = {"$type": "app.bsky.feed.post", "createdAt": iso(created or time), "text": text}
    return commit(time, "create", key or f"k{time}", did, record=record | {"langs": ["en"]})


def commit(time, operation, key, did="did:plc:someone", **more):
    change = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": key} | more
    return {"did": did, "time_us": time * 10**6 + 17, "kind": "commit", "commit": change}


def chatter(start, end, text="about nothing", every=60):
    return [event(time, text) for time in range(start, end + 1, every)]


class Jetstream:
    """Sends a connection the history from its cursor on, and then whatever the test sends."""

    def __init__(self):
        self.history, self.requests, self.refusing = [], [], False
        self._live = queue.Queue()

    def send(self, *frames):
        for frame in frames:
            self._live.put(frame)

    def greet(self, connection, _request):
        return connection.respond(503, "down") if self.refusing else None

    def handle(self, connection):
        request = parse_qs(urlsplit(connection.request.path).query)
        cursor = int(request["cursor"][0])
        backlog = [frame for frame in self.history if frame["time_us"] >= cursor]
        self.requests.append(request)
        with suppress(ConnectionClosed):
            for frame in backlog:
                connection.send(json.dumps(frame))
            while connection.close_code is None:
                with suppress(queue.Empty):
                    frame = self._live.get(timeout=0.02)
                    if frame is DROP:
                        connection.socket.shutdown(socket.SHUT_RDWR)
                        return
                    connection.send(json.dumps(frame) if isinstance(frame, dict) else frame)


@contextmanager
def jetstream():
    stream = Jetstream()
    with serve(stream.handle, "127.0.0.1", 0, process_request=stream.greet) as server:
        stream.url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}/subscribe"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield stream
