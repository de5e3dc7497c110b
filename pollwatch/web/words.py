"""The page's names for the things that the store keeps as codes."""

from pollwatch.race import Race
from pollwatch.store.alerts import Alert

FEATURES = {
    "posts": "Posts",
    "authors": "Distinct authors",
    "reposts": "Reposts",
    "replies": "Replies",
    "supportive": "Supportive posts",
    "opposing": "Opposing posts",
    "supportive_authors": "Supportive authors",
    "opposing_authors": "Opposing authors",
    "stance": "Mean stance",
    "share": "Share of conversation",
}
KINDS = {
    "trend-change": "Trend change",
    "poll-move": "Poll move",
    "surge": "Surge",
    "outage": "Outage",
    "test": "Trial",
}
VERDICTS = {
    "skill": "Posts showed skill",
    "no-skill": "Posts showed no skill",
    "unclear": "Skill is unproven",
    "too-few-moves": "Too few poll moves to tell",
}
HEALTH = {
    "ok": "Collecting now",
    "degraded": "Collecting, with problems",
    "stopped": "Not collecting",
}
METHODS = {"state-space": "State space", "forest": "Forest"}
POPULATIONS = {"lv": "likely voters", "rv": "registered voters", "v": "voters", "a": "adults"}
STEPS = {3_600: "hour", 86_400: "day", 604_800: "week"}
LEVEL = "A flat shapelet is a level: what counts is being above or below the usual."
SIMULATED = (
    "This race is simulated. Its posts and polls are made up, and say nothing about a real race."
)


def split_summary(alert: Alert) -> tuple[str, str]:
    """An alert's first sentence, and the rest.

    A forecast's rest is the backtest's verdict of its day. The page gives the present one instead.
    """
    sentence, rest = _split(alert, ". ")
    return (f"{sentence}." if rest else sentence), "" if alert.kind == "trend-change" else rest


def heading(alert: Alert) -> str:
    """The first sentence, without a forecast's odds, which its view sets out below."""
    claim, odds = _split(alert, ": ")
    return f"{claim}." if odds and alert.kind == "trend-change" else split_summary(alert)[0]


def _split(alert: Alert, mark: str) -> tuple[str, str]:
    """The summary before and after a mark. One within the candidate's name does not count."""
    before, name, after = alert.summary.partition(alert.candidate or " ")
    first, _, rest = after.partition(mark)
    return before + name + first, rest


def race_title(race: Race) -> str:
    """The race's name, which says so if the race is simulated."""
    unsaid = race.simulated and "simulated" not in race.name.casefold()
    return f"{race.name} (simulated)" if unsaid else race.name
