"""Local HTTP and SMTP servers that refuse their first messages."""

import socket
import threading
import time
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller


def wait_for(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, "timed out"
        time.sleep(0.02)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def http_receiver(refusals=0, before_answer=lambda: None):
    inbox = SimpleNamespace(accepted=[], refused=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            refuse = len(inbox.refused) < refusals
            request = SimpleNamespace(headers=self.headers, body=body)
            (inbox.refused if refuse else inbox.accepted).append(request)
            before_answer()
            self.send_response(503 if refuse else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        inbox.address = f"127.0.0.1:{server.server_port}"
        yield inbox
        server.shutdown()


@contextmanager
def smtp_receiver(refusals=0):
    inbox = SimpleNamespace(accepted=[], refused=[])

    class Handler:
        async def handle_DATA(self, _server, _session, envelope):
            refuse = len(inbox.refused) < refusals
            message = message_from_bytes(envelope.content, policy=policy.default)
            (inbox.refused if refuse else inbox.accepted).append(message)
            return "451 Try again later" if refuse else "250 OK"

    server = Controller(Handler(), hostname="127.0.0.1", port=free_port(), server_hostname="test")
    server.start()
    inbox.url = f"mailto://127.0.0.1:{server.port}?from=a@example.org&to=b@example.org"
    try:
        yield inbox
    finally:
        server.stop()
