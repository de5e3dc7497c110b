"""A folder as a source: files are read as they appear or grow."""

import logging
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from threading import Event

import msgspec

from pollwatch.errors import PollwatchError
from pollwatch.inputs.posts import Report, is_post_file, read_stream, read_tail
from pollwatch.race import Race
from pollwatch.race.sources import FolderSettings
from pollwatch.store.collection import FileNote, read_file_notes, write_file_note
from pollwatch.store.db import Store
from pollwatch.store.sources import SourceState
from pollwatch.stream.batch import Batch, Receipt
from pollwatch.stream.sources.base import Batches, Clock, pause, with_deletions
from pollwatch.times import HOUR, iso

log = logging.getLogger(__name__)

_SETTLED_SCANS = 3  # A file left alone for this long is taken to be whole.
_MARK_BYTES = 4096


class Folder:
    def __init__(self, settings: FolderSettings, race: Race, store: Store, clock: Clock) -> None:
        self.name = settings.name
        self._settings, self._race, self._store, self._clock = settings, race, store, clock
        self._folder = race.folder / Path(settings.path).expanduser()
        self._faults: dict[Path, str] = {}
        if not self._folder.is_dir():
            raise PollwatchError(
                f"{race.folder / 'race.toml'}: source {self.name} watches {self._folder}, which is "
                "not a folder. Create it, or correct the path."
            )

    def follow(self, state: SourceState, stop: Event) -> Batches:
        """The cursor is when a post was last found. How far each file is read is in the store."""
        fed = int(state.cursor or 0) if (state.cursor or "").isdecimal() else int(self._clock())
        with self._store.read() as db:
            notes = read_file_notes(db, self.name)
        while True:
            now = int(self._clock())
            for path in self._files():
                for batch in self._read_news(path, notes):
                    fed = now if batch.posts.height else fed
                    yield Batch(self._signed(batch.receipt, fed, now), batch.posts)
                    pause(stop, 0)
            reached = now - self._settings.delay_seconds
            yield Batch(self._signed(Receipt(reached=reached), fed, now))
            pause(stop, self._settings.scan_seconds)

    def _signed(self, receipt: Receipt, fed: int, now: int) -> Receipt:
        error = None
        if not self._folder.is_dir():
            error = f"{self._folder} is gone."
        elif now - fed > self._settings.silence_hours * HOUR:
            error = f"no new post has come into {self._folder} since {iso(fed)}."
        return msgspec.structs.replace(
            receipt, source=self.name, inferred=True, cursor=str(fed), error=error
        )

    def _files(self) -> Iterator[Path]:
        for parent, folders, names in os.walk(self._folder):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            yield from filter(is_post_file, (Path(parent, name) for name in sorted(names)))

    def _read_news(self, path: Path, notes: dict[bytes, FileNote]) -> Iterator[Batch]:
        """What a file has gained. Each note is written once the batch before it is safe."""
        key = os.fsencode(path.relative_to(self._folder))
        for batch, note in self._progress(path, notes.get(key, FileNote())):
            if batch:
                yield batch
            if note != notes.get(key):
                with self._store.write() as db:
                    write_file_note(db, self.name, key, note)
                notes[key] = note

    def _progress(self, path: Path, note: FileNote) -> Iterator[tuple[Batch | None, FileNote]]:
        if not path.is_file():
            return
        version, report = note.version, Report()
        try:
            stat = path.stat()
            version = f"{stat.st_size} {stat.st_mtime_ns}"
            if version == note.version:
                return
            note = note if note.mark == _mark(path, note.done) else FileNote()
            while tail := read_tail(path, note.done, note.line, self._race.posts, report):
                posts, done, line = tail
                if done == note.done:
                    break
                note = FileNote("", done, line, _mark(path, done))
                yield Batch(with_deletions(Receipt(), report), posts), note
            if note.done < stat.st_size:
                # It is packed, or has no line break at its end. Either may be half written.
                if abs(time.time() - stat.st_mtime) < _SETTLED_SCANS * self._settings.scan_seconds:
                    return
                with path.open("rb") as file:
                    for posts in read_stream(file, str(path), self._race.posts, report):
                        yield Batch(Receipt(), posts), note
                yield Batch(with_deletions(Receipt(), report)), note
        except (PollwatchError, OSError) as error:
            if self._faults.get(path) != str(error):
                log.warning("Source %s leaves a file until it changes: %s", self.name, error)
            self._faults[path] = str(error)
        yield None, note._replace(version=version)


def _mark(path: Path, done: int) -> int:
    """A checksum of both ends of the part that has been read."""
    with path.open("rb") as file:
        first = file.read(min(done, _MARK_BYTES))
        file.seek(done - len(first))
        return zlib.crc32(first + file.read(len(first)))
