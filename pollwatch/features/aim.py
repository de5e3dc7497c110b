"""Working out whom each word of a post is aimed at, and summing the words' weights."""

import numpy as np

from pollwatch.features import letters as gap
from pollwatch.features.links import Bytes
from pollwatch.features.matching import CANDIDATE, END, ROW, START, Ints, Keys
from pollwatch.features.terms import (
    ASK,
    EDGE,
    HANDLE,
    PAIR_BITS,
    RIVAL,
    SHOUT,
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

_NEAR = 4  # How many terms BEFORE, AFTER, BETWEEN and VERSUS reach. A negation reaches one more.
_GOES_ON, _NEW_CLAUSE, _NEW_SENTENCE = range(3)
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
    scratch = np.empty((4, longest), np.int32)
    count = _read(words, hits, vocabulary, weights, readings, keep_codes, *scratch)
    *columns, codes = readings
    return Readings(*(column[:count] for column in columns), codes)  # type: ignore[call-arg]


@kernel(_nrt=False)
def fill_vocabulary(vocabulary: Vocabulary, keys: Keys, terms: Small) -> None:
    for at in range(len(keys)):
        place = _place(vocabulary.keys, keys[at])
        vocabulary.keys[place], vocabulary.terms[place] = keys[at], terms[at]


@kernel(_nrt=False, inline="always")
def _place(table: Keys, key: np.uint64) -> np.uint64:
    mask = np.uint64(len(table) - 1)
    place = key * BASE >> np.uint64(40) & mask
    while (table[place] != key) & (table[place] != 0):
        place = place + np.uint64(1) & mask
    return place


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
            _aim(terms[:length], breaks, vocabulary.roles, codes)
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


@kernel(_nrt=False, inline="always")
def _is_name(term: int) -> bool:
    return (term == TARGET) | (term == RIVAL)


@kernel(_nrt=False)
def _make_terms(
    words: Words, start: int, masked: Small, roles: Bytes, terms: Small, breaks: Small
) -> int:
    """Write the terms and the break before each, with one term for a name or a list of names."""
    count, pending, last, last_style, after = 0, _NEW_SENTENCE, EDGE, 0, gap.STOP
    for at in range(len(masked)):
        term, style = masked[at], words.styles[np.uint64(start + at)]
        role = roles[np.uint64(term)]
        if style & HASHTAG and last_style & IN_HASHTAG:
            terms[count], breaks[count] = TAG, max(pending, _NEW_CLAUSE)
            count, pending, last = count + 1, _GOES_ON, TAG
        elif role == Role.CONTRAST:
            pending = max(pending, _NEW_CLAUSE)
        if style & IN_HANDLE and not style & SIGNS and last <= HANDLE:
            count -= 1
            term, pending = min(term, last), breaks[count]
        elif term <= RIVAL and last <= RIVAL and pending == _GOES_ON and _one_name(last, term):
            count -= 1
            term, pending = max(term, last), breaks[count]
        elif _is_name(term) and count:
            joins = roles[last] == Role.CONJUNCTION and pending == _GOES_ON and count > 1
            before = count - 1 - joins
            if _is_name(terms[before]):
                if _is_listed(words, start, masked, roles, at, gap.AMPERSAND if joins else after):
                    count, term, pending = before, min(term, terms[before]), breaks[before]
                else:
                    pending = max(pending, _NEW_CLAUSE)
        terms[np.uint64(count)], breaks[np.uint64(count)] = term, pending
        count += 1
        last, last_style, after = term, style, words.gaps[np.uint64(start + at)]
        pending = _GOES_ON
        if after > gap.HYPHEN and not (after == gap.STOP and role == Role.TITLE):
            pending = _NEW_CLAUSE if gap.AMPERSAND <= after <= gap.PAUSE else _NEW_SENTENCE
            if after >= gap.SHOUT:
                last = SHOUT if after == gap.SHOUT else ASK
                terms[count], breaks[count] = last, _GOES_ON
                count += 1
    breaks[count] = _NEW_SENTENCE
    _split_at_conjunctions(terms[:count], breaks, roles)
    return count


@kernel(_nrt=False, inline="always")
def _one_name(last: int, term: int) -> bool:
    """Whether two neighbours are parts of one name, as a first name and an alias are."""
    if last == UNKNOWN:
        return _is_name(term)
    return term != UNKNOWN and (term == last or term == STRANGER or last == STRANGER)


@kernel(_nrt=False)
def _is_listed(words: Words, start: int, masked: Small, roles: Bytes, at: int, before: int) -> bool:
    """Whether the name at `at` goes on a list of names, rather than starting a clause."""
    end = min(len(masked), at + _NEAR) - 1
    while (
        at < end and STRANGER <= masked[at + 1] <= HANDLE and words.gaps[start + at] <= gap.HYPHEN
    ):
        at += 1
    after = words.gaps[start + at] if at + 1 < len(masked) else gap.STOP
    role = roles[masked[at + 1]] if after <= gap.HYPHEN else Role.PLAIN.value
    if before == gap.AMPERSAND:
        return role != Role.SINGULAR_VERB
    return before == gap.PAUSE and (role == Role.CONJUNCTION or gap.AMPERSAND <= after <= gap.PAUSE)


@kernel(_nrt=False, inline="always")
def _split_at_conjunctions(terms: Small, breaks: Small, roles: Bytes) -> None:
    """Start a clause at the last "and" between two names: "love one and hate the other"."""
    named, conjunction = False, 0
    for at in range(len(terms)):
        if breaks[at]:
            named, conjunction = False, 0
        if _is_name(terms[at]):
            if conjunction:
                breaks[conjunction] = _NEW_CLAUSE
            named, conjunction = True, 0
        elif named and roles[np.uint64(terms[at])] == Role.CONJUNCTION:
            conjunction = at


@kernel(_nrt=False)
def _aim(terms: Small, breaks: Small, roles: Bytes, codes: Codes) -> None:
    """Give each term its code, and the code of the pair that it ends."""
    behind, ahead = -1, _next_name(terms, 0)  # The nearest names.
    clause = clause_end = sentence = sentence_end = negated_to = 0
    for at in range(len(terms)):
        term = terms[at]
        if breaks[at]:
            clause, clause_end, negated_to = at, _next_break(breaks, at, _NEW_CLAUSE), 0
            if breaks[at] == _NEW_SENTENCE:
                sentence, sentence_end = at, _next_break(breaks, at, _NEW_SENTENCE)
        if ahead == at:
            behind, ahead = at, _next_name(terms, at + 1)

        if behind >= clause:
            slot = Slot.RIVALS_CLAUSE
            is_close = behind < at and ahead < clause_end and ahead - at <= _NEAR
            if terms[behind] == TARGET:
                slot = Slot.AFTER if at - behind <= _NEAR else Slot.CLAUSE
                slot = Slot.BETWEEN if is_close and terms[ahead] == RIVAL else slot
            elif is_close and terms[ahead] == TARGET:
                slot = Slot.VERSUS
        elif ahead < clause_end:
            slot = Slot.BEFORE if ahead - at <= _NEAR else Slot.CLAUSE
            slot = slot if terms[ahead] == TARGET else Slot.RIVALS_CLAUSE
        elif terms[clause] == STRANGER or terms[clause] == HANDLE:
            slot = Slot.STRANGERS
        else:
            owner = ahead if behind < 0 or (behind < sentence and ahead < sentence_end) else behind
            slot = (
                Slot.LATER
                if owner < sentence
                else Slot.EARLIER
                if owner >= sentence_end
                else Slot.SENTENCE
            )
            slot = slot if terms[owner] == TARGET else Slot.RIVALS

        negated = at < negated_to
        codes[at, 0] = (slot.value * 2 + negated) * len(roles) + term
        last = EDGE if breaks[at] else terms[np.uint64(at - 1)]
        pair = (((last << 24) + term) * 2 + negated) * 2 + (slot.value > Slot.BETWEEN.value)
        is_pair = (last != UNKNOWN) & (term != UNKNOWN)
        codes[at, 1] = np.uint64(pair * is_pair) * BASE >> np.uint64(32)
        if roles[np.uint64(term)] == Role.NEGATOR:
            negated_to = 0 if negated else at + _NEAR + 2


@kernel(_nrt=False, inline="always")
def _next_name(terms: Small, at: int) -> int:
    while at < len(terms) and not _is_name(terms[np.uint64(at)]):
        at += 1
    return at


@kernel(_nrt=False, inline="always")
def _next_break(breaks: Small, at: int, least: int) -> int:
    at += 1
    while breaks[np.uint64(at)] < least:
        at += 1
    return at


@kernel(_nrt=False, inline="always")
def _sum(codes: Codes, weights: Weights) -> tuple[np.float32, np.float32]:
    side = strength = np.float32(0)
    for at in range(len(codes)):
        term, pair = codes[at, 0], codes[at, 1]
        place = pair >> _PAIR_SHIFT
        is_known = np.float32(weights.pair_codes[place] == pair)
        side += weights.terms[term, 0] + is_known * weights.pairs[place, 0]
        strength += weights.terms[term, 1] + is_known * weights.pairs[place, 1]
    return side, strength
