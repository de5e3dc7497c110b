"""The `[polls]` table: which polls belong to the race, and where they come from."""

from datetime import date

from pydantic import Field

from pollwatch.race.base import Settings


class PollSettings(Settings):
    since: date | None = None
    where: dict[str, str | int | float | bool] = Field(default_factory=dict)
    columns: dict[str, str] = Field(default_factory=dict)
    feeds: tuple[str, ...] = ()
    refresh_hours: float = Field(default=6, gt=0)
