"""What a backfill filled and what remains, in words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pollwatch.stream.gaps import LONGEST_GAP, Hole, outside
from pollwatch.times import DAY, HOUR, iso


def describe(before: Sequence[Hole], after: Sequence[Hole], names: Sequence[str]) -> list[str]:
    """A line for each span, and one that sums them up."""
    if not before:
        return ["No gaps and no abnormally low days."]
    left = defaultdict(list)
    for hole in after:
        left[hole.candidate, hole.low].append((hole.start, hole.end))
    filled = [part for hole in before for part in outside(hole, left[hole.candidate, hole.low])]
    summary = f"Filled {_total(filled)}. Remaining: {_total(after)}."
    return [*_lines("Filled ", filled, names), *_lines("Remains", after, names), summary]


def _lines(verb: str, holes: Sequence[Hole], names: Sequence[str]) -> Iterator[str]:
    alike = defaultdict(set)
    for hole in holes:
        alike[hole.start, hole.end, hole.low].add(hole.candidate)
    for (start, end, low), whose in sorted(alike.items()):
        what = "low day" if low else f"gap of {(end - start) // HOUR:,} h"
        who = "every candidate" if whose == set(names) else ", ".join(sorted(whose))
        long = end - start > LONGEST_GAP and verb == "Remains"
        hint = "; so long a gap is asked for only with --since" * long
        yield f"{verb}  {iso(start)} to {iso(end)}  {what}, {who}{hint}"


def _total(holes: Sequence[Hole]) -> str:
    hours = {t for hole in holes if not hole.low for t in range(hole.start, hole.end, HOUR)}
    days = {hole.start // DAY for hole in holes if hole.low}
    return f"{len(hours):,} h of gaps and {len(days):,} low {'day' if len(days) == 1 else 'days'}"
