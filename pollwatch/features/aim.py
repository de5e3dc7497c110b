"""Working out whom each word of a post is aimed at, and summing the words' weights.

The loops prefer arithmetic to `if`, because a processor cannot predict branches on text.
"""

import numpy as np

from pollwatch.features import letters as gap
from pollwatch.features import scenes
from pollwatch.features.matching import CANDIDATE, END, ROW, START, Ints, Keys
from pollwatch.features.scanning import Bytes, fetch_early
from pollwatch.features.scenes import GOES_ON, NEAR, NEW_CLAUSE, NEW_SENTENCE
from pollwatch.features.terms import (
    ASK,
    EDGE,
    HANDLE,
    PAIR_BITS,
    PAIR_CHECK,
    RIVAL,
    SHOUT,
    STEP,
    STRANGER,
    TAG,
    TARGET,
    UNKNOWN,
    Codes,
    Readings,
    Role,
    Slot,
    Small,
    Vocabulary,
    Weights,
)
from pollwatch.features.words import BASE, CAPITAL, HASHTAG, IN_HANDLE, IN_HASHTAG, SIGNS, Words
from pollwatch.jit import kernel

_BREAKS = np.full(gap.ASK + 1, NEW_SENTENCE)  # By the gap after a word.
_BREAKS[: gap.HYPHEN + 1], _BREAKS[[gap.AMPERSAND, gap.PAUSE]] = GOES_ON, NEW_CLAUSE
_KINDS = np.full(HANDLE + 2, scenes.PLAIN, np.uint8)  # By term. The last is for all the others.
_KINDS[[STRANGER, HANDLE]] = scenes.BY_STRANGER
_KINDS[[TARGET, RIVAL]] = scenes.THE_TARGET, scenes.A_RIVAL
_EARLY = 32  # Words. The tables outgrow the cache, so what a word needs is sent for early.
_PAIR_SHIFT = np.uint64(32 - PAIR_BITS)


def read_posts(
    words: Words, hits: Ints, vocabulary: Vocabulary, weights: Weights, keep_codes: bool = False
) -> Readings:
    """Read each post once for each candidate whom it names."""
    sizes = 3 * np.diff(words.bounds)[hits[:, ROW]]
    longest = int(sizes.max(initial=0)) + 4
    readings = Readings(
        np.empty(len(hits), np.uint32),
        np.empty(len(hits), np.uint16),
        np.empty(len(hits), np.int32),
        np.empty((len(hits), 2), np.float32),
        np.empty((sizes.sum() if keep_codes else longest, 2), np.uint32),
    )
    scratch = np.empty((6, longest), np.int32)
    count = _read(words, hits, vocabulary, weights, readings, keep_codes, *scratch)
    return Readings._make([*(column[:count] for column in readings[:-1]), readings.codes])


@kernel(_nrt=False)
def fill_vocabulary(vocabulary: Vocabulary, keys: Keys, terms: Small) -> None:
    for at in range(len(keys)):
        place = _place(vocabulary.keys, keys[at])
        vocabulary.keys[place], vocabulary.terms[place] = keys[at], terms[at]


@kernel(_nrt=False, inline="always")
def _home(table: Keys, key: np.uint64) -> np.uint64:
    return key * BASE >> np.uint64(40) & np.uint64(len(table) - 1)


@kernel(_nrt=False, inline="always")
def _place(table: Keys, key: np.uint64) -> np.uint64:
    """Where a key is or would go. Two places are tried at once, so one try nearly always does."""
    mask = np.uint64(len(table) - 1)
    place = _home(table, key)
    while True:
        place ^= np.uint64(min(table[place], table[place] ^ key) != 0)
        if min(table[place], table[place] ^ key) == 0:
            return place
        place = place + np.uint64(2) & mask


@kernel(_nrt=False)
def _read(
    words: Words,
    hits: Ints,
    vocabulary: Vocabulary,
    weights: Weights,
    out: Readings,
    keep_codes: bool,
    known: Small,
    masked: Small,
    terms: Small,
    breaks: Small,
    cues: Small,
    ahead: Small,
) -> int:
    count = first = used = 0
    while first < len(hits):
        row, end = hits[first, ROW], first
        while end < len(hits) and hits[end, ROW] == row:
            end += 1
        start, size = words.bounds[row], words.bounds[row + 1] - words.bounds[row]
        _look_up(words, start, vocabulary, known[:size])
        candidate = _next_candidate(hits[first:end], -1)
        while candidate >= 0:
            _mask_names(known[:size], hits[first:end], start, candidate, masked)
            length = _make_terms(words, start, masked[:size], vocabulary.roles, terms, breaks)
            codes = out.codes[used : used + length]
            _look_ahead(terms[:length], breaks, vocabulary.roles, cues, ahead)
            _aim(terms[:length], cues, ahead, len(vocabulary.roles), weights, codes)
            out.rows[count], out.candidates[count], out.lengths[count] = row, candidate, length
            out.sums[count, 0], out.sums[count, 1] = _sum(codes, weights)
            used += length * keep_codes
            count += 1
            candidate = _next_candidate(hits[first:end], candidate)
        first = end
    return count


