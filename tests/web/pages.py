"""Reading the page's HTML without a browser."""

import base64
import gzip
import json
from html.parser import HTMLParser

_ONE_OFFS = ("/download/", "/api/", "/feed.xml")


class Html(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.charts, self._words, self._inside = [], {}, [], None
        self.views = {}  # A report's, by address.
        self.feed(source)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._inside = tag
        if tag in ("td", "th", "dd"):
            self._words.append(" ")

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside == "template":
            self.charts[self.having("class", "chart")[-1]["aria-label"]] = json.loads(data)
        elif self._inside == "script" and "data-address" in self.elements[-1][1]:
            view = Html(gzip.decompress(base64.b64decode(data)).decode())
            self.views[self.elements[-1][1]["data-address"]] = view
            self.elements += view.elements
            self._words.append(view.text)
        elif self._inside not in ("script", "style"):
            self._words.append(data)

    def having(self, attribute, value):
        return [found for _, found in self.elements if found.get(attribute) == value]

    @property
    def links(self):
        return [found["href"] for tag, found in self.elements if tag == "a"]

    def series(self, chart, line):
        """The values that a reader gets by pointing at a line, by the start of their step."""
        (data,) = (data for title, data in self.charts.items() if chart in title)
        (values,) = (values for name, values, *_ in data["lines"] if name == line)
        start, step, count = data["grid"]
        return dict(zip(range(start, start + step * count, step), values, strict=True))


def read(client, address):
    return Html(client.get(address).raise_for_status().text)


def crawl(client):
    """Every view that links lead to from the overview, by address."""
    views, waiting = {}, ["/"]
    while waiting:
        if (address := waiting.pop()) not in views:
            views[address] = read(client, address)
            links = views[address].links
            waiting += [a for a in links if a.startswith("/") and not a.startswith(_ONE_OFFS)]
    return views
