"""The view of a patch, in the unified format or that of `apply_patch`. Every line is kept."""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from ...util.text import count, shorten
from ..names import words_of
from ..view import View
from .blocks import DiffBuilder
from .lines import Line, Lines, Secret, shown
from .matching import Budget

_PATCH_NAME = re.compile(r"(?i)(?:\w*_)?(?:patch|diff)(?:_?(?:text|content))?")
_BEGINNING = re.compile(r"\s{0,9}(?:\*\*\* Begin Patch|diff --git |--- .*\n\+\+\+ .*\n@@ )")
_CHANGE = re.compile(r"(?m)^[-+]")
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_FILE_ACTION = re.compile(r"\*\*\* (Add|Delete|Update|Move)(?: File| to): (.*)")
_REMARKS = {"Add": " (new)", "Delete": " (deleted)", "Move": " (new name)", "Update": ""}
_GIT_ACTIONS = {"new file": "Add", "deleted file": "Delete", "rename to": "Move"}
_MOST_FILES = 4  # In the title.


def is_patch(tool_name: str, name: str, text: str, *, is_code: bool) -> bool:
    """A command may begin like a patch, but all its lines would run. So then the names decide."""
    if _PATCH_NAME.fullmatch(name):
        return bool(_BEGINNING.match(text) or _CHANGE.search(text))
    return bool(_BEGINNING.match(text)) and (not is_code or "patch" in words_of(tool_name))


def patch_view(patch: Lines) -> View:
    signs, diff = list(_signs(patch.keys)), DiffBuilder(Budget())
    removed: list[Line] = []
    for sign, run in groupby(zip(signs, patch.lines, strict=True), key=lambda pair: pair[0]):
        lines = [line if sign == "@" else _unsigned(line) for _, line in run]
        diff.replace(removed, lines if sign == "+" else [])
        removed = lines if sign == "-" else []
        if sign in " @":
            diff.add(sign, lines)
    diff.replace(removed, [])
    headings = [shown(line) for sign, line in zip(signs, patch.lines, strict=True) if sign == "@"]
    # Its context is the agent's text too, and is unchanged only if the tool applies the patch.
    return diff.view(_title(headings), folds=False)


def _signs(lines: list[str]) -> Iterator[str]:
    """A removed `-- comment` looks like a file's heading, so the lines of each hunk are counted."""
    old = new = 0
    is_after_heading = False
    is_unified = not any(line.startswith("*** Begin Patch") for line in lines[:10])
    for at, line in enumerate(lines):
        # Before an `@@`, two such lines belong to the hunk only if they are just what it lacks.
        is_heading = is_unified and (old, new) != (1, 1) and _starts_file(lines[at : at + 3])
        sign = line[:1] or " "
        if is_heading or is_after_heading or sign not in " -+":
            sign = "@"
            if hunk := _HUNK.match(line):
                old, new = int(hunk[1] or 1), int(hunk[2] or 1)
            elif line.startswith("diff "):  # Models often miscount.
                old = new = 0
        old, new, is_after_heading = old - (sign in " -"), new - (sign in " +"), is_heading
        yield sign


def _starts_file(lines: list[str]) -> bool:
    return len(lines) == 3 and all(map(str.startswith, lines, ("--- ", "+++ ", "@@")))


def _unsigned(line: Line) -> Line:
    if isinstance(line, str):
        return line[1:]
    first, secret, *rest = line
    if first or not isinstance(secret, Secret):
        return (str(first)[1:], secret, *rest)
    return ("", Secret(secret.value[1:]), *rest)  # A key of several lines is masked with its signs.


def _title(headings: list[str]) -> str:
    """Names the files, since a fold may hide a heading."""
    files = list(dict.fromkeys(_files(headings)))
    named = ", ".join(shorten(name, 120) for name in files[:_MOST_FILES])
    more = len(files) - _MOST_FILES
    return f"{named} and {count(more, 'more file')}" if more > 0 else named


def _files(headings: list[str]) -> Iterator[str]:
    for at, (before, line) in enumerate(zip(["", *headings], headings, strict=False)):
        if action := _FILE_ACTION.match(line):
            yield action[2].strip() + _REMARKS[action[1]]
        elif line.startswith("diff --git "):
            yield from _file_without_hunks(line, headings[at + 1 : at + 9])
        elif line.startswith("+++ "):
            old, new = (each[4:].partition("\t")[0].strip() for each in (before, line))
            if new == "/dev/null":
                yield old.removeprefix("a/") + _REMARKS["Delete"]
            else:
                yield new.removeprefix("b/") + _REMARKS["Add"] * (old == "/dev/null")


def _file_without_hunks(heading: str, following: list[str]) -> Iterator[str]:
    """Git writes no `+++` for a rename, a change of mode, or an empty or binary file."""
    lines = list(takewhile(lambda line: not line.startswith("diff "), following))
    if not any(line.startswith("+++ ") for line in lines):
        found = (
            it for line in lines for start, it in _GIT_ACTIONS.items() if line.startswith(start)
        )
        yield heading.rpartition(" b/")[2].strip() + _REMARKS[next(found, "Update")]