@kernel(_nrt=False, inline="always")
def _next_candidate(hits: Ints, after: int) -> int:
    least = -1
    for hit in range(len(hits)):
        if hits[hit, CANDIDATE] > after and (least < 0 or hits[hit, CANDIDATE] < least):
            least = hits[hit, CANDIDATE]
    return least


@kernel(_nrt=False, inline="always")
def _look_up(words: Words, start: int, vocabulary: Vocabulary, known: Small) -> None:
    for at in range(len(known)):
        coming = words.keys[np.uint64(min(start + at + _EARLY, words.bounds[-1] - 1))]
        fetch_early(vocabulary.keys, _home(vocabulary.keys, coming))
        fetch_early(vocabulary.terms, _home(vocabulary.keys, coming))
        style = words.styles[np.uint64(start + at)]
        term = vocabulary.terms[_place(vocabulary.keys, words.keys[np.uint64(start + at)])]
        term = STRANGER if (term == UNKNOWN) & (style & CAPITAL != 0) else term
        known[at] = HANDLE if style & IN_HANDLE else term


@kernel(_nrt=False, inline="always")
def _mask_names(known: Small, hits: Ints, start: int, target: int, masked: Small) -> None:
    for at in range(len(known)):
        masked[at] = known[at]
    for hit in range(len(hits)):
        for at in range(hits[hit, START] - start, hits[hit, END] - start):
            is_target = hits[hit, CANDIDATE] == target or masked[at] == TARGET
            masked[at] = TARGET if is_target else RIVAL


@kernel(_nrt=False)
def _is_name(term: int) -> bool:
    return (term == TARGET) | (term == RIVAL)


@kernel(_nrt=False)
def _make_terms(
    words: Words, start: int, masked: Small, roles: Bytes, terms: Small, breaks: Small
) -> int:
    """Write the terms and the break before each, with one term for a name or a list of names."""
    count, pending = 0, NEW_SENTENCE
    led_by = after = gap.STOP  # The gaps on either side of the last term.
    for at in range(len(masked)):
        term, style = masked[at], words.styles[np.uint64(start + at)]
        role = roles[np.uint64(term)]
        pending = max(pending, NEW_CLAUSE * (role == Role.CONTRAST))
        if at and (term >= STRANGER) & (term <= HANDLE) | (style & HASHTAG != 0):
            terms[np.uint64(count)], breaks[np.uint64(count)] = TAG, max(pending, NEW_CLAUSE)
            last_style = words.styles[np.uint64(start + at - 1)]
            is_tag = (style & HASHTAG != 0) & (last_style & IN_HASHTAG != 0)
            count, pending = count + is_tag, pending * (not is_tag)

            last = terms[np.uint64(count - 1)]
            same_handle = (style & (IN_HANDLE | SIGNS) == IN_HANDLE) & (last <= HANDLE)
            is_new_name = _is_name(term)
            if same_handle | (pending == GOES_ON) & _one_name(last, term):
                count, is_new_name, after = count - 1, is_new_name and not _is_name(last), led_by
                term, pending = min(term, last) if same_handle else max(term, last), breaks[count]
            if is_new_name and count:
                joins = count > 1 and not pending and roles[terms[count - 1]] == Role.CONJUNCTION
                before = count - 1 - joins
                if not _is_name(terms[before]):
                    _split_at_conjunction(terms, breaks, roles, count * (pending == GOES_ON))
                elif _is_listed(words, start, masked, roles, at, gap.AMPERSAND if joins else after):
                    count, term, pending = before, min(term, terms[before]), breaks[before]
                else:
                    pending = max(pending, NEW_CLAUSE)

        terms[np.uint64(count)], breaks[np.uint64(count)] = term, pending
        led_by, after = after, words.gaps[np.uint64(start + at)]
        pending = _BREAKS[after] * ((after != gap.STOP) | (role != Role.TITLE))
        terms[np.uint64(count + 1)] = SHOUT if after == gap.SHOUT else ASK
        breaks[np.uint64(count + 1)] = GOES_ON
        count += 1 + (after >= gap.SHOUT)
    return count


