"""`ARG under FOLDER`: the argument is a path inside a folder."""

import fnmatch
import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from .base import Call, Condition, Finding
from .globs import with_home
from .patterns import composed, expand_braces, has_braces, has_wildcard
from .working_folder import has_own_folder

_VARIABLE = re.compile(r"\$[\w{(]|`" + (r"|%\w+%" if os.name == "nt" else ""))
_INNER_NAME = re.compile(r"(?<=.)\$([A-Za-z_]\w*)")
_FILE_URL = re.compile(r"(?i)file:(?://(?:localhost)?)?(?=/(?!/))")
_UNUSUAL = re.compile(r"[\0$`%:~*?\[{]|\.\.|[^ -~]").search
_IN_NO_NAME = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")  # The other surrogates stand for bytes.
_NOT_PLAIN = "may not be expanded by the tool"
_PATH_LIMIT = 4096
_NAME_LIMIT = 255  # Compiling a longer pattern can take quadratic time.
_BRACE_LIMIT = 64


class _Path(NamedTuple):
    """One path of an argument. Each place is absolute, and ends in a separator."""

    text: str
    doubt: str | None = None  # Why it could be anywhere.
    real: tuple[str, ...] = ()
    folded: tuple[str, ...] = ()  # The real and the written places, without case.
    is_plain: bool = True  # False if a tool may or may not expand it, as with `$HOME`.
    is_pattern: bool = False


class Under(Condition):
    def __init__(self, argument: str, folder: str, base: Path | None) -> None:
        _check_folder(folder)
        path = os.path.expanduser(folder)
        if base is None and not os.path.isabs(path):
            raise ValueError("the working folder no longer exists. Give an absolute folder.")
        path = os.path.join(base or "", path)
        self.argument, self.folder = argument, os.path.realpath(path)
        self._written, self._inside = os.path.normpath(path), _closed(self.folder)
        self._folded = (_folded(self.folder), _folded(self._written))

    def objection(self, call: Call) -> Finding | None:
        if not (paths := call.computed(self.argument, _paths)):
            return Finding("", "is not given", self.argument)
        for path in paths:
            if path.doubt or not path.is_plain:
                return Finding(path.text, path.doubt or _NOT_PLAIN, self.argument)
            for place in path.real:
                if not place.startswith(self._inside):
                    return Finding(path.text, f"is not inside {self.folder}")
        return None

    def match(self, call: Call) -> Finding | None:
        if not (paths := call.computed(self.argument, _paths)):
            return None
        now = call.computed("", _Links).resolve(self._written)
        folders = self._folded if now == self.folder else (*self._folded, _folded(now))
        for path in paths:
            if path.doubt:
                return Finding(path.text, path.doubt, self.argument)
            for place in path.folded:
                if place.startswith(folders):
                    return Finding(path.text, f"is inside {self.folder}")
                if path.is_pattern and any(_may_enter(place, folder) for folder in folders):
                    return Finding(path.text, f"may match a path inside {self.folder}")
        return None

    def in_words(self) -> str:
        return f"{self.argument} is inside {self.folder}"


def _check_folder(folder: str) -> None:
    if "*" in folder or has_braces(folder):
        fixed = re.split(r"[*{]", folder)[0].rpartition("/")[0] or "."
        raise ValueError(
            f"'under' takes one folder, with no wildcard, as in 'under {fixed}'. "
            "Give one rule for each folder."
        )
    if re.match(r"\$[\w{]", folder):
        raise ValueError("'under' expands no variable. Write ~ for the home folder, or the path.")
    if "://" in folder:
        raise ValueError("'under' takes a folder. For a URL, write 'on example.com'.")
    if _IN_NO_NAME.search(folder) or os.path.expanduser(folder).startswith("~"):
        raise ValueError(f"there can be no folder {folder!r}. Check its spelling.")


def _closed(path: str) -> str:
    """With a last separator, so that `src2` does not start with `src`."""
    return path if path.endswith(os.sep) else path + os.sep


def _folded(path: str) -> str:
    return composed(_closed(path).casefold())


def _may_enter(pattern: str, folder: str) -> bool:
    parts = pattern.split(os.sep)[:-1]
    for at, name in enumerate(folder.split(os.sep)[:-1]):
        if at < len(parts) and "**" in parts[at]:
            return True
        if at == len(parts) or not (parts[at] == name or _may_match(name, parts[at])):
            return False
    return True


def _may_match(name: str, pattern: str) -> bool:
    if not has_wildcard(pattern):
        return name == pattern
    return len(pattern) > _NAME_LIMIT or fnmatch.fnmatchcase(name, pattern)


