"""What a person changed in a call: each argument before and after, cut down to the changes."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from ...core.events import InterventionResolved
from ...core.prompts.prompt import Prompt
from ...core.redaction.secrets import Masker
from ...core.tools.edits import Edit, as_text
from ...core.util.text import count
from .masking import masked_again

Part = tuple[str, str]  # "same", "changed" or "gap", and a text. A gap says what is left out.
_Range = tuple[int, int]

_CONTEXT = 40  # Characters on each side of a change.
_CHANGE_END = 150  # Characters at each end of a long change.
_MOST_CHANGES = 8
_MOST_PIECES = 4_000  # Comparing more would take too long.
_PIECES = (re.compile(r"\w+|\s+|."), re.compile(r".*\n|.+"))
_WHOLE = "whole_arguments"


def with_whole_arguments(decision: InterventionResolved, prompt: Prompt) -> InterventionResolved:
    """An event keeps only the start of a long value, and the change may come after that."""
    edit = prompt.answer and prompt.answer.value
    if not isinstance(edit, Edit):
        return decision
    before = {name: it for name, it in prompt.shown.arguments.items() if name in edit.shown}
    return replace(decision, state={_WHOLE: (before, edit.shown)})


def changes_in(decision: InterventionResolved, masker: Masker) -> list[dict[str, Any]]:
    """A `name`, and the parts of `before` and `after`, for each argument that reads differently."""
    pair = decision.state.get(_WHOLE) or (decision.arguments, decision.edited_arguments or {})
    before, after = (_texts(arguments, masker) for arguments in pair)
    return [
        {"name": name, **compare(before.get(name, ""), after.get(name, ""))}
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]


def _texts(arguments: Mapping[str, Any], masker: Masker) -> dict[str, str]:
    return {name: as_text(value) for name, value in masked_again(arguments, masker).items()}


def compare(before: str, after: str) -> dict[str, list[Part]]:
    changes = list(_changed_ranges(before, after))
    shown, more = changes[:_MOST_CHANGES], len(changes) - _MOST_CHANGES
    note = f", with {count(more, 'more change')}" if more > 0 else ""
    return {
        "before": _excerpt(before, [old for old, _ in shown], note),
        "after": _excerpt(after, [new for _, new in shown], note),
    }


def _changed_ranges(before: str, after: str) -> Iterator[tuple[_Range, _Range]]:
    """By words, or by lines if there are too many words, or else from first to last change."""
    (start, old_end), (_, new_end) = whole = _trimmed(
        before, after, (0, len(before)), (0, len(after))
    )
    for pattern in _PIECES:
        old, new = pattern.findall(before, start, old_end), pattern.findall(after, start, new_end)
        if max(len(old), len(new)) <= _MOST_PIECES:
            old_at, new_at = (list(accumulate(map(len, it), initial=start)) for it in (old, new))
            for kind, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
                if kind != "equal":
                    yield _trimmed(before, after, (old_at[a], old_at[b]), (new_at[c], new_at[d]))
            return
    yield whole


def _trimmed(before: str, after: str, old: _Range, new: _Range) -> tuple[_Range, _Range]:
    """The ranges without the start and the end that they share, unless that splits a short word."""
    texts = [before[slice(*old)], after[slice(*new)]]
    start = _shared_start(texts)
    end = _shared_start([text[start:][::-1] for text in texts])
    return (old[0] + start, old[1] - end), (new[0] + start, new[1] - end)


def _shared_start(texts: list[str]) -> int:
    one, other = texts
    ends = range(1, min(len(one), len(other)) + 1)
    shared = bisect_left(ends, True, key=lambda end: one[:end] != other[:end])
    if not any(text[shared : shared + 1].isalnum() for text in texts):
        return shared
    word = re.search(r"(?<!\w)\w{1,20}\Z", one[max(0, shared - 21) : shared])
    return shared - (len(word[0]) if word else 0)


def _excerpt(text: str, changes: list[_Range], note: str) -> list[Part]:
    parts: list[Part] = []
    done = 0
    for start, end in changes:
        parts += _folded("same", text[done:start], _CONTEXT if parts else 0, _CONTEXT)
        parts += _folded("changed", text[start:end], _CHANGE_END, _CHANGE_END)
        done = end
    parts += _folded("same", text[done:], _CONTEXT, 0, note)
    return [part for part in parts if part[1]]


def _folded(kind: str, text: str, head: int, tail: int, note: str = "") -> list[Part]:
    hidden = len(text) - head - tail
    if hidden <= _CONTEXT and not note:
        return [(kind, text)]
    gap = f"… ({count(max(hidden, 0), 'character')}{note}) …"
    return [(kind, text[:head]), ("gap", gap), (kind, text[len(text) - tail :])]
