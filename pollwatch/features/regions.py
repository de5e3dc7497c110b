"""The one spelling of a poll's region."""

from pollwatch.features.questions import plain

_NATIONS = frozenset({
    "", "national", "nationwide", "nation", "federal", "all", "overall", "us", "u s", "usa",
    "u s a", "united states", "uk", "gb", "united kingdom", "great britain", "canada", "australia",
    "france", "germany", "deutschland", "bund", "brazil", "brasil", "br", "nacional", "nazionale",
})  # fmt: skip
# The New York Times writes a state's postal code where other publishers write its name.
_STATES = {
    "al": "alabama", "ak": "alaska", "az": "arizona", "ar": "arkansas", "ca": "california",
    "co": "colorado", "ct": "connecticut", "de": "delaware", "dc": "district of columbia",
    "fl": "florida", "ga": "georgia", "hi": "hawaii", "id": "idaho", "il": "illinois",
    "in": "indiana", "ia": "iowa", "ks": "kansas", "ky": "kentucky", "la": "louisiana",
    "me": "maine", "md": "maryland", "ma": "massachusetts", "mi": "michigan", "mn": "minnesota",
    "ms": "mississippi", "mo": "missouri", "mt": "montana", "ne": "nebraska", "nv": "nevada",
    "nh": "new hampshire", "nj": "new jersey", "nm": "new mexico", "ny": "new york",
    "nc": "north carolina", "nd": "north dakota", "oh": "ohio", "ok": "oklahoma", "or": "oregon",
    "pa": "pennsylvania", "pr": "puerto rico", "ri": "rhode island", "sc": "south carolina",
    "sd": "south dakota", "tn": "tennessee", "tx": "texas", "ut": "utah", "vt": "vermont",
    "va": "virginia", "wa": "washington", "wv": "west virginia", "wi": "wisconsin", "wy": "wyoming",
}  # fmt: skip


def plain_region(region: str) -> str:
    """Empty for the whole nation, however it is spelled."""
    name = plain(region)
    return "" if name in _NATIONS else _STATES.get(name, name)
