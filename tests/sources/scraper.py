"""A scraper for tests: `scraper.py SINCE UNTIL [QUERY]` prints rows of supply.csv.

The first line of `moods` says how this run goes wrong. Each run adds its arguments to `calls`.
"""

import csv
import json
import sys
from pathlib import Path

since, until, *query = sys.argv[1:]
with Path("calls").open("a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)

moods = Path("moods")
mood, *later = moods.read_text().split() if moods.exists() else ["well"]
if later:
    moods.write_text(" ".join(later))
if mood == "crash":
    sys.exit("login failed for password hunter2")

with Path("supply.csv").open(newline="", encoding="utf-8") as file:
    header, *rows = csv.reader(file)
time, text = header.index("created_at"), header.index("text")
words = [word.strip('"').lower() for word in query[0].split(" OR ")] if query else [""]
rows = [row for row in rows if since <= row[time] <= until]
rows = [row for row in rows if any(word in row[text].lower() for word in words)]
rows = {"well": rows, "half": [row for row in rows if row[time][11:] >= "12"], "mute": []}[mood]
sys.stdout.reconfigure(encoding="utf-8", newline="")
csv.writer(sys.stdout).writerows([header, *rows])
