"""The commented race.toml that `init` writes."""

import json
from collections.abc import Mapping

_TEMPLATE = """\
name = {name}

# One table for each candidate. Check the aliases on a file of posts with `pollwatch match FILE`.
{candidates}
# aliases = ["surname", "handle"]    # Whole words, in any case. Default: the name.
# exclude = ["surname airport"]      # Phrases that are not the candidate.
# poll_names = ["Party"]             # The answer or column in poll files. Default: the name.

[polls]
{polls}# since = 2026-01-01                 # Leave out earlier polls.
# feeds = ["https://example.org/polls.csv"]   # Files that `run` fetches every six hours.

[posts]
# timezone = "UTC"                   # For times that name no zone.
# keep_text_days = 90                # Drop older text and keep its windows. Default: keep all.

[forecast]
# horizon_days = 7                   # How far ahead to forecast.
# threshold = 1.0                    # Points that count as a move up or down.

# Where `run` gets posts: "bluesky" (the default; it needs no key), "x", "command" or "folder".
# [[sources]]
# kind = "folder"
# path = "incoming"

# Who is told of alerts. The variable holds an Apprise URL, such as ntfy://topic.
# [[subscribers]]
# name = "desk"
# url_env = "DESK_URL"
"""


def race_template(
    name: str,
    poll_names: Mapping[str, str],
    where: Mapping[str, str] | None = None,
    region: str | None = None,
) -> str:
    """A race whose candidates are the keys of `poll_names`."""
    tables = [
        f"[[candidates]]\nname = {_quoted(candidate)}"
        + (f"\npoll_names = [{_quoted(poll_name)}]" if poll_name != candidate else "")
        for candidate, poll_name in poll_names.items()
    ]
    pairs = ", ".join(f"{_quoted(key)} = {_quoted(value)}" for key, value in (where or {}).items())
    polls = [
        f"where = {{ {pairs} }}"
        if pairs
        else '# where = { party = "DEM" }          # Keep only rows with these values.',
        f"region = {_quoted(region)}"
        if region
        else '# region = "Ohio"                    # Default: national polls.',
    ]
    return _TEMPLATE.format(
        name=_quoted(name), candidates="\n\n".join(tables), polls="\n".join([*polls, ""])
    )


def _quoted(text: str) -> str:
    return json.dumps(" ".join(text.split()), ensure_ascii=False)  # Also a TOML string.
