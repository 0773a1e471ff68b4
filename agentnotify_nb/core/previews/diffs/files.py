"""The view of a path with new content: a diff against the file that is there now.

The agent chooses the path, and nobody has approved it. So the file is only read if that can have
no effect, and its text is left out if its name says that it holds credentials.
"""

import os
import re
import stat
from collections.abc import Mapping
from typing import Any

from ...conditions.base import Call
from ...conditions.working_folder import has_own_folder
from ...redaction.secrets import MASK, Masker
from ...util.text import shorten
from ..code import code_view, language_of_file
from ..names import text_names, words_of
from ..view import LONGEST_TEXT, View, label
from .blocks import diff_view
from .lines import Lines

_PATH = re.compile(r"(?:(?:target|output|out|dest|destination|relative|absolute)_)?"
                   r"(?:path|file|file_?path|file_?name)|dest|destination")  # fmt: skip
_CONTENT = re.compile(r"(?:(?:new|file)_)?contents?|file_text")
_MAYBE_CONTENT = re.compile(r"(?:new_)?(?:text|data|body|code|source)")
_WRITES = {"write", "overwrite", "save", "create", "put", "store"}
_KEEPS_THE_FILE = {"append", "prepend", "insert", "add", "patch", "search", "find", "grep", "send"}
_KEEPS_THE_FILE |= {"read", "upload", "post", "log", "check", "compare"}
_POSITIONS = {"line", "lines", "lineno", "offset", "position", "start", "end", "after", "before"}
_POSITIONS |= {"cell", "section", "anchor", "append", "prepend", "insert", "old", "search", "find"}
_MODES = {"mode", "command", "action", "operation", "op", "flag", "flags"}
_REPLACING_MODE = re.compile(r"(?i)w[bt+]{0,2}|(?:over|re)?write|create|replace|save|0?o?[0-7]{3}")
_UTF_8 = re.compile(r"(?i)utf[-_]?8|ascii|text|")
_APPENDS = re.compile(r"(?i)\b(?:append|prepend|insert)|\bto the end\b")
_REPLACES = re.compile(r"(?i)\b(?:overwrit|replac)")
_ELSEWHERE = {"host", "hostname", "server", "bucket", "container", "sandbox", "repo", "repository"}
_NOT_A_PLAIN_PATH = re.compile(r"\A[\w+.-]{2,}://|\A[\\/]{2}|\0")
_SYSTEM = re.compile(r"/(?:proc|sys|dev(?!/shm/))/")
_CREDENTIALS = re.compile(
    r"""(?ix) /\.(?:ssh|aws|azure|gnupg|kube|docker|password-store)/ | /(?:gcloud|secrets?)/
    | /(?: \.env(?:rc|\.(?!example|sample|template)[^/]*)? | [._]netrc | \.(?:pgpass|pypirc|npmrc)
      | \.htpasswd | \.my\.cnf | g?shadow-? | id_(?:rsa|dsa|ecdsa|ed25519) | \.\w+_history
      | (?:[^/]*[._-])?(?:credentials?|secrets?|passwords?|token)(?:\.(?:json|ya?ml|toml|txt|ini))?
      | (?:kernel|jpserver)-[^/]*\.json | [^/]*\.(?:pem|key|env|tfstate|tfvars) )\Z"""
)


class _NotRead(Exception):
    """Its text ends the sentence "It is not compared with the file, as ..."."""


def path_and_content(call: Call, shown: Mapping[str, Any]) -> tuple[str, str] | None:
    """The names of those two arguments, if the call looks as if it replaces a whole file."""
    tool_words, names = set(words_of(call.tool.name)), text_names(shown, call.arguments)
    paths = [name for name, words in names.items() if _PATH.fullmatch(words)]
    contents = [name for name, words in names.items() if _CONTENT.fullmatch(words)]
    if not contents and tool_words & _WRITES:
        contents = [name for name, words in names.items() if _MAYBE_CONTENT.fullmatch(words)]
    if len(paths) != 1 or len(contents) != 1 or tool_words & _KEEPS_THE_FILE:
        return None
    if _APPENDS.search(call.tool.description) and not _REPLACES.search(call.tool.description):
        return None
    others = ((name, it) for name, it in shown.items() if name not in (*paths, *contents))
    return None if any(_changes_the_effect(*other) for other in others) else (paths[0], contents[0])


