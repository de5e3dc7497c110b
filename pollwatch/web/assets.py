"""The styles and scripts that go inside a document, and the policy that admits no others."""

import base64
import hashlib
from importlib.resources import files

from markupsafe import Markup


class Assets:
    def __init__(self, script: str, allowed: str) -> None:
        self.style = _read("page.css", "tables.css", "charts.css")
        self.script = _read("readout.js", script)
        self.policy = (
            f"default-src 'none'; script-src {_digest(self.script)}; "
            f"style-src {_digest(self.style)}; img-src data:; base-uri 'none'; {allowed}"
        )


def _read(*names: str) -> Markup:
    folder = files("pollwatch.web").joinpath("static")
    return Markup("".join(folder.joinpath(name).read_text(encoding="utf-8") for name in names))


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


SERVED = Assets("live.js", "connect-src 'self'; form-action 'self'; frame-ancestors 'none'")
OFFLINE = Assets("report.js", "form-action 'none'")
