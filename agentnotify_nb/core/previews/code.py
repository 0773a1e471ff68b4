"""Telling the language of an argument, and highlighting it with Pygments."""

import functools
import re
import time
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from ..redaction.secrets import MASK
from .names import words_of
from .view import View

# A lexer's patterns can take quadratic time, and cannot be interrupted. So only this much of a text
# is highlighted, and only for so long. The rest is plain.
_LONGEST = 8000
_LONGEST_LINE = 2000
_SECONDS = 0.1

_LANGUAGE_WORDS = {
    "bash": {"bash", "sh", "shell", "zsh", "terminal"},
    "sql": {"sql", "sqlite", "postgres", "postgresql", "mysql", "duckdb", "bigquery", "snowflake"},
    "python": {"python", "py", "ipython"},
    "json": {"json"},
}
_CODE_WORDS = {"code", "script", "source", "src", "statement", "query", "input", "expression"}
_COMMAND_WORDS = {"command", "cmd", "commandline"}
_SQL = re.compile(
    r"(?isx) \s* (?:--[^\n]*\n\s*){0,9} (?: select\s.*?\bfrom\b | select\s+[\d*] | delete\s+from\s"
    r"| insert\s+(?:or\s+\w+\s+)?into\s | update\s+\S+\s+set\s | with\s+\S+\s+as\s*\("
    r"| (?:create|drop|alter|truncate)\s+(?:\w+\s+){0,2}(?:table|view|index|schema|database)\s"
    r"| pragma\s+\w+ | begin\s*(?:transaction)?; )"
)
_PYTHON = re.compile(r"(?m)^(?:import [\w.]+(?:$|[,;]| as )|from [\w.]+ import |def \w+\(|print\()")
_SHEBANG = re.compile(r"#!.{0,40}?\b(?:(python)|(?:ba|z)?sh\b)")
_JSON = re.compile(r'\s*(?:\{\s*"[^"\n]*"\s*:|\[\s*[{"])')
_STYLES = (
    ("Comment", "comment"),
    ("Keyword", "keyword"),
    ("Operator.Word", "keyword"),
    ("Literal.String", "string"),
    ("Literal.Number", "number"),
    ("Name.Builtin", "name"),
    ("Name.Function", "name"),
    ("Name.Class", "name"),
    ("Name.Tag", "name"),
    ("Name.Variable", "name"),
)


def language_of(tool_name: str, name: str, text: str) -> str | None:
    """By the argument's name, then the tool's, then the text."""
    words, start = words_of(name), text[:1000]
    last = words[-1] if words else ""
    is_command = last in _COMMAND_WORDS
    if named := _named([last]):
        return named
    if not (is_command or last in _CODE_WORDS):
        return _by_text(start, is_code=False)
    named = _named(words) or _named(words_of(tool_name))
    return named or _by_text(start, is_code=not is_command) or ("bash" if is_command else None)


def language_of_file(path: str) -> str | None:
    return _named([path.rpartition(".")[2].lower()]) if "." in path else None


def _named(words: list[str]) -> str | None:
    found = (language for language, known in _LANGUAGE_WORDS.items() if not known.isdisjoint(words))
    return next(found, None)


def _by_text(start: str, *, is_code: bool) -> str | None:
    if shebang := _SHEBANG.match(start):
        return "python" if shebang[1] else "bash"
    if _JSON.match(start):
        return "json"
    # "Select a plan from the list" is prose, so elsewhere than in code only capitals count.
    if _SQL.match(start) and (is_code or start.split()[0].isupper()):
        return "sql"
    return "python" if is_code and _PYTHON.search(start) else None


def code_view(text: str, language: str | None = None, notes: tuple[str, ...] = ()) -> View:
    pairs = list(_highlighted(text, language)) if language else []
    pairs.append(("", text[sum(len(piece) for _, piece in pairs) :]))
    runs = groupby((pair for pair in pairs if pair[1]), key=lambda pair: pair[0])
    tokens = [[style, "".join(piece for _, piece in run)] for style, run in runs]
    return {"kind": "code", "language": language, "tokens": tokens, "notes": list(notes)}


def _highlighted(text: str, language: str) -> Iterator[tuple[str, str]]:
    """Styles and pieces that join to a beginning of `text`, whatever the lexer gives."""
    lines = text[:_LONGEST].split("\n")
    long = next((at for at, line in enumerate(lines) if len(line) > _LONGEST_LINE), len(lines))
    start = "\n".join(lines[: long + 1])[: sum(map(len, lines[:long])) + long + _LONGEST_LINE]
    lexer, position = _lexer(language), 0
    deadline = time.thread_time() + _SECONDS
    source = _for_lexer(start)
    for _, kind, piece in lexer.get_tokens_unprocessed(source):
        if not source.startswith(piece, position) or time.thread_time() > deadline:
            return
        yield _style(kind), start[position : position + len(piece)]
        position += len(piece)


def _for_lexer(text: str) -> str:
    """The text with each character in its place, but without what misleads or stalls a lexer."""
    text = text.replace(MASK, "x" * len(MASK))  # Its brackets would be read as syntax.
    # Bash's lexer backtracks over a here-document's long name, and in older releases over escapes.
    text = re.sub(r"(\w{63})\w", r"\1.", re.sub(r"\\[\\0-7]", r"\\x", text))
    return text + "\n"  # A comment needs one to end.


@functools.cache
def _lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(language)


@functools.cache
def _style(kind: Any) -> str:
    name = str(kind).removeprefix("Token.")
    return next((style for prefix, style in _STYLES if name.startswith(prefix)), "")
