"""The `[posts]` table: how post files are read, scored and kept."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from pollwatch.race.base import Name, Settings


class PostColumns(Settings):
    """The user's own names for columns that pollwatch does not recognise."""

    id: Name | None = None
    time: Name | None = None
    text: Name | None = None
    author: Name | None = None
    repost: Name | None = None
    reply: Name | None = None
    lang: Name | None = None


class PostSettings(Settings):
    timezone: Name = "UTC"
    date_order: Literal["day_first", "month_first"] | None = None
    columns: PostColumns = Field(default_factory=PostColumns)
    stance_model: str | None = None
    keep_text_days: int | None = Field(default=None, ge=1)

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f'"{name}" is not a time zone. Use a name such as "America/Toronto"'
            ) from None
        return name
