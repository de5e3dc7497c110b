"""The whole monitor on a real race."""

import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta

from tests.core.support import rows_of

POST_COUNTS = {
    "Trudeau": (61_642, 76_223),
    "Scheer": (38_073, 46_357),
    "Singh": (4_971, 5_115),
    "May": (4_375, 4_384),
}
GAPS = {(4, 3): 24, (4, 9): 21, (4, 16): 19, (4, 25): 15, (5, 7): 12}


def hours(month, day, count):
    start = datetime(2019, month, day, tzinfo=UTC)
    return {f"{start + timedelta(hours=n):%Y-%m-%dT%H:%M:%SZ}" for n in range(count)}


def test_canada_2019_from_files_to_a_forecast_for_every_july_hour(cli, shared, tmp_path):
    data = shared / "data" / "canada-2019"
    shutil.copyfile(data / "race.toml", tmp_path / "race.toml")

    def run(*arguments):
        return cli("-C", tmp_path, *arguments).out

    run("import", *data.glob("posts/*_20190[3-6]*"))
    run("polls", "import", data / "polls.csv")
    run("polls", "fit")
    run("train")
    run("run", "--replay", *data.glob("posts/*_201907*"))

    forecasts = rows_of(run("export", "forecasts"))
    issued = {(row["time"], row["candidate"]) for row in forecasts}
    assert issued >= {(hour, name) for hour in hours(7, 1, 744) for name in POST_COUNTS}
    for row in forecasts:
        assert abs(sum(float(row[p]) for p in ("p_up", "p_steady", "p_down")) - 1) < 1e-3

    exported = run("export", "windows")
    windows, posts = rows_of(exported), Counter()
    for row in windows:
        posts[row["candidate"]] += int(row["posts"] or 0)
    for name, (least, most) in POST_COUNTS.items():
        assert least <= posts[name] <= most, name
    missing = {row["time"] for row in windows if row["coverage"] == "missing"}
    assert missing == {hour for day, count in GAPS.items() for hour in hours(*day, count)}

    run("import", *sorted(data.glob("posts/*_20190[47]*"), reverse=True))
    assert run("export", "windows") == exported
    assert rows_of(run("export", "forecasts")) == forecasts
