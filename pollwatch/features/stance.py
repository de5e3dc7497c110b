"""The stance model: its file, and how its sums become a stance."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pollwatch.errors import PollwatchError
from pollwatch.features.aim import fill_vocabulary
from pollwatch.features.matching import Keys
from pollwatch.features.terms import (
    FEATURE_VERSION,
    FIRST_WORD,
    PAIR_BITS,
    PAIR_CHECK,
    Codes,
    Slot,
    Small,
    Vocabulary,
    Weights,
)

# A post is supportive above this stance, and opposing below minus this.
STANCE_THRESHOLD = 0.25
SHIPPED_MODEL = Path(__file__).with_name("stance-en.npz")
_SURE = 0.7  # From this chance that a post takes a side, its stance counts in full.

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class StanceModel:
    """Two logistic models over the same terms: for or against, and whether there is a stance.

    A term has a few traits, and `mix` says how much each trait counts in each slot.
    """

    language: str
    keys: Keys  # The known words.
    terms: Small  # Each word's term. Words such as "he" and "she" share one.
    roles: NDArray[np.uint8]  # By term.
    traits: NDArray[np.int16]  # By question, trait and term.
    mix: Floats  # By question, slot * 2 + negated, and trait.
    pair_codes: Codes
    pairs: NDArray[np.int16]  # By pair and question.
    bias: Floats  # By question.

    @classmethod
    def load(cls, path: Path) -> "StanceModel":
        fix = "Make one with `pollwatch stance train`."
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as saved:
                if saved["version"] != FEATURE_VERSION:
                    raise PollwatchError(f"{path}: the model is for another pollwatch. {fix}")
                arrays: dict[str, Any] = {field.name: saved[field.name] for field in fields(cls)}
        except OSError as error:
            raise PollwatchError(f"{path}: {error.strerror}, so no stance model. {fix}") from None
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
            raise PollwatchError(f"{path}: this is not a stance model. {fix}") from None
        model = cls(str(arrays.pop("language")), **arrays)
        if not model._is_whole():
            raise PollwatchError(f"{path}: the stance model is damaged. {fix}")
        return model

    def save(self, path: Path) -> None:
        draft = path.with_name(f".{path.name}.part")
        with draft.open("wb") as file:
            arrays = {field.name: getattr(self, field.name) for field in fields(self)}
            np.savez_compressed(file, version=FEATURE_VERSION, **arrays)
        draft.replace(path)

    @cached_property
    def id(self) -> str:
        """A digest that changes whenever the scores would."""
        digest = hashlib.sha256(bytes([FEATURE_VERSION]))
        for field in fields(self):
            digest.update(np.asarray(getattr(self, field.name)).tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return make_vocabulary(self.keys, self.terms, self.roles)

    @cached_property
    def weights(self) -> Weights:
        # Not a matrix product, whose rounding differs between processors.
        terms = np.zeros((2, 2 * len(Slot), len(self.roles)), np.float32)
        for question, slot, trait in zip(*np.nonzero(self.mix), strict=True):
            terms[question, slot] += self.mix[question, slot, trait] * self.traits[question, trait]
        pairs = np.zeros((1 << PAIR_BITS, 4), np.int16)  # Four, so that no row spans cache lines.
        places = self.pair_codes >> 32 - PAIR_BITS
        pairs[places, :2], pairs[places, 2] = self.pairs, self.pair_codes & PAIR_CHECK
        return Weights(np.column_stack([*np.rint(terms).astype(np.int16).reshape(2, -1)]), pairs)

    def stance(self, sums: Floats, lengths: Small) -> Floats:
        """The chance of "for" less that of "against", drawn to 0 if there may be no stance."""
        side, strength = np.tanh((sums * damping(lengths)[:, None] + self.bias) / 2).T
        stance: Floats = (side * np.minimum(1, (1 + strength) / (2 * _SURE))).astype(np.float32)
        return stance

    def _is_whole(self) -> bool:
        """Kernels do not check their indexes, so the arrays must fit together."""
        terms, pairs = self.roles.size, self.pair_codes.size
        traits = self.mix.size // (4 * len(Slot))
        wanted = (
            (self.keys, "u8", (self.keys.size,)),
            (self.terms, "i4", (self.keys.size,)),
            (self.roles, "u1", (terms,)),
            (self.traits, "i2", (2, traits, terms)),
            (self.mix, "f4", (2, 2 * len(Slot), traits)),
            (self.pair_codes, "u4", (pairs,)),
            (self.pairs, "i2", (pairs, 2)),
            (self.bias, "f4", (2,)),
        )
        if any(array.dtype != dtype or array.shape != shape for array, dtype, shape in wanted):
            return False
        return terms >= FIRST_WORD and bool(((self.terms >= 0) & (self.terms < terms)).all())


@cache
def shipped_model() -> StanceModel:
    return StanceModel.load(SHIPPED_MODEL)


def make_vocabulary(keys: Keys, terms: Small, roles: NDArray[np.uint8]) -> Vocabulary:
    size = 1 << (3 * len(keys) + 1).bit_length()
    vocabulary = Vocabulary(np.zeros(size, np.uint64), np.zeros(size, np.int32), roles)
    fill_vocabulary(vocabulary, keys, terms)
    return vocabulary


def damping(lengths: Small) -> NDArray[np.float64]:
    """What each term of a post counts for: a long post says more, but not in proportion."""
    root: NDArray[np.float64] = np.sqrt(lengths + 4.0)
    return 2.5 / (root * np.sqrt(root))
