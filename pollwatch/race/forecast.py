"""The `[forecast]` table: what is forecast, when it becomes an alert, and when to retrain."""

from typing import Self

from pydantic import Field, model_validator

from pollwatch.race.base import Settings


class ForecastSettings(Settings):
    horizon_days: int = Field(default=7, ge=1, le=90)
    threshold: float = Field(default=1.0, gt=0)
    window_hours: int = Field(default=96, ge=12, le=720)
    memory_days: int = Field(default=21, ge=2, le=60)
    alert_probability: float = Field(default=0.6, ge=0.5, le=1)
    clear_probability: float = Field(default=0.35, gt=0, lt=1)
    retrain_hours: float = Field(default=24, ge=0)

    @model_validator(mode="after")
    def _clears_below_the_alert(self) -> Self:
        if self.clear_probability > self.alert_probability:
            raise ValueError("clear_probability is above alert_probability. Lower it")
        return self
