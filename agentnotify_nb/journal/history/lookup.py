"""Finds the records of one run, or of one prompt, without parsing the rest of a journal."""

import heapq
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..paths import Home
from ..records import Record
from .entries import records_in
from .reader import JournalReader, journals_by_session

_MOST_MARKS = 8  # With more ids than this, parsing every line is quicker than searching for each.
_PROMPT_TYPES = ("human_intervention", "intervention_resolved")


class RunRecords:
    """Follows a run and those inside it. With no `task_id`, it follows all that is in no task."""

    def __init__(self, session: str, task_id: str | None) -> None:
        self._session, self._tasks = session, {task_id}
        self._offsets: dict[JournalReader, int] = {}

    @property
    def readers(self) -> list[JournalReader]:
        return list(self._offsets)

    def look_in(self, homes: Iterable[Home]) -> None:
        """Add the session's journals in these folders. It can move to another at any time."""
        for home in homes:
            path = home.journal_of(self._session).resolve()
            is_new = all(path != each.path.resolve() for each in self._offsets)
            if is_new and (reader := JournalReader(home, self._session)).is_readable:
                self._offsets[reader] = reader.first

    def read(self) -> list[Record] | None:
        """The run's records in the next block of each journal. `None` if there is no more yet."""
        blocks = []
        for reader, offset in self._offsets.items():
            if block := reader.after(offset):
                self._offsets[reader] += len(block)
                blocks.append(block)
        if not any(map(self._may_be_in, blocks)):
            return [] if blocks else None
        parsed = (records_in(block.split(b"\n")) for block in blocks)
        return list(filter(self._takes, heapq.merge(*parsed, key=lambda r: str(r["timestamp"]))))

    def _may_be_in(self, block: bytes) -> bool:
        marks = (f'task_id":{json.dumps(each, ensure_ascii=False)}' for each in self._tasks)
        return len(self._tasks) > _MOST_MARKS or any(mark.encode() in block for mark in marks)

    def _takes(self, record: Record) -> bool:
        task_id, parent = record.get("task_id"), record.get("parent_task_id")
        if record.get("_repeat") or not isinstance(task_id, str | None):
            return False
        if record.get("type") == "task_started" and parent and str(parent) in self._tasks:
            self._tasks.add(task_id)
        return task_id in self._tasks


class PromptRecord(NamedTuple):
    reader: JournalReader
    record: Record  # The prompt's outcome if the journal has it, else its asking.


def find_prompt(homes: Sequence[Home], ticket: str, session: str | None) -> PromptRecord | None:
    """Searches the latest records first, and only those of `session` if that is known."""
    for each, stored in journals_by_session(homes).items():
        for journal in reversed(stored) if session in (None, each) else ():
            reader = JournalReader(journal.home, each)
            for record in _records_with(f'"ticket":"{ticket}"'.encode(), reader, journal.size):
                if record.get("type") in _PROMPT_TYPES and record.get("ticket") == ticket:
                    return PromptRecord(reader, record)
    return None


def _records_with(mark: bytes, reader: JournalReader, end: int) -> Iterator[Record]:
    while block := reader.before(end):
        end -= len(block)
        lines = reversed(block.split(b"\n")) if mark in block else ()
        found = records_in(line for line in lines if mark in line)
        yield from (record for record in found if not record.get("_repeat"))
