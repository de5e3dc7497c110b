"""The `[[subscribers]]` tables: who is told of which alerts."""

from pollwatch.race.base import Name, Settings


class Subscriber(Settings):
    name: Name
