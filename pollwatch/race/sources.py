"""The `[[sources]]` tables: where live posts come from."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from pollwatch.race.base import Name, Settings
from pollwatch.times import HOUR, MINUTE, ceil

JETSTREAM_HOSTS = tuple(
    f"wss://jetstream{number}.{region}.bsky.network/subscribe"
    for region in ("us-east", "us-west")
    for number in (2, 1)
)


class _Source(Settings):
    name: Name

    @field_validator("name")
    @classmethod
    def _is_not_reserved(cls, name: str) -> str:
        if name == "files":
            raise ValueError('"files" stands for imported files. Pick another name')
        return name

    @property
    def pause_seconds(self) -> int:
        """How long the source may make no progress while all is well."""
        return 0

    @property
    def delay_seconds(self) -> int:
        """How long after its end an hour's posts may come while all is well."""
        return 0


class BlueskySettings(_Source):
    kind: Literal["bluesky"] = "bluesky"
    name: Name = "bluesky"
    hosts: tuple[Name, ...] = Field(default=JETSTREAM_HOSTS, min_length=1)
    rewind_hours: int = Field(default=0, ge=0, le=35)
    silence_seconds: float = Field(default=60, gt=0)

    @field_validator("hosts")
    @classmethod
    def _are_websockets(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        for host in hosts:
            if urlsplit(host).scheme not in ("ws", "wss") or not urlsplit(host).hostname:
                raise ValueError(f'"{host}" is no WebSocket address. Write wss://HOST/subscribe')
        return hosts


class _Polled(_Source):
    every_minutes: int = Field(default=60, ge=1, le=1440)

    @property
    def pause_seconds(self) -> int:
        return self.every_minutes * MINUTE

    @property
    def delay_seconds(self) -> int:
        return self.every_minutes * MINUTE if self.every_minutes > 60 else 0


class XSettings(_Polled):
    kind: Literal["x"] = "x"
    name: Name = "x"
    spending_cap: float = Field(gt=0)  # Dollars, over the race's life.
    mode: Literal["search", "counts"] = "search"
    token_env: Name = "X_BEARER_TOKEN"
    operators: Name | None = None
    post_price: float = Field(default=0.005, gt=0)
    recent_counts_price: float = Field(default=0.005, gt=0)
    all_counts_price: float = Field(default=0.01, gt=0)
    url: Name = "https://api.x.com"

    @property
    def pause_seconds(self) -> int:
        return ceil(super().pause_seconds, HOUR if self.mode == "counts" else 1)

    @field_validator("token_env")
    @classmethod
    def _is_a_variable(cls, name: str) -> str:
        if not name.isidentifier() or len(name) > 64:
            raise ValueError("give the name of an environment variable, not the token itself")
        return name

    @field_validator("url")
    @classmethod
    def _hides_the_token(cls, url: str) -> str:
        parts = urlsplit(url)
        local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost", "::1")
        if not local and not (parts.scheme == "https" and parts.hostname):
            raise ValueError("the token would travel unencrypted. Use an https:// address")
        return url


class CommandSettings(_Polled):
    kind: Literal["command"] = "command"
    name: Name = "command"
    argv: tuple[str, ...] = Field(min_length=1)
    timeout_seconds: float = Field(default=600, gt=0, le=86_400)

    @model_validator(mode="after")
    def _names_a_program(self) -> Self:
        if not self.argv[0] or any("\0" in argument for argument in self.argv):
            raise ValueError("argv must start with a program and hold no NUL. Correct it")
        return self

    @property
    def pause_seconds(self) -> int:
        return super().pause_seconds + int(self.timeout_seconds)


class FolderSettings(_Source):
    kind: Literal["folder"] = "folder"
    name: Name = "folder"
    path: str = Field(min_length=1)
    scan_seconds: float = Field(default=2, gt=0, le=3600)
    delay_minutes: int = Field(default=5, ge=0, le=1440)
    silence_hours: float = Field(default=3, gt=0)

    @property
    def pause_seconds(self) -> int:
        return int(self.scan_seconds)

    @property
    def delay_seconds(self) -> int:
        return self.delay_minutes * MINUTE


SourceSettings = BlueskySettings | XSettings | CommandSettings | FolderSettings

_KINDS: dict[str, type[_Source]] = {
    "bluesky": BlueskySettings,
    "x": XSettings,
    "command": CommandSettings,
    "folder": FolderSettings,
}


def _of_its_kind(table: Any) -> Any:
    if isinstance(table, _Source):
        return table
    kind = table.get("kind") if isinstance(table, dict) else None
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ValueError('set kind to "bluesky", "x", "command" or "folder"')
    return _KINDS[kind].model_validate(table)


def _counts_stand_alone(sources: tuple[SourceSettings, ...]) -> tuple[SourceSettings, ...]:
    if len(sources) > 1 and any(isinstance(s, XSettings) and s.mode == "counts" for s in sources):
        raise ValueError(
            "X's counts would replace the posts of the other sources. "
            'Use mode = "search", or keep the counts in a race of their own'
        )
    return sources


Sources = Annotated[
    tuple[Annotated[SourceSettings, BeforeValidator(_of_its_kind)], ...],
    AfterValidator(_counts_stand_alone),
]
