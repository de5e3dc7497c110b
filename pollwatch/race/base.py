"""What every table in race.toml has in common."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

# One line of text, so that a name is safe in a header, a log line or an InfluxDB tag.
Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]


class Settings(BaseModel):
    """Frozen settings in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
