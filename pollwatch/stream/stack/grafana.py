"""Grafana: alerts as annotations, and `grafana push`."""

import html
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from grafana_client.api import GrafanaApi
from grafana_client.client import GrafanaException

import pollwatch
from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.store.alerts import Alert
from pollwatch.stream.stack.settings import Server, race_key

UID = "pollwatch"  # Of the folder and of the data source, as the dashboards name it.
_TIMEOUT_SECONDS = 15


class Annotations:
    """A sink. Annotations notify nobody, so alerts from history are drawn too."""

    name = "grafana:annotations"

    def __init__(self, race: Race, server: Server) -> None:
        self._race, self._server = race, server
        self._api = _connect(server)

    def wants(self, alert: Alert, news: bool) -> bool:
        return True

    def send(self, alert: Alert) -> None:
        # Grafana would take the same annotation twice, and shows its text as HTML.
        own_tag = f"alert-{alert.id}"
        text = html.escape("Simulated: " * self._race.simulated + alert.summary)
        tags = [UID, race_key(self._race), alert.kind, own_tag]
        with _explained(self._server):
            found = self._api.annotations.find_annotations(tags=[own_tag], limit=1)
            if not isinstance(found, list):
                raise ValueError
            if not found:
                at = alert.time * 1000
                self._api.annotations.add_annotation(time_from=at, time_to=at, tags=tags, text=text)


def dashboards_folder() -> Path:
    """A wheel has the folder inside the package, and a checkout has it alongside."""
    package = Path(pollwatch.__file__).parent
    return (package if (package / "dashboards").is_dir() else package.parent) / "dashboards"


def push(server: Server, influx: Server, database: str) -> list[str]:
    """Create or update the data source, dashboards and alert rules. Gives the dashboards' URLs."""
    api, folder = _connect(server), dashboards_folder()
    with _explained(server, influx):
        if not _exists(api.folder.get_folder):
            api.folder.create_folder(UID, uid=UID)
        source = _data_source(influx, database)
        if _exists(api.datasource.get_datasource_by_uid):
            api.datasource.update_datasource_by_uid(UID, source)
        else:
            api.datasource.create_datasource(source)
        urls = []
        for path in sorted(folder.glob("*.json")):
            dashboard = json.loads(path.read_bytes())
            api.dashboard.update_dashboard(
                {"dashboard": dashboard, "folderUid": UID, "overwrite": True}
            )
            urls.append(f"{server.url}/d/{dashboard['uid']}")
        (group,) = json.loads((folder / "provisioning/alerting/rules.json").read_bytes())["groups"]
        place = {"folderUID": UID, "ruleGroup": group["name"], "orgID": group["orgId"]}
        for rule in group["rules"]:
            _push_rule(api.alertingprovisioning, rule | place)
    return urls


def _push_rule(api: Any, rule: dict[str, Any]) -> None:
    """The rule stays editable, and keeps the contact point that a user has picked for it."""
    if old := _exists(api.get_alertrule, rule["uid"]):
        kept = {key: old[key] for key in ("notification_settings", "isPaused") if key in old}
        api.update_alertrule(rule["uid"], rule | kept, disable_provenance=True)
    else:
        api.create_alertrule(rule, disable_provenance=True)


def _data_source(influx: Server, database: str) -> dict[str, Any]:
    source = {"uid": UID, "name": UID, "type": "influxdb", "access": "proxy", "url": influx.url}
    options = {"dbName": database, "httpMode": "GET"}
    if influx.token:
        options["httpHeaderName1"] = "Authorization"
        secrets = {"httpHeaderValue1": f"Token {influx.token}"}
        return source | {"jsonData": options, "secureJsonData": secrets}
    login = {"basicAuth": bool(influx.user), "basicAuthUser": influx.user or ""}
    secrets = {"basicAuthPassword": influx.password}
    return source | login | {"jsonData": options, "secureJsonData": secrets}


def _exists(get: Callable[[str], Any], uid: str = UID) -> Any:
    try:
        return get(uid)
    except GrafanaException as error:
        if error.status_code != 404:
            raise
        return None


def _connect(server: Server) -> Any:
    login = server.token or ((server.user, server.password) if server.user else None)
    return GrafanaApi.from_url(f"{server.url}/", login, _TIMEOUT_SECONDS)


@contextmanager
def _explained(server: Server, *others: Server) -> Iterator[None]:
    try:
        yield
    except (GrafanaException, OSError, ValueError) as error:
        status = getattr(error, "status_code", 0)
        cause = (
            f"HTTP {status} {getattr(error, 'response', '')}" if status else type(error).__name__
        )
        for each in server, *others:
            cause = each.scrub(cause)
        remedy = (
            "Check POLLWATCH_GRAFANA_TOKEN, or _USER and _PASSWORD, and its role."
            if status in (401, 403)
            else "Check that it is running, and POLLWATCH_GRAFANA_URL."
        )
        raise PollwatchError(f"Grafana at {server.url} failed ({cause}). {remedy}") from None
