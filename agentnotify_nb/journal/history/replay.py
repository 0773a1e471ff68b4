"""A responder that replays recorded answers, each once, and only to an identical prompt.

One rule outranks their order: if the last decision about a call is a denial, no yes to it counts.
"""

import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from ...core.gate.new_grants import GRANTED
from ...core.gate.recorded import CallHash, RecordedResponder
from ...core.prompts.prompt import Answer, Interrupt, Prompt, prompt_of
from ...core.util import hashing
from ...diagnostics import warn_once
from ..records import Record, time_of
from .answers import YES, appearance, conflict_text, is_decision, read_answers

# After these, a call did not run as it was made.
_OBJECTIONS = ("denied", "stopped", "edited", "responded")
_ByTool = dict[str | None, list[Record]]


class Replay(RecordedResponder):
    def __init__(self, path: str | PathLike[str]) -> None:
        answers = read_answers(Path(path).expanduser())
        in_time = _in_time_order(answers)
        self._unused = _by_tool(each for each in answers if "digest" in each)
        self._decisions = _by_tool(filter(is_decision, in_time))
        self._objections = _by_tool(each for each in answers if each["outcome"] in _OBJECTIONS)
        self._denied_edits = _edits_later_denied(in_time)
        self._used: set[int] = set()  # The `id` of each answer that was taken.
        self._lock = threading.Lock()

    def __call__(self, interrupt: Interrupt) -> None:
        prompt = prompt_of(interrupt)
        denial = self._last_denial(prompt.tool_name, prompt.content)
        record = self._take(prompt, denial)
        if record is not None and denial is not None and record["outcome"] in YES:
            warn_once(denial["digest"], conflict_text(denial))
            record = denial
        if record is None or id(record) in self._denied_edits:
            return
        if not (record["always"] and record["outcome"] in YES):
            with suppress(ValueError):  # The tool or the rules have changed since.
                _repeat(record, prompt)

    def _take(self, prompt: Prompt, denial: Record | None) -> Record | None:
        """Use up the next answer. One that is superseded counts only as the last `denial`."""
        with self._lock:
            unused = self._unused.get(prompt.tool_name, [])
            for place, record in enumerate(unused):
                counts = record is denial or not record.get("superseded")
                if counts and _is_for(record, prompt.content):
                    self._used.add(id(record))
                    return unused.pop(place)
        return None

    def _last_denial(self, tool_name: str | None, content: bytes | None) -> Record | None:
        """The last decision about this call, if that is a denial."""
        objections = self._objections.get(tool_name, ())
        if content is None or not any(_is_for(each, content) for each in objections):
            return None
        decisions = reversed(self._decisions.get(tool_name, ()))
        last = next((each for each in decisions if _is_for(each, content)), None)
        return last if last is not None and last["outcome"] == "denied" else None

    def objects_to(self, tool_name: str, content: CallHash) -> bool:
        if tool_name not in self._objections:
            return False
        hashed = content()
        same = [each for each in self._objections[tool_name] if _is_for(each, hashed)]
        is_due = any(id(each) not in self._used and not each.get("superseded") for each in same)
        if is_due or hashed is None:
            return bool(same)
        return self._last_denial(tool_name, hashed) is not None

    def for_other_process(self) -> RecordedResponder:
        by_tool = self._objections.items()
        return _Objections({tool: [each.get("digest") for each in same] for tool, same in by_tool})


class _Objections(RecordedResponder):
    """A child's part of a replay. It answers nothing, so the prompt goes to the parent's."""

    def __init__(self, digests: Mapping[str | None, list[str | None]]) -> None:
        self._digests = digests

    def __call__(self, interrupt: Interrupt) -> None:
        return

    def objects_to(self, tool_name: str, content: CallHash) -> bool:
        if tool_name not in self._digests:
            return False
        hashed = content()
        return any(_may_match(digest, hashed) for digest in self._digests[tool_name])


def _is_for(record: Record, content: bytes | None) -> bool:
    return _may_match(record.get("digest"), content)


def _may_match(digest: str | None, content: bytes | None) -> bool:
    """Two calls that have no content to compare may be the same."""
    return content is None if digest is None else hashing.matches(digest, content)


def _by_tool(answers: Iterable[Record]) -> _ByTool:
    grouped: _ByTool = {}
    for answer in answers:
        grouped.setdefault(answer.get("tool_name"), []).append(answer)
    return grouped


def _in_time_order(answers: list[Record]) -> list[Record]:
    """The lines are in the order of their cells. If one has no time, their order has to do."""
    try:
        return sorted(answers, key=time_of)
    except (KeyError, ValueError, OverflowError):
        return answers


def _edits_later_denied(in_time: list[Record]) -> set[int]:
    """The `id` of each edit whose result reads like a call that was denied afterwards."""
    denied, edits = set(), set()
    for answer in reversed(in_time):
        if answer["outcome"] == "denied":
            denied.add(appearance(answer))
        elif answer["outcome"] == "edited" and appearance(answer, "edited_arguments") in denied:
            edits.add(id(answer))
    return edits


def _repeat(record: Record, prompt: Prompt) -> None:
    """Apply a recorded answer, unless `digest` shows that its value was masked or truncated."""
    outcome, content = record["outcome"], None
    value: Any = None
    if outcome == "edited" and prompt.check_edit is not None:
        before, after = record.get("arguments", {}), record.get("edited_arguments", {})
        value = prompt.check_edit({k: v for k, v in after.items() if (k, v) not in before.items()})
        content = value.content if value else None
    elif outcome in ("answered", "responded"):
        recorded = [record["response"]] if "response" in record else ["", None]  # Both are omitted.
        for value in prompt.choices.values() if prompt.choices else recorded:
            content = hashing.content_hash(value)
            if hashing.matches(record["digest"], content, of_answer=True):
                break
    if outcome in ("edited", "answered", "responded"):
        if not hashing.matches(record["digest"], content, of_answer=True):
            return
    elif outcome == "approved" and prompt.name == "question":
        return
    reason, by = str(record.get("reason", "")), record.get("by")
    # The file has no field for `is_granted`. An approval by a grant is known by its reason.
    is_granted = outcome == "approved" and reason == GRANTED
    prompt.settle(Answer(outcome, reason, value, is_granted=is_granted, by=by, via="replay"))
