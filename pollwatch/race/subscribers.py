"""The `[[subscribers]]` tables: who is told of which alerts."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pollwatch.race.base import Name, Settings


def _variable_name(value: str) -> str:
    if not (value.isascii() and value.isidentifier()):
        raise ValueError(
            "give the name of an environment variable, and keep its value out of this file"
        )
    return value


Variable = Annotated[str, AfterValidator(_variable_name)]
Kind = Literal["trend-change", "poll-move", "surge", "outage"]


class Subscriber(Settings):
    """Addresses are secrets, so race.toml names the environment variables that hold them."""

    name: Name
    url_env: Variable | None = None  # An Apprise URL.
    webhook_env: Variable | None = None
    secret_env: Variable | None = None  # Signs the webhook.
    candidates: tuple[Name, ...] | None = Field(default=None, min_length=1)
    kinds: tuple[Kind, ...] | None = Field(default=None, min_length=1)
    min_probability: float = Field(default=0, ge=0, le=1)

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.url_env) == bool(self.webhook_env):
            raise ValueError("set either url_env (an Apprise URL) or webhook_env")
        if bool(self.webhook_env) != bool(self.secret_env):
            raise ValueError("set webhook_env and secret_env together, since webhooks are signed")
        return self
