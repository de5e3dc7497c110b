"""Who each post is about, and whether it is for or against them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pollwatch.features.aim import read_posts
from pollwatch.features.matching import Matcher
from pollwatch.features.stance import StanceModel, shipped_model
from pollwatch.features.words import split_words
from pollwatch.race import Candidate, Race
from pollwatch.tables import Utf8, utf8_buffers

# Bytes of text a step, so that a step's words are still in the processor's cache when next needed.
_STEP = 400_000
# Codes that networks give to posts whose language they cannot tell, such as hashtags alone.
_NO_LANGUAGE = ("", "und", "zxx", "art", "mul", "qam", "qct", "qht", "qme", "qst", "unknown")


class Scorer:
    """Matches candidates and scores stance. Threads can share one.

    >>> scorer = Scorer([Candidate(name="Biden"), Candidate(name="Trump")], shipped_model())
    >>> scored = scorer.score(pl.Series(["Biden is great, Trump is awful"]), pl.Series(["en"]))
    >>> scored["stance"].sign().to_list()
    [1.0, -1.0]
    """

    def __init__(self, candidates: Sequence[Candidate], model: StanceModel) -> None:
        self._matcher = Matcher(candidates)
        self._model = model
        self._tables = model.vocabulary, model.weights
        self.model_id = model.id

    @classmethod
    def for_race(cls, race: Race) -> "Scorer":
        """With the model that race.toml names, or else the shipped one."""
        return cls(race.candidates, model_of(race))

    def score(self, text: pl.Series, lang: pl.Series) -> pl.DataFrame:
        """`row`, `candidate` and `stance` for each candidate in each post, in that order.

        The stance is null where the post is marked as another language than the model's.
        """
        text = text if text.dtype == pl.String else text.cast(pl.String)
        return self.score_utf8(utf8_buffers(text), lang)

    def score_utf8(self, text: Utf8, lang: pl.Series) -> pl.DataFrame:
        """The same, for a caller who has another use for the bytes."""
        data, offsets = text
        cuts = np.searchsorted(offsets, np.arange(offsets[0] + _STEP, offsets[-1], _STEP)).tolist()
        parts = []
        for start, end in zip([0, *cuts], [*cuts, len(offsets) - 1], strict=True):
            words = split_words(data, offsets[start : end + 1])
            read = read_posts(words, self._matcher.find(words), *self._tables)
            parts.append((read.rows + np.uint32(start), read.candidates, read.sums, read.lengths))
        row, candidate, sums, lengths = map(np.concatenate, zip(*parts, strict=True))
        stance = self._model.stance(sums, lengths)
        if foreign := [code for code in lang.unique().to_list() if self._is_foreign(code)]:
            stance[lang.is_in(foreign).fill_null(False).to_numpy()[row]] = np.nan
        scores = pl.Series("stance", stance, nan_to_null=True)
        return pl.DataFrame([pl.Series("row", row), pl.Series("candidate", candidate), scores])

    def _is_foreign(self, code: str | None) -> bool:
        language = (code or "").lower().replace("_", "-").partition("-")[0]
        return language != self._model.language and language not in _NO_LANGUAGE


def model_of(race: Race) -> StanceModel:
    own = race.posts.stance_model
    return StanceModel.load(race.folder / own) if own else shipped_model()
