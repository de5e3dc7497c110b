"""The `[posts]` table: how post files are read, scored and kept."""

from pydantic import Field

from pollwatch.race.base import Settings


class PostSettings(Settings):
    timezone: str = "UTC"
    columns: dict[str, str] = Field(default_factory=dict)
    stance_model: str | None = None
    keep_text_days: int | None = Field(default=None, ge=1)
