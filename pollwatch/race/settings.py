"""The top level of race.toml."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from pollwatch.race.base import Name, Settings
from pollwatch.race.forecast import ForecastSettings
from pollwatch.race.polls import PollSettings
from pollwatch.race.posts import PostSettings
from pollwatch.race.sources import BlueskySettings, Sources
from pollwatch.race.subscribers import Subscriber

MAX_CANDIDATES = 200


class Candidate(Settings):
    name: Name
    aliases: tuple[Name, ...] = Field(default=(), min_length=1, max_length=200)
    exclude: tuple[Name, ...] = Field(default=(), max_length=200)
    poll_names: tuple[Name, ...] = ()
    color: str | None = Field(default=None, pattern=r"^#[0-9a-fA-F]{6}$")

    @model_validator(mode="before")
    @classmethod
    def _default_to_the_name(cls, table: Any) -> Any:
        if isinstance(table, dict) and "name" in table:
            return table | {key: table.get(key, [table["name"]]) for key in _NAMED_BY_DEFAULT}
        return table


_NAMED_BY_DEFAULT = ("aliases", "poll_names")


class Race(Settings):
    name: Name
    candidates: tuple[Candidate, ...] = Field(min_length=1, max_length=MAX_CANDIDATES)
    # None leaves it to the data: a day for daily counts, an hour otherwise.
    step: Literal["hour", "day"] | None = None
    simulated: bool = False
    grace_seconds: int = Field(default=60, ge=0, le=86_400)
    deadline_seconds: int = Field(default=900, ge=1, le=86_400)
    posts: PostSettings = Field(default_factory=PostSettings)
    polls: PollSettings = Field(default_factory=PollSettings)
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    sources: Sources = Field(default_factory=lambda: (BlueskySettings(),))
    subscribers: tuple[Subscriber, ...] = ()

    _folder: Path = PrivateAttr(default_factory=Path)

    @property
    def folder(self) -> Path:
        """Where race.toml is. The store, the models and relative paths in settings are here."""
        return self._folder

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    def stance_stamp(self) -> tuple[int, int] | None:
        """The size and time of the race's own stance model, which change when it is retrained."""
        path = self.folder / (self.posts.stance_model or "")
        return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None

    def located(self, folder: Path) -> Self:
        """The same race, kept in another folder."""
        race = self.model_copy()
        race._folder = folder
        return race

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        _refuse_repeats("candidates", self.names)
        _refuse_repeats("sources", (source.name for source in self.sources))
        _refuse_repeats("subscribers", (subscriber.name for subscriber in self.subscribers))
        return self

    @model_validator(mode="after")
    def _subscribers_name_candidates(self) -> Self:
        for subscriber in self.subscribers:
            for name in set(subscriber.candidates or ()) - set(self.names):
                raise ValueError(
                    f'subscriber "{subscriber.name}" asks for "{name}", who is not a candidate. '
                    "Use the name from [[candidates]]"
                )
        return self


def _refuse_repeats(what: str, names: Iterable[str]) -> None:
    for name, times in Counter(name.casefold() for name in names).items():
        if times > 1:
            raise ValueError(f'two {what} are named "{name}". Give each its own name')
