"""A race: a folder whose race.toml names the candidates and holds every setting."""

from pollwatch.race.load import load_race, parse_race
from pollwatch.race.settings import Candidate, Race

__all__ = ["Candidate", "Race", "load_race", "parse_race"]
