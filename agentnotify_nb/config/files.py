"""Finding and parsing config files, with errors that help to fix a hand-written file."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.errors import ConfigError, cause_of
from ..diagnostics import warn_once
from .ownership import is_owned_by_user

SIZE_LIMIT = 1_000_000

_STRING = r'"(?:[^"\\\n]|\\.)*"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|#[^\n]*|/\*[\s\S]*?(?:\*/|\Z)")
_TOML_TEXT = re.compile(rf"{_STRING}|'[^'\n]*'?|#[^\n]*")
_MAX_KEY_PARTS = 100
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")


class Section(dict[str, Any]):
    """A JSON object that remembers which keys it was given twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated = [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]


def locate(start: Path | None) -> Iterator[list[Path]]:
    """The config files of `start` (or the working folder) and of each parent, nearest first."""
    try:
        here = start or Path.cwd()
    except OSError:
        return
    for folder in (here, *here.parents):
        paths = (folder / ".agent" / name for name in ("config.json", "config.toml"))
        if found := [path for path in paths if os.path.isfile(path) and _is_trusted(path)]:
            yield found


def _is_trusted(path: Path) -> bool:
    """Another user's config, as in a world-writable folder, could redirect this user's events."""
    if is_owned_by_user(path):
        return True
    problem = f"{path} is ignored, with any rules in it, because another user owns it."
    warn_once(path, f"{problem} If you trust it, name it in AGENTNOTIFY_CONFIG.")
    return False


def read(path: Path) -> dict[str, Any]:
    text = _text(path)
    if not text.strip().strip("\ufeff") and path.is_file():  # /dev/null is empty on purpose.
        warn_once(
            (path, path.stat().st_mtime_ns),
            f"{path} is empty, so it gives no rules and no channels. If a save failed, restore it.",
        )
        return {}
    try:
        data = _toml(text) if path.suffix.lower() == ".toml" else _json(text)
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply. Is it the right file?") from None
    except ValueError as error:
        if "integer string conversion" in str(error):
            raise ConfigError(f"{path} has a number that is too long. Put it in quotes.") from None
        raise ConfigError(f"{path}, {_explain(error, text)}") from None
    if not isinstance(data, dict):
        raise ConfigError(f'{path} must hold one object, such as {{"slack": {{...}}}}.')
    return data


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read ({cause_of(error)}). Check the path.") from None
    if len(data) > SIZE_LIMIT:
        raise ConfigError(f"{path} is over 1 MB, the limit for a config. Is it the right file?")
    try:
        return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from None


def _json(text: str) -> Any:
    """JSON with comments and trailing commas. Both become spaces, to keep error positions."""
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
    return json.loads(text, object_pairs_hook=Section) if text.strip() else {}


def _toml(text: str) -> Any:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    # The parser's time and memory are quadratic in the parts of a key such as `a.b.c`.
    keys = re.split(r"[,=\n]", _TOML_TEXT.sub("text", text))
    if any(len(re.findall(r"[\w-][ \t]*\.", key)) > _MAX_KEY_PARTS for key in keys if "." in key):
        raise RecursionError
    return tomllib.loads(text)


def _explain(error: ValueError, text: str) -> str:
    """The error's position and a hint. The line is not quoted, as it may contain a password."""
    position = re.search(r"line (\d+),? column (\d+)", str(error))
    lines = text.split("\n")
    number, column = map(int, position.groups()) if position else (len(lines), 1)
    line = lines[min(number, len(lines)) - 1]
    fault = re.split(r"(?: at)?: line | \(at ", str(error))[0]
    here = line[column - 1 : column]
    hint = "Look there for a missing comma, quote or bracket."
    if re.search(r"escape|\\|hex value", fault, re.IGNORECASE) and "\\" in line:
        hint = "In a path, write / or a doubled backslash."
    elif here and here in "'\u201c\u201d\u2018\u2019\u201e":
        hint = 'Use straight double quotes (").'
    elif here == "`":
        hint = "Remove the ``` lines around it."
    elif here.isspace() and not here.isascii():
        hint = "That is a no-break space. Type an ordinary one."
    elif re.match(r"(True|False|None)\b", line[column - 1 :]):
        hint = "Write true, false or null."
    elif "property name" in fault:
        hint = "Put the key in double quotes."
    return f"line {number}, column {column}: {fault}. {hint}"
