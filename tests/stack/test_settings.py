import sys

import pytest

from pollwatch.errors import PollwatchError
from pollwatch.stream.stack import settings
from tests.stack.made import make_race


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KAFKA", "kafka://user:s3cret@host:9092"),
        ("KAFKA_PARTITIONS", "0"),
        ("KAFKA_PREFIX", "a.b"),
        ("KAFKA_PROTOCOL", "TLS"),
        ("KAFKA_PROTOCOL", "SASL_SSL"),
        ("KAFKA_PASSWORD", "s3cret"),
        ("INFLUX_URL", "http://user:s3cret@host:8086"),
        ("INFLUX_URL", "host:8086"),
        ("INFLUX_URL", "http://host:s3cret"),
        ("INFLUX_DATABASE", 'a"; DROP'),
        ("INFLUX_TOKEN", "s3cret\nmore"),
        ("GRAFANA_URL", "https://host/?verify=false"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(name, value):
    env = {f"POLLWATCH_{name}": value}
    with pytest.raises(PollwatchError, match=f"POLLWATCH_{name}") as refusal:
        settings.kafka_settings(env), settings.influx_settings(env), settings.grafana_settings(env)
    assert "s3cret" not in str(refusal.value)


def test_certificates_are_never_ignored(tmp_path):
    env = {"POLLWATCH_KAFKA_CA_FILE": str(tmp_path / "absent.pem")}
    with pytest.raises(PollwatchError, match="would not use them"):
        settings.kafka_settings(env)
    with pytest.raises(PollwatchError, match="cannot be loaded"):
        settings.kafka_settings(env | {"POLLWATCH_KAFKA_PROTOCOL": "ssl"})


def test_settings_do_not_print_their_secrets():
    names = ("KAFKA_PASSWORD", "INFLUX_TOKEN", "INFLUX_PASSWORD")
    env = {f"POLLWATCH_{name}": "s3cret" for name in names}
    env |= {"POLLWATCH_KAFKA_USER": "user", "POLLWATCH_KAFKA_PROTOCOL": "SASL_PLAINTEXT"}
    assert "s3cret" not in repr((settings.kafka_settings(env), settings.influx_settings(env)))


def test_races_with_alike_names_get_different_safe_keys(tmp_path):
    names = ("Québec 2026", "quebec-2026", "../'\"\\", "選挙", "x" * 200)
    keys = [settings.race_key(make_race(tmp_path, name)) for name in names]
    assert [key[:-7] for key in keys] == ["quebec-2026", "quebec-2026", "race", "race", "x" * 60]
    assert len(set(keys)) == len(names)


@pytest.mark.parametrize(
    "command", ["collect", "worker", "offline", "publish", "demo-stack x", "grafana push"]
)
def test_a_missing_extra_says_how_to_install_it(cli, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "faust", None)
    assert "pip install '.[stack]'" in cli(*command.split(), fails=True).err


def test_collect_with_nothing_to_collect_says_so(cli, tmp_path):
    make_race(tmp_path)
    assert "lists no sources" in cli("-C", tmp_path, "collect", fails=True).err
    assert "are for files" in cli("-C", tmp_path, "collect", "--history", fails=True).err
