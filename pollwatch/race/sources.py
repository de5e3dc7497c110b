"""The `[[sources]]` tables: where live posts come from."""

from typing import Literal

from pollwatch.race.base import Name, Settings


class BlueskySettings(Settings):
    kind: Literal["bluesky"] = "bluesky"
    name: Name = "bluesky"


SourceSettings = BlueskySettings
