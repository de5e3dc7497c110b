import json

import jsonschema
import pytest
import yaml

from pollwatch.errors import PollwatchError
from pollwatch.store.alerts import Alert
from pollwatch.stream.stack.grafana import Annotations, dashboards_folder
from pollwatch.stream.stack.settings import Server, race_key
from tests.stack.made import START, make_race
from tests.stack.panels import DASHBOARDS, PANELS, RULES

ALERT = Alert("abc123", START, "surge", "Alpha", "up", "<img src=x> & more")
RULE_PATH = "/api/v1/provisioning/alert-rules/"


@pytest.fixture
def check(shared):
    def validate(value, file, definition):
        schema = json.loads((shared / "grafana-schemas" / f"{file}.jsonschema.json").read_bytes())
        for name, key in ("MatcherConfig", "options"), ("DynamicConfigValue", "value"):
            if name in schema["definitions"]:  # Grafana's `any` was exported as "an object".
                schema["definitions"][name]["properties"][key] = {}
        jsonschema.Draft7Validator(schema | {"$ref": f"#/definitions/{definition}"}).validate(value)

    return validate


@pytest.fixture
def push(cli, grafana, monkeypatch):
    monkeypatch.setenv("POLLWATCH_GRAFANA_URL", grafana.url)
    monkeypatch.setenv("POLLWATCH_GRAFANA_TOKEN", grafana.TOKEN)
    monkeypatch.setenv("POLLWATCH_INFLUX_TOKEN", "influx-s3cret")
    return lambda *arguments, **options: cli("grafana", "push", *arguments, **options)


def test_an_alert_is_annotated_once_even_if_the_answer_is_lost(tmp_path, grafana):
    race = make_race(tmp_path)
    sink = Annotations(race, Server(grafana.url, token=grafana.TOKEN))
    grafana.loses_answers = True
    with pytest.raises(PollwatchError, match="HTTP 502"):
        sink.send(ALERT)
    sink.send(ALERT)
    (note,) = grafana.annotations
    assert (note["time"], note["text"]) == (START * 1000, "&lt;img src=x&gt; &amp; more")
    drawn = [query["target"]["tags"] for d in DASHBOARDS for query in d["annotations"]["list"]]
    assert ["$race", "surge"] in drawn and {race_key(race), "surge"} < set(note["tags"])


def test_a_refused_token_is_not_quoted_even_if_grafana_quotes_it(push, monkeypatch):
    monkeypatch.setenv("POLLWATCH_GRAFANA_TOKEN", "wrong-s3cret")
    said = push(fails=True).err
    assert "HTTP 401" in said and "POLLWATCH_GRAFANA_TOKEN" in said and "s3cret" not in said


def test_a_grafana_that_is_gone_gives_one_line(push, grafana):
    grafana.close()
    assert push(fails=True).err.startswith(f"Grafana at {grafana.url} failed (")


def test_push_can_be_repeated_and_keeps_a_rules_contact_point(push, grafana):
    assert len(push().out.split()) == 3
    rule = grafana.objects[RULE_PATH + "pollwatch-stalled"]
    rule |= {"notification_settings": {"receiver": "desk"}, "title": "Edited"}
    push("--influx-url", "http://influxdb:8086")

    assert list(grafana.dashboards.values()) == DASHBOARDS
    rule = grafana.objects[RULE_PATH + "pollwatch-stalled"]
    assert (rule["title"], rule["notification_settings"]) == (
        "Stalled pipeline",
        {"receiver": "desk"},
    )


def test_push_and_provisioning_make_the_same_data_source(push, grafana):
    push("--influx-url", "http://influxdb:8086")
    text = (dashboards_folder() / "provisioning/datasources/pollwatch.yml").read_text()
    values = {"URL": "http://influxdb:8086", "DATABASE": "pollwatch", "TOKEN": "influx-s3cret"}
    for name, value in values.items():
        text = text.replace(f"$POLLWATCH_INFLUX_{name}", value)
    assert yaml.safe_load(text)["datasources"] == [
        grafana.objects["/api/datasources/uid/pollwatch"]
    ]


def test_the_dashboards_fit_grafanas_schemas(check):
    for dashboard in DASHBOARDS:
        check(dashboard, "dashboard", "Dashboard")
    for panel in PANELS:
        check(panel["options"], file := panel["type"].replace("-", ""), "Options")
        if custom := panel["fieldConfig"]["defaults"].get("custom"):
            check(custom, file, "FieldConfig")


def test_the_pushed_rules_fit_grafanas_schemas(check, push, grafana):
    push()
    for uid, rule in RULES.items():
        check(grafana.objects[RULE_PATH + uid], "alerting", "Rule")
        check(rule["data"][1]["model"], "expr", "TypeReduce")
        check(rule["data"][2]["model"], "expr", "TypeThreshold")


def test_no_panel_draws_a_line_across_a_gap():
    for panel in (panel for panel in PANELS if panel["type"] == "timeseries"):
        assert panel["fieldConfig"]["defaults"]["custom"]["spanNulls"] is False
        lines = [target for target in panel["targets"] if target["alias"] != "Polls"]
        assert all(line["query"].endswith("fill(null)") for line in lines)