def _changes_the_effect(name: str, value: Any) -> bool:
    """Whether this argument suggests that the file will hold anything but the content."""
    words = set(words_of(name))
    if isinstance(value, str) and value.lower() in ("append", "prepend", "insert"):
        return True
    if "encoding" in words and isinstance(value, str):
        return not _UTF_8.fullmatch(value)
    if words & _MODES and isinstance(value, str):
        return not _REPLACING_MODE.fullmatch(value)
    return bool(words & _POSITIONS) and value not in (None, "") and value is not False


def is_local(call: Call, path_name: str) -> bool:
    """Whether the tool would take the path as this process does."""
    path = call.arguments[path_name]
    if call.tool.is_remote or not str(path).strip():
        return False
    if os.path.expandvars(path) != os.fspath(path):  # Only some tools expand a variable.
        return False
    given = (name for name, value in call.arguments.items() if value is not None)
    if any(_ELSEWHERE.intersection(words_of(name)) for name in given):
        return False
    return not (_NOT_A_PLAIN_PATH.search(str(path)) or has_own_folder(call, besides=path_name))


def file_view(
    call: Call, shown: Mapping[str, Any], path_name: str, content_name: str, masker: Masker
) -> View:
    name, content = shown[path_name], shown[content_name]
    given = os.path.abspath(os.path.expanduser(call.arguments[path_name]))
    path = os.path.realpath(os.path.expanduser(call.arguments[path_name]))
    where = name if MASK in name else label(path, masker)
    notes = [f"The path leads through a link, to {where}."] if path != given else []
    try:
        old = _text_of(path, given)
    except _NotRead as cause:
        sentence = f"It is not compared with {shorten(name, 200)}, as {cause}."
        return code_view(content, language_of_file(name), (*notes, sentence))
    if old is None:
        notes.append(f"This would be a new file: there is none at {where}.")
    title = f"If this {'creates' if old is None else 'replaces'} {shorten(name, 200)}"
    new = Lines.of_argument(content, call.arguments[content_name], masker)
    if old is None and not content:
        return code_view(content, None, (*notes, "It would be empty."))
    return diff_view(Lines.of_text(old or "", masker), new, title, notes, is_numbered=True)


def _text_of(path: str, given: str) -> str | None:
    """`None` if there is no such file. `path` has no links."""
    try:
        _check(path, os.stat(path))
        if any(_CREDENTIALS.search(each.replace(os.sep, "/")) for each in (path, given)):
            raise _NotRead("that file exists and may hold credentials")
        # If a pipe or a link has taken its place since, opening must neither wait nor follow it.
        flags = sum(getattr(os, flag, 0) for flag in ("O_NONBLOCK", "O_NOFOLLOW", "O_BINARY"))
        with open(os.open(path, os.O_RDONLY | flags), "rb") as file:
            _check(path, os.fstat(file.fileno()))
            data = file.read(LONGEST_TEXT)
        if b"\0" not in data:
            return data.decode()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _NotRead(f"that could not be read ({error.strerror})") from None
    except UnicodeDecodeError:
        pass
    raise _NotRead("that file exists and is not UTF-8 text")


def _check(path: str, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise _NotRead("that is a folder")
    if not stat.S_ISREG(status.st_mode) or _SYSTEM.match(path):
        raise _NotRead("that is not a regular file")
    if status.st_size > LONGEST_TEXT:
        raise _NotRead(f"that file exists and is larger than {LONGEST_TEXT // 1_000_000} MB")
