"""A local X API v2: recent search and counts, which checks requests and bills as X does."""

import json
import re
import threading
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from pollwatch.times import DAY, HOUR, iso

TOKEN = "a-token-for-tests"
PROBLEMS = "https://api.x.com/2/problems/"


def tweet(time, text="Alder", number=0):
    id = (time * 1000 - 1_288_834_974_657 << 22) + number
    created = iso(time).replace("Z", ".000Z")
    return {"id": str(id), "created_at": created, "text": text, "author_id": f"7{time % 5}551212"}


def seconds(text):
    return int(datetime.fromisoformat(text).timestamp())


class XApi:
    """`troubles` holds a function for each coming request, which may change its answer."""

    def __init__(self, clock):
        self.clock, self.tweets, self.troubles, self.requests = clock, [], [], []
        self.dollars = 0.0

    def answer(self, path, asked, authorization):
        self.requests.append(asked | {"path": path})
        if authorization != f"Bearer {TOKEN}":
            return 401, {"title": "Unauthorized", "type": "about:blank", "status": 401}, {}
        start, end = seconds(asked["start_time"]), seconds(asked["end_time"])
        too_old = path.endswith("recent") and start < self.clock() - 7 * DAY
        size = int(asked.get("max_results", 10))
        if too_old or not start < end <= self.clock() - 10 or not 10 <= size <= 100:
            return 400, {"errors": [{"message": "Invalid parameters"}]}, {}
        terms = re.findall(r'"[^"]*"|\w+', asked["query"].split(")")[0])
        words = [term.strip('"').lower() for term in terms if term != "OR"]
        found = [
            post
            for post in sorted(self.tweets, key=lambda post: -int(post["id"]))
            if start <= seconds(post["created_at"]) < end
            and any(word in post["text"].lower() for word in words)
        ]
        counting = "counts" in path
        rows, size = (_hourly(found, start, end), 100) if counting else (found, size)
        first = int(asked.get("next_token", 0))
        page = {"data": rows[first : first + size]} if rows else {}
        page["meta"] = {"next_token": str(first + size)} if first + size < len(rows) else {}
        status, page, headers = self.troubles.pop(0)(page) if self.troubles else (200, page, {})
        if status == 200 and isinstance(page, dict):
            per_request = 0.01 if path.endswith("all") else 0.005
            self.dollars += per_request if counting else 0.005 * len(page.get("data", []))
        return status, page, headers


def _hourly(found, start, end):
    hours = [seconds(post["created_at"]) // HOUR * HOUR for post in found]
    return [
        {"start": iso(hour), "end": iso(hour + HOUR), "tweet_count": hours.count(hour)}
        for hour in range(start, end, HOUR)
    ]


@contextmanager
def x_api(clock):
    api = XApi(clock)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            asked = dict(parse_qsl(url.query))
            status, body, headers = api.answer(url.path, asked, self.headers["Authorization"])
            if status:
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        api.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield api
        finally:
            server.shutdown()
