"""Marking the words that differ between removed lines and the lines that replace them."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import TypeAlias

from ...redaction.secrets import MASK
from .lines import Line, Secret, shown
from .matching import Budget, changes

# A line's text; or its unchanged and changed pieces by turns, starting with an unchanged one.
Marked: TypeAlias = str | list[str]
_Word: TypeAlias = str | Secret

_WORD = re.compile(r"\w{1,64}|[^\w]")
_LEAST_IN_COMMON = 0.3  # Of the shorter side. Below it, marks would cover nearly everything.
_FEW_WORDS = 3
_STEPS_PER_PAIR = 40  # What marking costs besides the search, so that the budget bounds it too.


def marked(
    old: Sequence[Line], new: Sequence[Line], budget: Budget
) -> tuple[list[Marked], list[Marked]]:
    if len(old) != len(new):
        return _marked(old, new, budget)
    pairs = [_marked([one], [other], budget) for one, other in zip(old, new, strict=True)]
    return [pair[0][0] for pair in pairs], [pair[1][0] for pair in pairs]


def _marked(
    old: Sequence[Line], new: Sequence[Line], budget: Budget
) -> tuple[list[Marked], list[Marked]]:
    if old and new and budget.spend(_STEPS_PER_PAIR * max(len(old), len(new))):
        before, after = _words(old), _words(new)
        removed, added = [False] * len(before), [False] * len(after)
        budget.spend((len(before) + len(after)) // 8)
        for start, end, new_start, new_end in changes(before, after, budget):
            removed[start:end] = [True] * (end - start)
            added[new_start:new_end] = [True] * (new_end - new_start)
        if _are_alike(before, after, removed):
            return _pieces(before, removed), _pieces(after, added)
    return list(map(shown, old)), list(map(shown, new))


def _words(lines: Sequence[Line]) -> list[_Word]:
    words: list[_Word] = []
    for line in lines:
        for part in (line,) if isinstance(line, str) else line:
            words += [part] if isinstance(part, Secret) else _WORD.findall(part)
        words.append("\n")
    return words[:-1]


def _are_alike(before: list[_Word], after: list[_Word], removed: list[bool]) -> bool:
    def size(words: list[_Word]) -> int:
        return len(words) - words.count(" ") - words.count("\n")

    kept = [word for word, is_removed in zip(before, removed, strict=True) if not is_removed]
    sizes = size(before), size(after)
    return max(sizes) <= _FEW_WORDS or size(kept) >= _LEAST_IN_COMMON * min(sizes)


def _pieces(words: list[_Word], flags: list[bool]) -> list[Marked]:
    texts = [MASK if type(word) is Secret else str(word) for word in words]
    lines, position = [[""]], 0
    for is_changed, run in groupby(flags):
        end = position + len(list(run))
        text = "".join(texts[position:end])
        # One space between two changed words is marked with them, so that they read as a phrase.
        is_changed = is_changed or (text == " " and position > 0 and end < len(flags))
        for number, piece in enumerate(text.split("\n")):
            if number:
                lines.append([""])
            if len(lines[-1]) % 2 != is_changed:
                lines[-1][-1] += piece
            elif piece:
                lines[-1].append(piece)
        position = end
    return [line if len(line) > 1 else line[0] for line in lines]