@kernel(_nrt=False)
def _one_name(last: int, term: int) -> bool:
    """Whether two neighbours are parts of one name, as a first name and an alias are."""
    alike = (term == last) | (term == STRANGER) | (last == STRANGER)
    both = (min(last, term) >= STRANGER) & (max(last, term) <= RIVAL) & alike
    return both | (last == UNKNOWN) & _is_name(term)


@kernel(_nrt=False)
def _is_listed(words: Words, start: int, masked: Small, roles: Bytes, at: int, before: int) -> bool:
    """Whether the name at `at` goes on a list of names, rather than starting a clause."""
    end = min(len(masked), at + NEAR) - 1
    while (
        at < end and STRANGER <= masked[at + 1] <= HANDLE and words.gaps[start + at] <= gap.HYPHEN
    ):
        at += 1
    after = words.gaps[start + at] if at + 1 < len(masked) else gap.STOP
    role = roles[masked[at + 1]] if after <= gap.HYPHEN else Role.PLAIN.value
    if before == gap.AMPERSAND:
        return role != Role.SINGULAR_VERB
    return before == gap.PAUSE and (role == Role.CONJUNCTION or gap.AMPERSAND <= after <= gap.PAUSE)


@kernel(_nrt=False)
def _split_at_conjunction(terms: Small, breaks: Small, roles: Bytes, name: int) -> None:
    """Start a clause at the last "and" between two names: "love one and hate the other"."""
    conjunction = 0
    for at in range(name - 1, -1, -1):
        if _is_name(terms[at]) and conjunction:
            breaks[conjunction] = NEW_CLAUSE
        if _is_name(terms[at]) or breaks[at]:
            return
        if not conjunction and roles[terms[at]] == Role.CONJUNCTION:
            conjunction = at


@kernel(_nrt=False)
def _look_ahead(terms: Small, breaks: Small, roles: Bytes, cues: Small, ahead: Small) -> None:
    """Going backwards, give each term its cue and the trail of the next name."""
    trail = np.uint8(0)
    for back in range(len(terms)):
        at = np.uint64(len(terms) - 1 - back)
        term, before = np.uint64(terms[at]), breaks[at]
        kind = _KINDS[min(term, np.uint64(HANDLE + 1))]
        cues[at] = before + max(kind, scenes.NEGATES * (roles[term] == Role.NEGATOR))
        ahead[at] = trail
        if _is_name(terms[at]):
            trail = scenes.NEXT_TRAIL[kind, 0]
        trail = scenes.NEXT_TRAIL[np.uint64(before), trail]


@kernel(_nrt=False)
def _aim(
    terms: Small, cues: Small, ahead: Small, known_terms: int, weights: Weights, codes: Codes
) -> None:
    """Give each term its code, and the code of the pair that it ends."""
    behind = mood = np.uint8(0)
    last = EDGE
    for at in range(len(terms)):
        term, cue = terms[at], np.uint64(cues[at])
        behind, mood = scenes.NEXT_TRAIL[cue, behind], scenes.NEXT_MOOD[cue, mood]
        placing = scenes.PLACINGS[behind, np.uint64(ahead[at]), mood & scenes.MOOD_BITS]
        codes[at, 0] = placing * known_terms + term
        last = EDGE if cues[at] & 3 else last
        pair = (((last << 24) + term) * 2 + (placing & 1)) * 2 + (placing >> 1 > Slot.BETWEEN.value)
        is_pair = (last != UNKNOWN) & (term != UNKNOWN)
        codes[at, 1] = np.uint64(pair * is_pair) * BASE >> np.uint64(32)
        last = term
        fetch_early(weights.terms, 2 * codes[at, 0])
        fetch_early(weights.pairs, 4 * np.int64(codes[at, 1] >> _PAIR_SHIFT))


@kernel(_nrt=False)
def _sum(codes: Codes, weights: Weights) -> tuple[float, float]:
    side = strength = 0
    for at in range(len(codes)):
        term, place = codes[at, 0], codes[at, 1] >> _PAIR_SHIFT
        is_known = weights.pairs[place, 2] == codes[at, 1] & PAIR_CHECK
        side += weights.terms[term, 0] + is_known * weights.pairs[place, 0]
        strength += weights.terms[term, 1] + is_known * weights.pairs[place, 1]
    return side * STEP, strength * STEP
