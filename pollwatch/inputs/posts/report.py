"""What was read from each file, and what was set aside."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from pollwatch.errors import PollwatchError

LISTED_LINES = 20
HOPELESS_LINES = 50_000


@dataclass
class FileReport:
    name: str
    posts: int = 0
    ignored: int = 0  # Sound records that are no posts: likes, follows, notices, empty pages.
    causes: Counter[str] = field(default_factory=Counter)  # How many lines each cause set aside.
    lines: dict[str, list[int]] = field(default_factory=dict)  # The first of them, by cause.
    notes: Counter[str] = field(default_factory=Counter)  # How many posts each remark is about.
    deleted_ids: list[str] = field(default_factory=list)
    deleted_authors: list[str] = field(default_factory=list)

    @property
    def set_aside(self) -> int:
        return self.causes.total()

    @property
    def is_hopeless(self) -> bool:
        """Whether reading on would only delay the refusal."""
        return self.set_aside > max(HOPELESS_LINES, 100 * (self.posts + self.ignored))

    def put_aside(self, lines: Iterable[int], cause: str) -> None:
        if numbers := list(lines):
            self.causes[cause] += len(numbers)
            self.lines[cause] = sorted({*self.lines.get(cause, ()), *numbers})[:LISTED_LINES]

    def note(self, posts: int, remark: str) -> None:
        if posts:
            self.notes[remark] += posts

    def refuse_if_mostly_broken(self) -> None:
        if self.set_aside > self.posts + self.ignored:
            cause = max(sorted(self.causes), key=self.causes.__getitem__)
            total = self.set_aside + self.posts + self.ignored
            raise PollwatchError(
                f"{self.name}, line {self.lines[cause][0]}: {cause}. {self.set_aside:,} of the "
                f"{total:,} records read are broken, so the file is refused. Fix or remove them."
            )

    def describe(self) -> list[str]:
        remarks = [f"{self.name}: {_count(n, 'post')}: {note}." for note, n in self.notes.items()]
        return [self._describe(cause) for cause in sorted(self.causes)] + remarks

    def _describe(self, cause: str) -> str:
        lines, count = self.lines[cause], self.causes[cause]
        place = ("line " if len(lines) == 1 else "lines ") + ", ".join(map(str, lines))
        more = ", ..." if count > len(lines) == LISTED_LINES else ""
        return f"{self.name}, {place}{more}: {cause}. Set aside {_count(count, 'record')}."


@dataclass
class Report:
    """Filled in as files are read."""

    files: list[FileReport] = field(default_factory=list)
    passed_over: list[str] = field(
        default_factory=list
    )  # Empty files and other kinds, in a folder.

    def start(self, name: str) -> FileReport:
        self.files.append(FileReport(name))
        return self.files[-1]

    @property
    def posts(self) -> int:
        return sum(file.posts for file in self.files)

    @property
    def set_aside(self) -> int:
        return sum(file.set_aside for file in self.files)

    @property
    def deleted_ids(self) -> list[str]:
        """Posts that their authors deleted."""
        return [post for file in self.files for post in file.deleted_ids]

    @property
    def deleted_authors(self) -> list[str]:
        """Accounts that were deleted, with all their posts."""
        return [author for file in self.files for author in file.deleted_authors]

    def warnings(self) -> list[str]:
        """Whatever the user should know beyond the number of posts, one message each."""
        messages = [message for file in self.files for message in file.describe()]
        if self.passed_over:
            others = _count(len(self.passed_over), "other file")
            messages.append(f"Passed over {others}, such as {self.passed_over[0]}.")
        return messages

    def describe(self) -> str:
        read = f"Read {_count(self.posts, 'post')} from {_count(len(self.files), 'file')}"
        aside = f" and set aside {_count(self.set_aside, 'record')}" if self.set_aside else ""
        return "\n".join([*self.warnings(), f"{read}{aside}."])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
