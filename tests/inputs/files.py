"""Small files for the readers' tests, and short ways to read them."""

import csv
import io
import json
import zipfile
from xml.sax.saxutils import escape

import polars as pl

from pollwatch.inputs.posts import Report, read_stream
from pollwatch.inputs.spellings import readings
from pollwatch.inputs.values import in_utc
from pollwatch.race.posts import PostSettings
from pollwatch.tables import POSTS

NOON = 1_561_982_400
AT_NOON = "2019-07-01T12:00:00Z"


def tweet_id(time, sequence=1):
    return str((time * 1000 + 417 - 1_288_834_974_657) << 22 | 345 << 12 | sequence)


def as_csv(rows, **dialect):
    """Rows are lists, or dicts whose keys make the header."""
    if isinstance(rows[0], dict):
        rows = [list(rows[0]), *(row.values() for row in rows)]
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_parquet(rows):
    file = io.BytesIO()
    pl.DataFrame(rows).write_parquet(file)
    return file.getvalue()


def as_workbook(*sheets):
    """A sheet is a list of rows, or the XML of its rows."""
    space = "http://schemas.openxmlformats.org"
    links = f"{space}/officeDocument/2006/relationships"
    numbers = range(1, len(sheets) + 1)
    names = "".join(f'<sheet name="S{n}" sheetId="{n}" r:id="s{n}"/>' for n in numbers)
    parts = "".join(
        f'<Relationship Id="s{n}" Type="{links}/worksheet" Target="worksheets/sheet{n}.xml"/>'
        for n in numbers
    )
    book = f'<Relationship Id="b" Type="{links}/officeDocument" Target="xl/workbook.xml"/>'
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{parts}</Relationships>")
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{links}"><sheets>{names}</sheets></workbook>'
        )
        for n, rows in zip(numbers, sheets, strict=True):
            xml = rows if isinstance(rows, str) else "".join(map(_row, range(1, 99), rows))
            archive.writestr(
                f"xl/worksheets/sheet{n}.xml",
                f"<worksheet><sheetData>{xml}</sheetData></worksheet>",
            )
    return file.getvalue()


def _row(number, values):
    cells = (
        f'<c r="{column}{number}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        if isinstance(value, str)
        else f'<c r="{column}{number}"><v>{value}</v></c>'
        for column, value in zip("ABCDEFGH", values, strict=False)
    )
    return f'<row r="{number}">{"".join(cells)}</row>'


def read(content, **settings):
    """A file's posts and what was reported about it."""
    data = content.encode() if isinstance(content, str) else content
    report = Report()
    batches = list(read_stream(data, "posts", PostSettings(**settings), report))
    assert all(batch.schema == POSTS for batch in batches)
    return pl.concat([POSTS.to_frame(), *batches]), report


def column(name, content, **settings):
    return read(content, **settings)[0][name].to_list()


def lines_set_aside(report):
    return sorted(line for lines in report.files[0].lines.values() for line in lines)


def to_times(column, zone="UTC"):
    found = readings(column)
    return in_utc(found["day_first"], found["offset"], zone)
