"""Glob patterns: wildcards, `{a,b}`, and the form in which texts are compared."""

import fnmatch
import re
import unicodedata
from collections.abc import Callable, Iterable

Matcher = Callable[[str], re.Match[str] | None]

BRACE_LIMIT = 1000
EXPANDED_LIMIT = 100_000  # Characters in all. Compiling that many takes about a second.
_PIECE = re.compile(r".{1,512}(?=[\0-\x7f]|\Z)|.{512}", re.DOTALL)
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")


def normalized(text: str) -> str:
    """Without case, and with each run of whitespace as one space."""
    return " ".join(text.split()).casefold()


def composed(text: str) -> str:
    """In NFC. That takes quadratic time on a run of accents, so a long text goes in pieces."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFC", piece) for piece in _PIECE.findall(text))


def matcher(patterns: Iterable[str]) -> Matcher:
    """Matches a whole text against any of the globs."""
    return re.compile("|".join(map(fnmatch.translate, dict.fromkeys(patterns))) or "(?!)").match


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or 0 <= text.find("[") < text.rfind("]") - 1


def has_braces(text: str) -> bool:
    return _BRACES.search(text) is not None


def expand_braces(text: str, limit: int = BRACE_LIMIT) -> list[str] | None:
    """Each text that `a.{b,c}` stands for, or `None` if they are over `limit`, or too long."""
    done, todo, size = [], [text], len(text)
    while todo:
        item = todo.pop()
        if (found := _BRACES.search(item)) is None:
            done.append(item)
            continue
        choices = found[1].split(",")
        size += (len(item) - len(found[0]) - 1) * (len(choices) - 1) - 2
        if len(done) + len(todo) + len(choices) > limit or size > EXPANDED_LIMIT:
            return None
        todo += [item[: found.start()] + each + item[found.end() :] for each in reversed(choices)]
    return list(dict.fromkeys(done))
