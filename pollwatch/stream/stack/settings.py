"""Where the servers are. This comes from the environment, so that race.toml holds no password."""

import hashlib
import os
import re
import shutil
import ssl
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.store.db import Store

_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_SERVER = r"([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}"

Env = Mapping[str, str]


@dataclass(frozen=True)
class KafkaSettings:
    servers: list[str]
    prefix: str  # Of every topic, and the workers' group.
    partitions: int
    session_seconds: int
    protocol: str
    tls: ssl.SSLContext | None
    mechanism: str | None
    user: str | None
    password: str | None = field(repr=False)


@dataclass(frozen=True)
class Server:
    """An HTTP server, which takes a token or else a user and password."""

    url: str
    user: str | None = None
    password: str = field(default="", repr=False)
    token: str | None = field(default=None, repr=False)

    def scrub(self, text: str) -> str:
        """A server's answer as one short line that quotes no secret."""
        for secret in filter(None, (self.token, self.password)):
            text = text.replace(secret, "[hidden]")
        return " ".join(text.split())[:300]


def kafka_settings(env: Env = os.environ) -> KafkaSettings:
    servers = _checked(env, "KAFKA", "127.0.0.1:9092", f"{_SERVER}(, *{_SERVER})*", "HOST:PORT,...")
    protocol = _one_of(env, "KAFKA_PROTOCOL", _PROTOCOLS)
    user, password = _get(env, "KAFKA_USER"), _get(env, "KAFKA_PASSWORD")
    sasl = protocol.startswith("SASL")
    if bool(user) != sasl or bool(password) != sasl:
        raise PollwatchError(
            "POLLWATCH_KAFKA_USER, POLLWATCH_KAFKA_PASSWORD and a POLLWATCH_KAFKA_PROTOCOL of "
            "SASL_SSL or SASL_PLAINTEXT go together. Set all three, or none."
        )
    return KafkaSettings(
        [server.strip() for server in servers.split(",")],
        _checked(env, "KAFKA_PREFIX", "pollwatch", r"[\w-]{1,100}", "letters, digits, - and _"),
        int(_checked(env, "KAFKA_PARTITIONS", "8", r"[1-9]\d{0,2}", "a number from 1 to 999")),
        int(_checked(env, "KAFKA_SESSION_SECONDS", "20", r"[1-9]\d{0,2}", "1 to 999 seconds")),
        protocol,
        _tls(env, protocol),
        _one_of(env, "KAFKA_MECHANISM", _MECHANISMS) if sasl else None,
        user,
        password,
    )


def influx_settings(env: Env = os.environ) -> tuple[Server, str]:
    """The server, and the database or bucket."""
    server = _server(env, "INFLUX", _get(env, "INFLUX_URL") or "http://127.0.0.1:8086")
    name = _checked(env, "INFLUX_DATABASE", "pollwatch", r"[\w-]{1,64}", "letters, digits, - and _")
    return server, name


def grafana_settings(env: Env = os.environ) -> Server | None:
    url = _get(env, "GRAFANA_URL")
    return _server(env, "GRAFANA", url) if url else None


def heartbeat_file(env: Env = os.environ) -> Path | None:
    """A file that a worker keeps touching while it takes work, for a container's health check."""
    path = _get(env, "HEARTBEAT_FILE")
    return Path(path) if path else None


def race_key(race: Race) -> str:
    """The race's name as it is safe in a topic, a tag and a path: `canada-2019-9f29ba`."""
    plain = unicodedata.normalize("NFKD", race.name).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]+", plain.lower()[:60]) or ["race"]
    return "-".join([*words, hashlib.sha256(race.name.encode()).hexdigest()[:6]])


def open_state(race: Race, role: str, env: Env = os.environ) -> Store:
    """The store of one of the stack's programs, in a folder that other commands can read."""
    folder = Path(_get(env, "STATE") or race.folder / "stack", race_key(race), role)
    folder.mkdir(parents=True, exist_ok=True)
    store = Store(folder)
    with store.lock:
        (folder / "race.toml").unlink(missing_ok=True)
        shutil.copy(race.folder / "race.toml", folder)
    return store


def _get(env: Env, name: str) -> str | None:
    return env.get(f"POLLWATCH_{name}", "").strip() or None


def _checked(env: Env, name: str, default: str, pattern: str, form: str) -> str:
    value = _get(env, name) or default
    if not re.fullmatch(pattern, value, re.ASCII):
        # The value is not quoted: a password may have been put in the wrong place.
        raise PollwatchError(f"POLLWATCH_{name} is not valid. Write it as: {form}.")
    return value


def _one_of(env: Env, name: str, choices: tuple[str, ...]) -> str:
    pattern = f"(?i){'|'.join(choices)}"
    return _checked(env, name, choices[0], pattern, " or ".join(choices)).upper()


def _server(env: Env, name: str, url: str) -> Server:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or set(url) & set("@?# "):
        raise PollwatchError(
            f"POLLWATCH_{name}_URL is not valid. Write it as http(s)://HOST:PORT, and put a login "
            f"in POLLWATCH_{name}_TOKEN, or in POLLWATCH_{name}_USER and _PASSWORD."
        )
    token = _checked(env, f"{name}_TOKEN", "", r"[!-~]*", "one word, as the server gave it")
    user, password = _get(env, f"{name}_USER"), _get(env, f"{name}_PASSWORD")
    return Server(url.rstrip("/"), user, password or "", token or None)


def _tls(env: Env, protocol: str) -> ssl.SSLContext | None:
    ca, certificate, key = (_get(env, f"KAFKA_{name}_FILE") for name in ("CA", "CERT", "KEY"))
    if not protocol.endswith("SSL"):
        if ca or certificate or key:
            raise PollwatchError(
                "Certificates are set for Kafka, but POLLWATCH_KAFKA_PROTOCOL would not use them. "
                "Set it to SSL or SASL_SSL."
            )
        return None
    try:
        context = ssl.create_default_context(cafile=ca)
        if certificate:
            context.load_cert_chain(certificate, key, _get(env, "KAFKA_KEY_PASSWORD") or "")
    except OSError as error:
        raise PollwatchError(
            f"Kafka's certificates cannot be loaded: {error.strerror}. Check that "
            "POLLWATCH_KAFKA_CA_FILE, _CERT_FILE and _KEY_FILE name PEM files."
        ) from None
    return context
