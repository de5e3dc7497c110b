"""Reading race.toml, with errors that name the key."""

import tomllib
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pollwatch.errors import PollwatchError
from pollwatch.race.settings import Race

MAX_BYTES = 1 << 20


def load_race(folder: Path) -> Race:
    """Read and check the race.toml in a folder."""
    path = folder / "race.toml"
    if not path.is_file():
        raise PollwatchError(
            f"{path}: no such file. Pick a race with -C DIR, or run `pollwatch init DIR`."
        )
    if path.stat().st_size > MAX_BYTES:
        raise PollwatchError(f"{path}: the file is over the limit of 1 MiB. Is it a race file?")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PollwatchError(f"{path}: TOML must be UTF-8. Save the file as UTF-8.") from None
    return parse_race(text, folder)


def parse_race(text: str, folder: Path = Path()) -> Race:
    """Check the text of a race.toml that belongs in `folder`."""
    path = folder / "race.toml"
    try:
        return Race.model_validate(tomllib.loads(text)).located(folder)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        raise PollwatchError(f"{path}: {_describe(first)}.") from None
    except ValueError as error:
        raise PollwatchError(f"{path}: this is not valid TOML: {error}. Fix that line.") from None
    except RecursionError:
        raise PollwatchError(f"{path}: values are nested too deeply. Flatten them.") from None


def _describe(detail: ErrorDetails) -> str:
    key = "".join(
        f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in detail["loc"]
    ).removeprefix(".")
    match detail["type"]:
        case "extra_forbidden":
            return f"unknown key {key}. Check its spelling and its table, or remove it"
        case "missing":
            return f"{key} is missing. Add it"
        case "tuple_type":
            return f"{key} must be a list. Write [a, b] for values, or [[{key}]] for tables"
        case "too_short" | "string_too_short":
            return f"{key} is empty. Fill it in"
        case "string_pattern_mismatch" if key.endswith("color"):
            return f'{key} is not a colour. Write it as "#1a7fc1"'
        case "string_pattern_mismatch":
            return f"{key} holds a line break or a control character. Remove it"
        case "value_error":
            cause = detail["msg"].removeprefix("Value error, ").rstrip(".")
            return f"{key}: {cause}" if key else cause
        case _:
            return f"{key}: {detail['msg'].replace('Tuple', 'The list')}. Correct the value"
