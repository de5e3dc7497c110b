"""The dashboards and alert rules as shipped, and their queries as Grafana would send them."""

import json
import re

from pollwatch.stream.stack.grafana import dashboards_folder

DASHBOARDS = [json.loads(path.read_bytes()) for path in sorted(dashboards_folder().glob("*.json"))]
PANELS = [panel for dashboard in DASHBOARDS for panel in dashboard["panels"]]
(GROUP,) = json.loads((dashboards_folder() / "provisioning/alerting/rules.json").read_bytes())[
    "groups"
]
RULES = {rule["uid"]: rule for rule in GROUP["rules"]}
VARIABLES = [variable for dashboard in DASHBOARDS for variable in dashboard["templating"]["list"]]


def panel_query(title, alias):
    """The query behind one line."""
    lines = (t for panel in PANELS if panel["title"] == title for t in panel["targets"])
    return next(line["query"] for line in lines if line.get("alias") == alias)


def interpolate(query, race, candidate, start, end, interval="1h"):
    values = {
        "${race}": race,
        "${candidate:regex}": re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", candidate),
        "$timeFilter": f"time >= {start * 1000}ms and time <= {end * 1000}ms",
        "$__interval": interval,
    }
    return re.sub("|".join(map(re.escape, values)), lambda match: values[match[0]], query)


def values_of(rows):
    """The fields of a query's rows, leaving out the time and tags."""
    tags = ("time", "race", "candidate", "source", "id", "direction")
    return [value for row in rows for name, value in row.items() if name not in tags]
