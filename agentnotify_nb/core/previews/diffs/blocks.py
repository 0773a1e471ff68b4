"""The view of a diff.

Its `blocks` are runs of like lines. Each has a `sign` (" ", "-", "+", or "@" for a line of a patch
that is none of these), and `lines` (see `Marked`). An unchanged run far from any change has
`is_folded`.
"""

from collections.abc import Sequence
from typing import Any

from ..view import View
from .lines import Line, Lines, secrets_in, shown
from .matching import Budget, changes
from .words import Marked, marked

SECRET_CHANGED = "A masked part changes."
_CONTEXT = 2  # Unchanged lines that stay in view on each side of a change.
_LEAST_FOLDED = 3  # Fewer would take no more room than the fold.


class DiffBuilder:
    """Takes runs of lines in order."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._blocks: list[dict[str, Any]] = []
        self._has_changed_secret = False

    def add(self, sign: str, lines: Sequence[Line]) -> None:
        self._append(sign, list(map(shown, lines)))

    def replace(self, old: Sequence[Line], new: Sequence[Line]) -> None:
        if (before := secrets_in(old)) and (after := secrets_in(new)) and before != after:
            self._has_changed_secret = True
        removed, added = marked(old, new, self._budget)
        self._append("-", removed)
        self._append("+", added)

    def _append(self, sign: str, lines: list[Marked]) -> None:
        if lines:
            self._blocks.append({"sign": sign, "lines": lines})

    def view(
        self,
        title: str,
        notes: Sequence[str] = (),
        *,
        is_numbered: bool = False,
        folds: bool = True,
    ) -> View:
        def total(sign: str) -> int:
            return sum(len(block["lines"]) for block in self._blocks if block["sign"] == sign)

        return {
            "kind": "diff",
            "title": title,
            "notes": [*notes, *[SECRET_CHANGED] * self._has_changed_secret],
            "blocks": self._folded_blocks() if folds else self._blocks,
            "added": total("+"),
            "removed": total("-"),
            "is_numbered": is_numbered,
        }

    def _folded_blocks(self) -> list[dict[str, Any]]:
        blocks = []
        for at, block in enumerate(self._blocks):
            lines = block["lines"]
            start = _CONTEXT if at > 0 else 0
            end = len(lines) - (_CONTEXT if at + 1 < len(self._blocks) else 0)
            if block["sign"] != " " or end - start < _LEAST_FOLDED:
                blocks.append(block)
                continue
            middle = {"sign": " ", "lines": lines[start:end], "is_folded": True}
            parts = ({**block, "lines": lines[:start]}, middle, {**block, "lines": lines[end:]})
            blocks += [part for part in parts if part["lines"]]
        return blocks


def diff_view(
    old: Lines,
    new: Lines,
    title: str = "",
    notes: Sequence[str] = (),
    *,
    is_numbered: bool = False,
    budget: Budget | None = None,
) -> View:
    """`budget` is for marking words, and may be shared with other diffs."""
    notes = [*notes, *_subtle_changes(old, new)]
    if _uses_crlf(old) and _uses_crlf(new):
        old, new = _without_returns(old), _without_returns(new)
        notes.append("Lines end in CRLF.")
    diff, position = DiffBuilder(budget or Budget()), 0
    for start, end, new_start, new_end in changes(*_keys(old, new), budget or Budget()):
        diff.add(" ", new.lines[position:new_start])
        diff.replace(old.lines[start:end], new.lines[new_start:new_end])
        position = new_end
    diff.add(" ", new.lines[position:])
    return diff.view(title, notes, is_numbered=is_numbered)


def _keys(old: Lines, new: Lines) -> tuple[list[str], list[str]]:
    """A last line that gains or loses its line break counts as changed."""

    def keys(text: Lines) -> list[str]:
        if text.ends_in_break or not text.keys or old.ends_in_break == new.ends_in_break:
            return text.keys
        return [*text.keys[:-1], text.keys[-1] + "\n"]

    return keys(old), keys(new)


def _subtle_changes(old: Lines, new: Lines) -> list[str]:
    """Sentences for what the signs and marks alone would leave easy to miss."""
    if old.ends_in_break != new.ends_in_break and old.keys and new.keys:
        return [f"The line break at the end is {'added' if new.ends_in_break else 'removed'}."]
    if old.keys == new.keys:
        return ["Nothing changes: the old and the new text are the same."]
    before, after = "".join(old.keys), "".join(new.keys)
    if before.replace("\r", "") == after.replace("\r", "") and before != after:
        return ["Only line ends change."]
    return ["Only white space changes."] * ("".join(before.split()) == "".join(after.split()))


def _uses_crlf(text: Lines) -> bool:
    """Whether every line break has a carriage return, and no other line ends in one."""
    ended = text.lines if text.ends_in_break else text.lines[:-1]
    rest = text.lines[len(ended) :]
    return bool(ended) and all(map(_has_return, ended)) and not any(map(_has_return, rest))


def _has_return(line: Line) -> bool:
    return (line if isinstance(line, str) else shown(line)).endswith("\r")


def _without_returns(text: Lines) -> Lines:
    def stripped(line: Line) -> Line:
        if isinstance(line, str):
            return line.removesuffix("\r")
        return (*line[:-1], str(line[-1]).removesuffix("\r"))

    keys = [key.removesuffix("\r") for key in text.keys]
    return Lines(list(map(stripped, text.lines)), keys, text.ends_in_break)