class _Links:
    """`realpath` for one call, which looks only once at a folder that several paths share."""

    def __init__(self, call: Call, argument: str) -> None:
        self._real = {"": ""}

    def resolve(self, path: str) -> str:
        """`path` is absolute and normalized."""
        if os.name != "posix" or path.count("/") > 100 or path[1:2] in ("", "/"):
            return os.path.realpath(path)
        return self._resolve(path) or "/"

    def _resolve(self, path: str) -> str:
        if (real := self._real.get(path)) is None:
            parent, _, name = path.rpartition("/")
            real = f"{self._resolve(parent)}/{name}"
            if os.path.islink(real):
                real = os.path.realpath(real).rstrip("/")
            self._real[path] = real
        return real


def _paths(call: Call, argument: str) -> list[_Path]:
    """Empty only for `None`, which is no path."""
    if (value := call.arguments.get(argument)) is None:
        return []
    members = value if isinstance(value, list | tuple | set | frozenset) else [value]
    # A folder argument does not move itself: `cwd under src` starts in the working folder.
    is_elsewhere = call.tool.is_remote or has_own_folder(call, besides=argument)
    paths = [_path(member, call, argument, is_elsewhere) for member in members]
    return paths or [_Path("", "is an empty list")]


def _path(value: Any, call: Call, argument: str, is_elsewhere: bool) -> _Path:
    text = os.fspath(value) if isinstance(value, str | os.PathLike) else None
    if not isinstance(text, str):
        return _Path("", "is not a path")
    text = text or "."
    if len(text) > _PATH_LIMIT or text != text.strip():
        return _Path(text, "is too long for a path, or has a space at one end")
    try:
        is_unusual = _UNUSUAL(text) is not None
        readings = _readings(text, call.tool.is_remote) if is_unusual else [text]
        if is_elsewhere and not all(map(os.path.isabs, readings)):
            return _Path(text, "is relative, and the tool has a working folder of its own")
        real, written = _places(readings, call.computed("", _Links))
    except _Unclear as error:
        return _Path(text, str(error))
    except (OSError, ValueError, RuntimeError):
        return _Path(text, "cannot be resolved")
    is_plain = not (
        is_unusual and (("$" in text and _VARIABLE.search(text)) or _FILE_URL.match(text))
    )
    folded = tuple(map(_folded, {*real, *written}))
    is_pattern = is_unusual and has_wildcard(text)
    return _Path(text, None, tuple(map(_closed, real)), folded, is_plain, is_pattern)


def _places(readings: list[str], links: _Links) -> tuple[list[str], list[str]]:
    """Where the paths lead, and where they seem to."""
    written = [os.path.abspath(each) for each in readings]
    # The system follows a link before it goes up, but a tool may normalize the path first.
    upward = [os.path.realpath(each) for each in readings if ".." in each]
    return [*map(links.resolve, written), *upward], written


class _Unclear(Exception):
    """A path could lead anywhere. The message says why."""


def _readings(text: str, is_remote: bool) -> list[str]:
    """The paths that a tool could take a text for."""
    if url := _FILE_URL.match(text):
        path = text[url.end() :]
        texts = [path, unquote(path), unquote(re.split("[?#]", path)[0])]
    elif "://" in text or text.lower().startswith("file:"):
        raise _Unclear("is a URL, not a path")
    elif (choices := expand_braces(text, _BRACE_LIMIT)) is None or _may_go_up(text, choices):
        raise _Unclear("is a pattern that could lead anywhere")
    else:
        texts = [text, *choices]
    texts += [_without_unset_variables(each) for each in texts if "$" in each and not is_remote]
    return [_expanded(each, is_remote) for each in dict.fromkeys(texts)]


def _without_unset_variables(text: str) -> str:
    """A name such as `routes/$id.tsx` is itself or, to a shell, `routes/.tsx`."""
    return _INNER_NAME.sub(lambda found: found[0] if found[1] in os.environ else "", text)


def _may_go_up(text: str, choices: list[str]) -> bool:
    """Whether a pattern can stand for `..`, as `.*` does in some shells."""
    if len(choices) == 1 and not has_wildcard(text):
        return False
    parts = {part for each in choices for part in each.split("/") if part.startswith(".")}
    return any(_may_match("..", part) for part in parts)


def _expanded(text: str, is_remote: bool) -> str:
    path = with_home(text)
    if "\0" in path:
        raise _Unclear("holds a NUL character")
    if _VARIABLE.search(path if is_remote else _without_unset_variables(path)):
        raise _Unclear("holds a variable, which the tool may expand")
    if path.startswith("~") or (path != text and (is_remote or ".." in text.split("/"))):
        raise _Unclear("starts at a home folder, and could lead elsewhere")
    return path
