"""Which questions the `[polls]` settings keep: their dates, region and column values."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from pollwatch.errors import PollwatchError
from pollwatch.features.questions import Question, plain
from pollwatch.features.regions import plain_region
from pollwatch.inputs.header import key
from pollwatch.inputs.polls.columns import NAMES
from pollwatch.race import Race
from pollwatch.race.polls import Value

# Tables of polls list these among them. A tracker's "3-day average" is a poll.
_NO_POLL = re.compile(
    r"(.* )?(?<!day )(?<!ly )(?<!rolling )(average|aggregate|election|(election|final) results?)"
    r"( \d+)?"
)


class Scope:
    def __init__(self, race: Race) -> None:
        self._settings = settings = race.polls
        self._where = {key(name): _spellings(value) for name, value in settings.where.items()}
        # `where = { state = "Iowa" }` is another way to name the region.
        keys = {*NAMES["region"], key(settings.columns.get("region", "region"))}
        named = [name for column in keys for name in self._where.pop(column, ())]
        regions = [settings.region] if settings.region else named or [""]
        self._regions = {plain_region(region) for region in regions}
        for table, dates in {"joined": settings.joined, "left": settings.left}.items():
            for name in dates.keys() - race.names:
                raise PollwatchError(
                    f'race.toml, polls.{table}: no candidate is named "{name}". Correct the name.'
                )

    def objection(self, question: Question) -> str | None:
        """Why the settings leave a question out, if they do."""
        since, until = self._settings.since, self._settings.until
        if _NO_POLL.fullmatch(plain(question.pollster)):
            return "an average or a result, not a poll"
        for column, wanted in self._where.items():
            # A file without the column is not filtered by it.
            values = question.details.get(column)
            if values is not None and wanted.isdisjoint(map(plain, values.split("\n"))):
                return f"{column} is {', '.join(values.splitlines()) or 'blank'}"
        if plain_region(question.region) not in self._regions:
            return f"a poll of {question.region}" if plain_region(question.region) else "national"
        if since and question.middle < since:
            return f"before {since}"
        if until and question.middle > until:
            return f"after {until}"
        return None

    def check_columns(self, questions: Sequence[Question]) -> None:
        """Refuse a `where` on a column that no poll has, which would filter nothing."""
        for column in self._where:
            if questions and not any(column in question.details for question in questions):
                known = {name for question in questions for name in question.details}
                hint = "".join(f' (is it "{n}"?)' for n in get_close_matches(column, known, 1))
                raise PollwatchError(
                    f'race.toml, polls.where: the polls have no column "{column}"{hint}. '
                    "Correct or remove it."
                )


def _spellings(value: Value | list[Value]) -> set[str]:
    values = value if isinstance(value, list) else [value]
    spellings = {plain(f"{v:g}" if isinstance(v, float) else str(v)) for v in values}
    return spellings | {""} if any(v is False for v in values) else spellings
