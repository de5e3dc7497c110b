"""The `[polls]` table: which polls belong to the race, and where they come from."""

from datetime import date
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from pollwatch.race.base import Name, Settings

Method = Literal["state-space", "forest"]
Column = Literal[
    "pollster", "sponsor", "start_date", "end_date", "dates", "published", "sample_size",
    "population", "region", "grade", "partisan", "internal", "notes", "poll_id", "question_id",
    "subject", "answer", "full_name", "share",
]  # fmt: skip
Value = str | int | float | bool


class PollSettings(Settings):
    since: date | None = None
    until: date | None = None
    region: Name | None = None  # None is the whole nation.
    where: dict[str, Value | list[Value]] = Field(default_factory=dict)
    joined: dict[str, date] = Field(default_factory=dict)
    left: dict[str, date] = Field(default_factory=dict)
    publication_lag_days: int = Field(default=2, ge=0, le=60)
    columns: dict[Column, str] = Field(default_factory=dict)
    date_order: Literal["day_first", "month_first"] | None = None
    unit: Literal["percent", "fraction"] | None = None
    feeds: tuple[str, ...] = Field(default=(), max_length=50)
    refresh_hours: float = Field(default=6, gt=0)
    move_days: int = Field(default=14, ge=1, le=90)
    move_points: float = Field(default=1, ge=0, le=100)

    @field_validator("feeds")
    @classmethod
    def _feeds_are_addresses(cls, feeds: tuple[str, ...]) -> tuple[str, ...]:
        for number, feed in enumerate(feeds, 1):
            if not is_url(feed) or not urlsplit(feed).hostname:
                raise ValueError(f"feed {number} is not an address. Start it with https://")
        return feeds

    @model_validator(mode="after")
    def _dates_are_in_order(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise ValueError("until is before since. Swap them")
        return self


def is_url(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))
