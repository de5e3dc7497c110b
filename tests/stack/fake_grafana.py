"""The few calls of Grafana's HTTP API that pollwatch makes, as its documentation gives them."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

_COLLECTIONS = {
    "/api/folders": "/api/folders",
    "/api/datasources": "/api/datasources/uid",
    "/api/v1/provisioning/alert-rules": "/api/v1/provisioning/alert-rules",
}


class FakeGrafana:
    TOKEN = "glsa_grafana_s3cret"

    def __init__(self):
        self.annotations, self.dashboards, self.objects, self._arrivals = [], {}, {}, {}
        self.hooks = []  # What a webhook at /hook has been sent.
        self.down = False
        self.loses_answers = False  # It stores an annotation, and then fails.
        fake = self

        class Handler(BaseHTTPRequestHandler):
            def handle_call(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                login = self.headers.get("Authorization")
                status, answer = fake.answer(
                    self.command, self.path, login, json.loads(sent or "0")
                )
                body = json.dumps(answer).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PUT = handle_call

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def alert_ids(self):
        return sorted(note["tags"][-1].removeprefix("alert-") for note in self.annotations)

    def arrival(self, alert_id):
        return self._arrivals.get(f"alert-{alert_id}")

    def answer(self, method, target, login, body):
        url = urlsplit(target)
        if url.path == "/hook":
            return 200, self.hooks.append(body)
        if self.down:
            return 503, {"message": "down"}
        if login != f"Bearer {self.TOKEN}":
            return 401, {"message": f"{login} is not valid"}
        if url.path == "/api/annotations":
            return self._annotate(body) if body else self._find(parse_qs(url.query)["tags"])
        if (method, url.path) == ("POST", "/api/dashboards/db"):
            return self._save_dashboard(body)
        if method == "POST" and url.path in _COLLECTIONS:
            path = f"{_COLLECTIONS[url.path]}/{body['uid']}"
            return (409, {}) if path in self.objects else (200, self.objects.setdefault(path, body))
        if url.path not in self.objects:
            return 404, {"message": "not found"}
        if method == "PUT":
            self.objects[url.path] = body
        return 200, self.objects[url.path]

    def _find(self, tags):
        return 200, [note for note in self.annotations if set(tags) <= set(note["tags"])]

    def _annotate(self, body):
        self.annotations.append(body)
        self._arrivals[body["tags"][-1]] = time.time()
        return (502, {}) if self.loses_answers else (200, {"id": len(self.annotations)})

    def _save_dashboard(self, body):
        dashboard = body["dashboard"]
        if f"/api/folders/{body['folderUid']}" not in self.objects or dashboard.get("id"):
            return 400, {"message": "no such folder or dashboard"}
        if dashboard["uid"] in self.dashboards and not body["overwrite"]:
            return 412, {"message": "it exists"}
        self.dashboards[dashboard["uid"]] = dashboard
        return 200, {"uid": dashboard["uid"]}
