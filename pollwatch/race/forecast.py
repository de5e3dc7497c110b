"""The `[forecast]` table: what is forecast, when it becomes an alert, and when to retrain."""

from pydantic import Field

from pollwatch.race.base import Settings


class ForecastSettings(Settings):
    horizon_days: int = Field(default=7, ge=1, le=90)
    threshold: float = Field(default=1.0, gt=0)
    retrain_hours: float = Field(default=24, ge=0)
