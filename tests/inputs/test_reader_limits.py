"""Input past a limit is refused after little work, in a process with little memory."""

import gzip
import io
import itertools
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from pollwatch.errors import PollwatchError
from pollwatch.inputs.posts import Report, read_stream
from pollwatch.race.posts import PostSettings
from tests.inputs.files import AT_NOON, as_lines, as_workbook, read

MIB = 1 << 20
HEADER = b"id,date,text\n"
POST = {"id": 1, "date": AT_NOON, "text": "Ash"}


class Endless(io.RawIOBase):
    def __init__(self, start, repeated):
        self.pieces = itertools.chain([start], itertools.repeat(repeated * 1000))
        self.left, self.given = b"", 0

    def readinto(self, buffer):
        self.left = self.left or next(self.pieces)
        size = min(len(buffer), len(self.left))
        buffer[:size], self.left = self.left[:size], self.left[size:]
        self.given += size
        return size


@pytest.mark.parametrize(
    ("start", "repeated", "message"),
    [
        (b"a", b"a", "line 1: the header is over the limit"),
        (HEADER + b'1,2,"', b"a", "line 2: a record is over the limit of 1 MiB"),
        (HEADER, b",", "line 2: a record is over the limit of 1 MiB"),
        (HEADER, b'""x\n', "records read are broken"),
        (as_lines([POST]).encode() + b'{"text": "', b"a", "line 2: .* over the limit of 16 MiB"),
        (b'[{"a":', b"[", "line 1: a record is over the limit of 16 MiB"),
    ],
)
def test_endless_input_is_refused_early(start, repeated, message):
    source = Endless(start, repeated)
    with pytest.raises(PollwatchError, match=message):
        list(read_stream(source, "posts", PostSettings(), Report()))
    assert source.given < 32 * MIB


def test_a_record_nested_too_deeply_is_set_aside():
    deep = '{"a":' * 100_000 + "1" + "}" * 100_000 + "\n"
    posts, report = read(deep + as_lines([POST]))
    assert posts.height == 1
    assert "line 1: the record is nested deeper than the limit of 100" in report.describe()
    with pytest.raises(PollwatchError, match="nested deeper"):
        read(f"[{deep}]")


def repeating_parquet():
    text = pa.DictionaryArray.from_arrays(pa.array([0] * 60_000, pa.int32()), ["a" * 90_000])
    file = io.BytesIO()
    pq.write_table(pa.table({"date": [AT_NOON] * 60_000, "text": text}), file, store_schema=False)
    return file.getvalue()


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
from pathlib import Path
from pollwatch.errors import PollwatchError
from pollwatch.inputs.posts import Report, read_posts
from pollwatch.inputs.table import read_table
from pollwatch.race.posts import PostSettings

for path in sorted(Path(sys.argv[1]).iterdir()):
    for read in (lambda: list(read_posts([path], PostSettings(), Report())),
                 lambda: read_table(path, lambda row: "text" in row)):
        try:
            read()
        except PollwatchError as error:
            print(error)
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_bombs_of_gigabytes_are_refused_in_little_memory(tmp_path):
    corners = '<row r="1"><c r="A1"><v>1</v></c></row><row><c r="XFD1048576"><v>1</v></c></row>'
    bombs = {
        "letters.gz": gzip.compress(HEADER) + gzip.compress(b"a" * 8 * MIB) * 500,
        "blank-lines.zst": zstandard.compress(HEADER) + zstandard.compress(b"\n" * 8 * MIB) * 500,
        "spaces.json.gz": gzip.compress(b"[{}") + gzip.compress(b" " * 8 * MIB) * 500,
        "far-cell.xlsx": as_workbook(corners),
        "one-text.parquet": repeating_parquet(),
    }
    for name, content in bombs.items():
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-c", CAPPED, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    *messages, peak_kilobytes = done.stdout.splitlines()
    assert len(messages) == 2 * len(bombs)
    assert all("limit" in message for message in messages), messages
    assert int(peak_kilobytes) < 600_000
