"""Posts as twint prints them: `ID DATE TIME ZONE <USER> TEXT`."""

import re

import polars as pl

from pollwatch.inputs.posts.report import FileReport
from pollwatch.inputs.posts.rows import Rows
from pollwatch.inputs.streams import MIB

LINE = (
    r"^(?P<id>\d+) (?P<created_at>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [^<]{1,60}) "
    r"<(?P<username>\w+)> ?(?P<text>[^\r\n]*)"
)


def is_printed(head: str) -> bool:
    return re.match(LINE, head.lstrip()) is not None


class PrintedSplitter:
    limit = MIB

    def __init__(self, report: FileReport) -> None:
        self.line, self._report = 1, report

    def split(self, data: memoryview, final: bool) -> tuple[Rows, int]:
        whole = bytes(data[: self.limit]).rpartition(b"\n")
        used = len(whole[0]) + len(whole[1])
        text = pl.Series(
            whole[0].decode(errors="replace").split("\n") if used else [], dtype=pl.String
        )
        lines = pl.int_range(len(text), eager=True) + self.line
        self.line += len(text)
        cells = text.str.extract_groups(LINE).struct.unnest()
        sound = cells["id"].is_not_null()
        remark = text.str.contains(r"^\s*$|^\[[!+]\]")
        self._report.put_aside(lines.filter(~sound & ~remark), "the line is not one of twint's")
        return Rows(cells.filter(sound), lines.filter(sound)), used
