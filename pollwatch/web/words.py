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
SIMULATED = (
    "This race is simulated. Its posts and polls are made up, and say nothing about a real race."
)


def split_summary(alert: Alert) -> tuple[str, str]:
    """An alert's first sentence, and the rest. A full stop in the candidate's name ends nothing."""
    before, name, after = alert.summary.partition(alert.candidate or " ")
    sentence, stop, rest = after.partition(". ")
    return f"{before}{name}{sentence}{stop}".rstrip(), rest


def race_title(race: Race) -> str:
    """The race's name, which says so if the race is simulated."""
    unsaid = race.simulated and "simulated" not in race.name.casefold()
    return f"{race.name} (simulated)" if unsaid else race.name
