"""Finding links, also where a scraper glued them to a word or dropped their scheme."""

import numpy as np
from numpy.typing import NDArray

from pollwatch.features.scanning import Bytes, find_either
from pollwatch.jit import kernel

_DOT, _COLON, _SLASH, _AT, _HASH, _HYPHEN = b".:/@#-"
_HTTP, _HTTPS, _WWW, _PICTURE = (
    np.frombuffer(text, np.uint8) for text in (b"http", b"https", b"www.", b"pic.twitter.com")
)
_ENDS_A_LINK = np.isin(np.arange(256), [*range(33), *b'"<>'])
_LEADS_ON = np.isin(np.arange(256), list(b"/=_-#+"))
_IN_A_LABEL = np.array([bytes([byte]).isalnum() or byte == _HYPHEN for byte in range(256)])
# Endings that make a link of a bare host. Those that are also words ("it", "us", "news") need a
# path as well, because people leave out the space after a full stop.
_DOMAINS = "com org net gov edu info biz ca uk fr au nz br mx ru jp io tv ly eu nl ch pl"
_DOMAINS_WITH_PATH = "news social app blog press media online site live link xyz club vote page"


def _packed(domains: str) -> NDArray[np.int64]:
    return np.array([int.from_bytes(domain.encode()) for domain in domains.split()])


_BARE, _WITH_PATH = _packed(_DOMAINS), _packed(_DOMAINS_WITH_PATH)


@kernel(_nrt=False)
def find_links(data: Bytes, offsets: NDArray[np.int64], spans: NDArray[np.int64]) -> None:
    """Fill `spans` with each link's start and end, in order, then a start past every text."""
    count = 0
    for row in range(len(offsets) - 1):
        floor, end = offsets[row], offsets[row + 1]
        at = find_either(data, floor, end, _DOT, _COLON)
        while at < end - 2:
            start = _link_start(data, floor, at, end)
            if start >= 0:
                floor = at = _link_end(data, at, end)
                spans[count], spans[count + 1] = start, floor
                count += 2
            at = find_either(data, at + 1, end, _DOT, _COLON)
    spans[count] = offsets[-1] + 1


@kernel(_nrt=False)
def _spells(data: Bytes, start: int, floor: int, end: int, text: Bytes) -> bool:
    if start < floor or start + len(text) > end:
        return False
    same = 0
    while same < len(text) and data[start + same] | 32 == text[same]:
        same += 1
    return same == len(text)


@kernel(_nrt=False)
def _link_start(data: Bytes, floor: int, at: int, end: int) -> int:
    """Where the link around the dot or colon at `at` starts, or -1 if there is none."""
    start = at
    if data[at] == _COLON:
        if data[at + 1] != _SLASH or data[at + 2] != _SLASH:
            return -1
        if _spells(data, at - 5, floor, end, _HTTPS):
            return at - 5
        if _spells(data, at - 4, floor, end, _HTTP):
            return at - 4
        while start > floor and _IN_A_LABEL[data[start - 1]]:
            start -= 1
        # As on X, a handle is never a scheme.
        return -1 if start > floor and data[start - 1] == _AT else start
    if not _IN_A_LABEL[data[at + 1]] or at == floor or not _IN_A_LABEL[data[at - 1]]:
        return -1
    if _spells(data, at - 3, floor, end, _PICTURE):
        return at - 3
    if _spells(data, at - 3, floor, end, _WWW) and (
        at - 3 == floor or not _IN_A_LABEL[data[at - 4]]
    ):
        return at - 3
    start = _host_start(data, floor, at, end) if _is_domain(data, at + 1, end) else -1
    # As on X, a bare host is not a link after a slash.
    return -1 if start > floor and data[start - 1] == _SLASH else start


@kernel(_nrt=False)
def _is_domain(data: Bytes, start: int, end: int) -> bool:
    packed, at, is_lower = 0, start, True
    while at < end and at < start + 7 and 97 <= data[at] | 32 <= 122:
        packed, is_lower = packed << 8 | data[at] | 32, is_lower and data[at] >= 97
        at += 1
    if at < end and (_IN_A_LABEL[data[at]] or 0xC3 <= data[at] <= 0xC5):
        return False
    has_path = at < end and data[at] == _SLASH
    found = is_lower and has_path and at - start == 2
    for domain in _BARE:
        found |= (is_lower or has_path) and domain == packed
    for domain in _WITH_PATH:
        found |= has_path and domain == packed
    return found


@kernel(_nrt=False)
def _host_start(data: Bytes, floor: int, dot: int, end: int) -> int:
    start = dot
    floor = max(floor, dot - 253)  # The longest host that there can be.
    while start > floor and (
        _IN_A_LABEL[data[start - 1]]
        or (data[start - 1] == _DOT and start - 1 > floor and _IN_A_LABEL[data[start - 2]])
    ):
        start -= 1
    if start > floor and data[start - 1] == _AT:
        # "@name.com" is a Bluesky handle; "someone@name.com" is an address.
        return start if start - 1 > floor and _IN_A_LABEL[data[start - 2]] else -1
    if start > floor and data[start - 1] == _HASH:
        while data[start] != _DOT:
            start += 1
    return start


@kernel(_nrt=False)
def _link_end(data: Bytes, at: int, end: int) -> int:
    """A link runs to white space, or to an emoji or East Asian text that is not in its path."""
    in_path = False
    while at < end and not _ENDS_A_LINK[data[np.uint64(at)]]:
        byte = data[np.uint64(at)]
        if byte >= 0xC2:
            is_space = (byte == 0xC2 and data[at + 1] == 0xA0) or (
                0xE2 <= byte <= 0xE3 and data[at + 1] == 0x80
            )
            in_path |= _LEADS_ON[data[at - 1]]
            if is_space or (byte >= 0xE0 and not in_path):
                break
        at += 1
    return at
