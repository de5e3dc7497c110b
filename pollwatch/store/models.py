"""Model bundles: immutable `models/VERSION/` folders, and which one is active. No numpy here."""

import hashlib
import logging
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pollwatch.errors import PollwatchError
from pollwatch.store.db import Db, Store, get_state, set_state

FORMAT = 1
_VERSION = re.compile(r"\d{8}T\d{2}-[0-9a-f]{8}")
_REMEDY = "Run `pollwatch train`, or pick another with `pollwatch models use`."

log = logging.getLogger(__name__)


class ShapeletSummary(msgspec.Struct, frozen=True):
    feature: str
    values: list[float]  # One a step, in deviations from the candidate's usual level.
    direction: str  # What a match foretells: "up" or "down".
    weight: float  # Its share of the post model, from 0 to 1.
    lead_days: float | None = None  # The age at which a match says most.


class ModelSummary(msgspec.Struct, frozen=True):
    trained_from: int
    trained_until: int  # It scores this time and later ones only.
    step: int
    matching: int | None  # Which aliases and stance model made the features; None for counts.
    horizon_days: int
    threshold: float
    samples: int
    moves: int
    uses_posts: bool  # If not, its forecasts are those of the polls alone.
    skill: float  # Brier skill over the polls alone, out of fold. Only a backtest is a fair test.
    weights: dict[str, float]  # Each feature's share of the post model; all 0 without posts.
    shapelets: list[ShapeletSummary]  # The weightiest first.
    version: str = ""


class Bundle(NamedTuple):
    summary: ModelSummary
    description: dict[str, Any]
    arrays: bytes  # An .npz file.


class _Manifest(msgspec.Struct):
    format: int
    checksum: str
    summary: ModelSummary
    description: dict[str, Any]


def checksum(bundle: Bundle) -> str:
    """Of everything but the version, which is made from it."""
    # As it will be read back, when a 3 that stands for a float has become 3.0.
    unnamed = msgspec.convert(msgspec.to_builtins(bundle.summary) | {"version": ""}, ModelSummary)
    described = msgspec.json.encode([unnamed, bundle.description], order="sorted")
    return hashlib.sha256(described + bundle.arrays).hexdigest()


def active_version(db: Db) -> str | None:
    version: str | None = get_state(db, "model")
    return version


def activate(db: Db, version: str) -> None:
    """A running monitor takes the model up at its next step."""
    set_state(db, "model", version)


def read_active_model(store: Store) -> ModelSummary | None:
    """The active model's summary; None if there is none, or it is damaged."""
    with store.read() as db:
        version = active_version(db)
    with suppress(PollwatchError):
        return read_bundle(store.folder, version).summary if version else None
    return None


def read_model_problem(db: Db) -> str | None:
    """Why the monitor last refused the active model."""
    problem: str | None = get_state(db, "model_problem")
    return problem


def list_models(folder: Path) -> list[ModelSummary]:
    """The sound bundles, oldest first."""
    summaries = []
    for path in sorted((folder / "models").glob("[0-9]*")):
        try:
            summaries.append(read_bundle(folder, path.name).summary)
        except PollwatchError as error:
            log.warning("%s", error)
    return summaries


def read_bundle(folder: Path, version: str) -> Bundle:
    path = folder / "models" / version
    if not (_VERSION.fullmatch(version) and path.is_dir()):
        raise PollwatchError(f'There is no model "{version}". See `pollwatch models list`.')
    try:
        return _checked(path, (path / "model.json").read_bytes(), (path / "model.npz").read_bytes())
    except OSError as error:
        raise PollwatchError(f"{error.filename}: {error.strerror}. {_REMEDY}") from None


def write_bundle(folder: Path, bundle: Bundle) -> None:
    """Build the folder aside and rename it, so that no reader meets half a model."""
    path = folder / "models" / bundle.summary.version
    with suppress(PollwatchError):
        read_bundle(folder, path.name)
        return
    path.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".new-", dir=path.parent) as aside:
        draft = Path(aside, path.name)
        draft.mkdir()
        for name, content in ("model.json", _manifest(bundle)), ("model.npz", bundle.arrays):
            with (draft / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        shutil.rmtree(path, ignore_errors=True)  # A damaged copy.
        draft.rename(path)


def pack_model(folder: Path, version: str) -> bytes:
    """A bundle as one message, for `install_model` on another host."""
    bundle = read_bundle(folder, version)
    return _manifest(bundle).replace(b"\n", b"") + b"\n" + bundle.arrays


def install_model(store: Store, packed: bytes) -> ModelSummary:
    """Check a packed bundle, publish it and make it the active one. Repeating it is harmless."""
    manifest, _, arrays = packed.partition(b"\n")
    return publish(store, _checked("The model that was received", manifest, arrays))


def publish(store: Store, bundle: Bundle) -> ModelSummary:
    with store.write() as db:
        write_bundle(store.folder, bundle)
        activate(db, bundle.summary.version)
    return bundle.summary


def _manifest(bundle: Bundle) -> bytes:
    manifest = _Manifest(FORMAT, checksum(bundle), bundle.summary, bundle.description)
    return msgspec.json.format(msgspec.json.encode(manifest))


def _checked(place: Path | str, text: bytes, arrays: bytes) -> Bundle:
    try:
        if (found := msgspec.json.decode(text, type=dict).get("format")) != FORMAT:
            raise PollwatchError(
                f"{place}: the model's format is {found}, but this pollwatch reads {FORMAT}. "
                f"{_REMEDY}"
            )
        manifest = msgspec.json.decode(text, type=_Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise PollwatchError(f"{place}: model.json is damaged ({error}). {_REMEDY}") from None
    bundle = Bundle(manifest.summary, manifest.description, arrays)
    version = bundle.summary.version
    named = _VERSION.fullmatch(version) and manifest.checksum.startswith(version[-8:])
    if not named or checksum(bundle) != manifest.checksum:
        raise PollwatchError(f"{place}: the model is damaged (wrong checksum). {_REMEDY}")
    return bundle
