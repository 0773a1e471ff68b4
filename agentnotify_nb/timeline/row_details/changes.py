"""What a person changed in a call: each argument before and after, cut down to the changes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from ...core.events import InterventionResolved
from ...core.previews.diffs.matching import Budget, Change, changes
from ...core.prompts.prompt import Prompt
from ...core.redaction.secrets import Masker
from ...core.tools.edits import Edit, as_text
from ...core.util.text import count
from .masking import masked_again, masking_version

Part = tuple[str, str]  # "same", "changed" or "gap", and a text. A gap says what is left out.

_CONTEXT = 40  # Characters on each side of a change.
_CHANGE_END = 150  # Characters at each end of a long change.
_MOST_CHANGES = 8
_LINE, _WORD = re.compile(r".*\n|.+"), re.compile(r"\w{1,64}|\W")
_BLOCK = re.compile(r"(?s).{1,100}")  # In place of words, in a stretch too long to split into them.
_LONGEST_IN_WORDS = 100_000
_WHOLE = "whole_edit"


class _Comparison:
    """Kept, since the values may be large and an opened row is sent with every update."""

    def __init__(self, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
        self._sides = before, after
        self._found: tuple[object, list[dict[str, Any]]] = (None, [])

    def changes(self, masker: Masker) -> list[dict[str, Any]]:
        if self._found[0] != (version := masking_version()):
            before, after = (_texts(arguments, masker) for arguments in self._sides)
            names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
            pairs = ((name, compare(before.get(name, ""), after.get(name, ""))) for name in names)
            self._found = version, [{"name": name, **sides} for name, sides in pairs]
        return self._found[1]


def with_whole_arguments(decision: InterventionResolved, prompt: Prompt) -> InterventionResolved:
    """An event keeps only the start of a long value, and the change may come after that."""
    edit = prompt.answer and prompt.answer.value
    if not isinstance(edit, Edit):
        return decision
    before = prompt.shown.arguments  # All of them, as one may mark another as secret.
    return replace(decision, state={_WHOLE: _Comparison(before, {**before, **edit.shown})})


def changes_in(decision: InterventionResolved, masker: Masker) -> list[dict[str, Any]]:
    """A `name`, and the parts of `before` and `after`, for each argument that reads differently."""
    whole: _Comparison | None = decision.state.get(_WHOLE)
    comparison = whole or _Comparison(decision.arguments, decision.edited_arguments or {})
    return comparison.changes(masker)


def _texts(arguments: Mapping[str, Any], masker: Masker) -> dict[str, str]:
    return {name: as_text(value) for name, value in masked_again(arguments, masker).items()}


def compare(before: str, after: str) -> dict[str, list[Part]]:
    found = _changed_words(before, after)
    shown, more = found[:_MOST_CHANGES], len(found) - _MOST_CHANGES
    note = f", with {count(more, 'more change')}" if more > 0 else ""
    return {
        "before": _excerpt(before, [(it.old_start, it.old_end) for it in shown], note),
        "after": _excerpt(after, [(it.new_start, it.new_end) for it in shown], note),
    }


def _changed_words(before: str, after: str) -> list[Change]:
    """As ranges of characters. Changes with only a space or the like between them are one."""
    found: list[Change] = []
    budget = Budget()
    for lines in _within(before, after, Change(0, len(before), 0, len(after)), _LINE, budget):
        size = max(lines.old_end - lines.old_start, lines.new_end - lines.new_start)
        piece = _WORD if size <= _LONGEST_IN_WORDS else _BLOCK
        for change in _within(before, after, lines, piece, budget):
            first = found.pop() if found and change.old_start - found[-1].old_end <= 1 else change
            found.append(Change(first.old_start, change.old_end, first.new_start, change.new_end))
    return found


def _within(
    before: str, after: str, stretch: Change, piece: re.Pattern[str], budget: Budget
) -> Iterator[Change]:
    old = piece.findall(before, stretch.old_start, stretch.old_end)
    new = piece.findall(after, stretch.new_start, stretch.new_end)
    old_at = list(accumulate(map(len, old), initial=stretch.old_start))
    new_at = list(accumulate(map(len, new), initial=stretch.new_start))
    for start, end, new_start, new_end in changes(old, new, budget):
        yield Change(old_at[start], old_at[end], new_at[new_start], new_at[new_end])


def _excerpt(text: str, ranges: list[tuple[int, int]], note: str) -> list[Part]:
    parts: list[Part] = []
    done = 0
    for start, end in ranges:
        parts += _folded("same", text[done:start], _CONTEXT if parts else 0, _CONTEXT)
        parts += _folded("changed", text[start:end], _CHANGE_END, _CHANGE_END)
        done = end
    parts += _folded("same", text[done:], _CONTEXT, 0, note)
    return [part for part in parts if part[1]]


def _folded(kind: str, text: str, head: int, tail: int, note: str = "") -> list[Part]:
    if note:  # What follows holds changes, so none of it may be shown as unchanged.
        return [("gap", f"… ({count(len(text), 'character')}{note})")]
    hidden = len(text) - head - tail
    if hidden <= _CONTEXT:
        return [(kind, text)]
    start, end = text[:head], text[len(text) - tail :]
    if kind == "same":  # Cut between words, where there are any.
        start, end = re.sub(r"(?<=\s)\S+\Z", "", start), re.sub(r"\A\S+(?=\s)", "", end)
    gap = f"… ({count(len(text) - len(start) - len(end), 'character')}) …"
    return [(kind, start), ("gap", gap), (kind, end)]


def first_parts(parts: Sequence[Part], limit: int) -> list[Part]:
    """The parts that begin within `limit` characters."""
    starts = accumulate((len(text) for _, text in parts), initial=0)
    kept = [part for part, start in zip(parts, starts, strict=False) if start < limit]
    return kept if len(kept) == len(parts) else [*kept, ("gap", "… (the rest is not kept here)")]
