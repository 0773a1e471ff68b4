"""`ARG=GLOB` in a `block` or `ask` rule: the value matches, as text, as a path or by a command."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple

from ..util.values import WELL_KNOWN, is_immutable, parts_of
from .base import Call, Condition, Finding
from .patterns import composed, expand_braces, has_wildcard, matcher, normalized

_SEPARATOR = re.compile(r"[;&|\n`]|[$<>]\(")
_BEFORE_COMMAND = re.compile(
    r"""(?: [\s({!] | (?:if|then|elif|else|while|until|do|time)\s
        | [A-Za-z_]\w*=(?:'[^']*'|"[^"]*"|\S*)\s
        | (?:sudo|env|nohup|nice|xargs)\s | timeout\s+\d\S*\s | (?:ba|da|z)?sh\s+-\w?c\s+['"]?
        | /(?:usr/)?(?:local/)?s?bin/(?=\w+\s)
    )*""",
    re.VERBOSE,
)
_SYNTAX = re.compile(r"[;&|\n`({!=]")
_PLAIN_PATH = re.compile(r"[\w-][\w.-]*(?:/[\w-][\w.-]*)*", re.ASCII)  # It has one reading.
_HOME = re.compile(r"(?:~[\w.-]{0,32}|\$HOME|\$\{HOME\})(?=/|\Z)")


class Glob(Condition):
    def __init__(self, argument: str, pattern: str) -> None:
        self.argument, self.pattern = argument, pattern
        patterns = [normalized(pattern), *map(_comparable, _spellings(pattern.strip()))]
        self._matches = matcher(patterns)
        self._from_root = [(each, matcher([each])) for each in {*patterns} if each[:1] == "/"]
        upward = [each for each in patterns if each.startswith("../")]
        self._matches_upward = matcher(upward) if upward else None

    def match(self, call: Call) -> Finding | None:
        if self.argument not in call.arguments:
            return None
        # `[!/]*` says what a value is not, and some other reading of any value would match that.
        is_negated = "[!" in self.pattern
        if (readings := call.parsed(self.argument, _as_is if is_negated else _readings)) is None:
            return Finding("", "cannot be read as text", self.argument)
        for reading in readings:
            if self._matches(reading):
                return Finding(readings[reading], f"matches {self.pattern}")
        if not is_negated and (self._from_root or self._matches_upward):
            for path in call.parsed(self.argument, _located):
                if self._matches_located(path):
                    return Finding(path.written, f"matches {self.pattern}")
        return None

    def _matches_located(self, path: "_Located") -> bool:
        """Only a glob that spells out the working folder can match by it."""
        for pattern, matches in self._from_root:
            if matches(path.absolute) and f"{pattern}/".startswith(path.implied):
                return True
        upward = self._matches_upward
        return bool(upward and upward(path.relative))

    def objection(self, call: Call) -> Finding | None:
        return Finding("", "is not allowed by a glob", self.argument)

    def in_words(self) -> str:
        return f"{self.argument} matches {self.pattern}"


def _comparable(text: str) -> str:
    return composed(normalized(text))


def _spellings(pattern: str) -> Iterator[str]:
    """The globs that a pattern stands for. None of the added ones may match everything."""
    for each in (pattern, *(expand_braces(pattern) or ())):
        yield each
        if each.endswith(":*") and each[0] not in "*:":
            yield from (each[:-2], f"{each[:-2]} *")
        path = each.removeprefix("./") if each[2:3] not in "*?[" else each
        if (home := _HOME.match(path)) and (folder := _home_folder(home[0])):
            path = glob.escape(folder.rstrip("/")) + path[home.end() :]
        if path.endswith("/") and path.strip("/") and not has_wildcard(path.split("/")[-2]):
            path = path[:-1]
        yield from (path, path.removeprefix("**/"), path.replace("/**/", "/"))
        yield path.removeprefix("**/").replace("/**/", "/")


def _home_folder(word: str) -> str | None:
    folder = os.path.expanduser(word if word[0] == "~" else "~")
    return None if folder[0] == "~" else folder.replace(os.sep, "/")


def with_home(text: str) -> str:
    """With a leading `~` or `$HOME` expanded."""
    if text[:1] in ("~", "$") and (home := _HOME.match(text)) and (folder := _home_folder(home[0])):
        return folder.rstrip("/") + text[home.end() :] or "/"
    return text


def _as_is(value: Any) -> dict[str, str] | None:
    texts = list(_texts(value, with_keys=False))
    return None if None in texts else {normalized(text): text for text in map(str, texts)}


def _readings(value: Any) -> dict[str, str] | None:
    """Each text for a glob to match, with the part that it is from. `None` if it is unreadable."""
    if type(value) is str and _PLAIN_PATH.fullmatch(value):
        return {value.lower(): value}
    readings: dict[str, str] = {}
    for text in [value] if type(value) is str else _texts(value):
        if text is None:
            return None
        readings[plain := normalized(text)] = text
        if not text.isascii():
            readings[composed(plain)] = text
        if "/" in text or os.sep in text or text[:1] in "~$":
            for path in _as_paths(text.strip()):
                if path != text:
                    readings[_comparable(path)] = text
        if _SYNTAX.search(text) or _command_start(text):
            for command in _commands(text):
                readings.setdefault(_comparable(command), command)
    return readings


def _commands(text: str) -> Iterator[str]:
    """The pieces between a shell's separators. Quotes are ignored, as `sh -c` runs their text."""
    for piece in dict.fromkeys(_SEPARATOR.split(text.replace("\\\n", ""))):
        command = piece[_command_start(piece) :].strip()
        forms = (piece, command, command.partition(")")[0], command.rstrip("'\""))
        yield from filter(None, map(str.strip, forms))


def _command_start(text: str) -> int:
    before = _BEFORE_COMMAND.match(text)
    return before.end() if before else 0


def _tidy(path: str) -> str:
    tidy = os.path.normpath(path).replace(os.sep, "/")
    return tidy[1:] if tidy.startswith("//") else tidy


def _as_paths(text: str) -> list[str]:
    """The path without `.` and `..`, and from the working folder if it is inside that."""
    if not text:
        return []
    paths = [path := _tidy(with_home(text))]
    if path.startswith("..") or os.path.isabs(path):
        with suppress(OSError):  # The working folder has been deleted.
            here = os.getcwd()
            absolute, inside = _tidy(os.path.join(here, path)), _tidy(here).rstrip("/") + "/"
            if absolute.startswith(inside) and absolute != inside:
                paths.append(absolute[len(inside) :])
    return [*paths, *(f"{each}/" for each in paths)] if text.endswith("/") else paths


class _Located(NamedTuple):
    """A path in comparable form. `implied` is the part of `absolute` from the working folder."""

    written: str
    absolute: str
    implied: str
    relative: str


def _located(value: Any) -> list[_Located]:
    found = []
    for text in [value] if type(value) is str else _texts(value):
        if text:
            with suppress(OSError, ValueError):  # No working folder, or another drive.
                found.append(_locate(text, os.getcwd()))
    return found


def _locate(text: str, here: str) -> _Located:
    path = _tidy(with_home(text.strip()))
    implied, relative = "", path
    if os.path.isabs(path):
        relative = _tidy(os.path.relpath(path, here))
    elif path.startswith(".."):
        implied = _tidy(os.path.join(here, "../" * path.split("/").count("..")))
    else:
        implied = _tidy(here)
    absolute = _comparable(_tidy(os.path.join(here, path)))
    return _Located(text, absolute, _comparable(implied).rstrip("/") + "/", _comparable(relative))


def _texts(value: Any, *, with_keys: bool = True) -> Iterator[str | None]:
    """Each text in a value for a glob to match: a list of paths matches if any path does.

    `None` stands for a value that cannot be read. That could be anything, so it always matches.
    """
    todo, seen = [value], {}
    while todo:
        item = todo.pop()
        if isinstance(item, Enum):
            todo += [item.name, item.value]
        elif (text := _text(item)) is not None:
            yield text
            if isinstance(item, float) and item.is_integer():
                yield str(int(item))
        elif hasattr(type(item), "get_secret_value"):
            todo.append(item.get_secret_value())
        elif (parts := parts_of(item)) is None:
            yield None
        elif id(item) not in seen:
            seen[id(item)] = item
            todo += parts.values() if isinstance(parts, Mapping) else parts
            if isinstance(item, Mapping):
                todo += filter(is_immutable, item if with_keys else ())
            elif isinstance(item, list | tuple):  # A command given as words: ["kill", "-9", 123].
                words = [_text(part) for part in item]
                if None not in words:
                    yield " ".join(map(str, words))


def _text(item: Any) -> str | None:
    if isinstance(item, str):
        return str.__str__(item) if isinstance(item, Enum) else str(item)
    if isinstance(item, bytes | bytearray):
        return item.decode(errors="replace")
    if isinstance(item, os.PathLike):
        return os.fsdecode(item)
    return str(item) if isinstance(item, (int, float, type(None), *WELL_KNOWN)) else None
