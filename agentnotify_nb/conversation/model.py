"""Builds a conversation from redacted events."""

import functools
import itertools
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import attrgetter
from typing import Any, TypeVar

from ..core import events
from ..core.events import AgentEvent
from ..core.redaction.copies import TEXT_LIMIT
from ..core.redaction.secrets import MASK, Masker
from ..core.redaction.streams import StreamedText
from .entries import Call, Entry, Message, Outcome, Question, RunGroup

E = TypeVar("E", bound=Entry)

ENTRY_LIMIT = 20_000
_RECENT = 100  # How many replies and results a run remembers, to know their second report.


class Conversation:
    """The latest `limit` entries. It is not thread-safe, but an entry may be read at any time."""

    def __init__(self, limit: int = ENTRY_LIMIT) -> None:
        self.dropped = 0
        self.revision = 0  # Goes up with each event that it takes.
        self.has_messages = False
        self.characters = 0  # In all messages so far.
        self._limit, self._numbers = limit, itertools.count(1)
        self._entries: OrderedDict[int, Entry] = OrderedDict()
        self._root = RunGroup()
        self._groups: OrderedDict[str, RunGroup] = OrderedDict()  # By task id.
        self._replies: OrderedDict[Hashable, Message] = OrderedDict()  # These three are open.
        self._calls: OrderedDict[Hashable, list[Call]] = OrderedDict()
        self._questions: OrderedDict[str, Question] = OrderedDict()

    def __len__(self) -> int:
        return len(self._entries)

    def entries(self) -> list[Entry]:
        """In the order of their arrival. See `in_reading_order`."""
        return list(self._entries.values())

    def add(self, event: AgentEvent, masker: Masker) -> None:
        if (handler := _handler_for(type(event))) is not None:
            handler(self, event, masker)
            self.revision += 1

    def add_text(self, generation_id: str | None, piece: str) -> StreamedText | None:
        """Take a piece of an open reply, not yet masked. Returns the stream, if there is one."""
        if (reply := self._replies.get(generation_id)) is None:
            return None
        if reply.stream is None:
            reply.stream, self.has_messages = StreamedText(reply.masker, TEXT_LIMIT), True
        reply.stream.add(piece)
        reply.revision += 1
        return reply.stream

    def stream_of(self, generation_id: str | None) -> StreamedText | None:
        reply = self._replies.get(generation_id)
        return None if reply is None else reply.stream

    def keep_last(self, most: int) -> None:
        while len(self._entries) > most:
            self._entries.popitem(last=False)
            self.dropped += 1

    def _new(self, kind: type[E], group: RunGroup, masker: Masker) -> E:
        number = next(self._numbers)
        entry = self._entries[number] = kind((*group.position, number), group, masker)
        if len(self._entries) > self._limit:
            self.keep_last(self._limit)
        return entry

    def _remember(self, store: "OrderedDict[Any, Any]", key: Hashable, value: object) -> None:
        store[key] = value
        if len(store) > self._limit:
            store.popitem(last=False)

    def _group(self, task_id: str | None, agent: str | None) -> RunGroup:
        if task_id is None:
            return self._root
        if (group := self._groups.get(task_id)) is None:  # A filter has left out its start.
            return self._new_group(task_id, self._root, agent or "run", is_agent=True)
        self._groups.move_to_end(task_id)
        return group

    def _new_group(self, task_id: str, parent: RunGroup, name: str, *, is_agent: bool) -> RunGroup:
        position = (*parent.position, next(self._numbers))
        depth = parent.depth + parent.is_agent
        group = RunGroup(position, parent, name, is_agent=is_agent, depth=depth)
        self._remember(self._groups, task_id, group)
        return group

    def _on_run_start(self, event: events.AgentStart, masker: Masker) -> None:
        if event.task_id is not None:
            is_known = event.parent_task_id in self._groups
            parent = self._group(event.parent_task_id if is_known else None, None)
            is_agent = event.agent == event.task_name
            group = self._new_group(event.task_id, parent, event.task_name, is_agent=is_agent)
            group.description = event.task_description

    def _on_run_end(self, event: events.AgentEnd, masker: Masker) -> None:
        group = self._group(event.task_id, event.task_name)
        if event.status != "completed":
            cause = event.error or event.stop_reason
            outcome = self._new(Outcome, group, masker)
            outcome.kind, outcome.value = event.status, None if cause == group.error else cause
            (group.parent or group).error = cause
        elif event.waiting:
            self._new(Outcome, group, masker).kind = "waiting"
        elif event.result not in (None, "") and not _is_same(
            group.last_reply, event.result, masker
        ):
            outcome = self._new(Outcome, group, masker)
            outcome.kind, outcome.value = "result", event.result
        group.replies, group.requested, group.ended_calls, group.last_reply = [], [], [], None

    def _on_error(self, event: events.AgentError, masker: Masker) -> None:
        group = self._group(event.task_id, event.agent)
        if event.error != group.error:
            self._new(Outcome, group, masker).value = group.error = event.error

    def _on_generation_start(self, event: events.GenerationStart, masker: Masker) -> None:
        reply = self._new(Message, self._group(event.task_id, event.agent), masker)
        reply.agent, reply.is_open = event.agent, True
        self._remember(self._replies, event.generation_id or (event.task_id,), reply)

    def _on_generation_end(self, event: events.GenerationEnd, masker: Masker) -> None:
        group = self._group(event.task_id, event.agent)
        reply = self._replies.pop(event.generation_id or (event.task_id,), None)
        reply = reply or self._new(Message, group, masker)
        reply.agent, reply.text, reply.error = event.agent, str(event.content or ""), event.error
        if event.error is None:  # Else its text may end inside a secret, which a stream holds back.
            reply.stream = None
        reply.is_open, group.error = False, event.error
        reply.revision += 1
        _keep_recent(group.replies, reply.text)
        if event.error is None:
            self._note_reply(reply, event.tool_calls)

    def _on_message(self, event: events.MessageAdded, masker: Masker) -> None:
        group, text = self._group(event.task_id, event.agent), str(event.content or "")
        if event.role == "tool" and event.tool_call_id in group.ended_calls:
            group.ended_calls.remove(event.tool_call_id)
            return
        for at, earlier in enumerate(group.replies if event.role == "assistant" else ()):
            if _is_same(earlier, text, masker):
                del group.replies[at]
                return
        message = self._new(Message, group, masker)
        message.role, message.agent, message.text = str(event.role), event.agent, text
        if event.role == "assistant":
            self._note_reply(message, event.tool_calls)
        else:
            self.has_messages, self.characters = True, self.characters + len(text)

    def _note_reply(self, reply: Message, requests: Iterable[Any]) -> None:
        group = reply.group
        if not reply.text.strip():
            self._entries.pop(reply.number, None)
        group.last_reply, group.requested = reply.text, []
        self.characters += len(reply.text)
        for request in requests if isinstance(requests, list | tuple) else ():
            if isinstance(request, Mapping):  # A long list ends in a count of the rest.
                call = self._new(Call, group, reply.masker)
                call.name, call.call_id = str(request.get("name") or ""), request.get("id")
                call.arguments = request.get("arguments")
                group.requested.append(call)
        self.has_messages |= bool(reply.text.strip() or group.requested)

    def _new_call(self, event: Any, masker: Masker) -> Call:
        """The entry of the model's request for this call, if there is one."""
        group = self._group(event.task_id, event.agent)
        if requests := [call for call in group.requested if call.name == event.tool_name]:
            call = max(
                requests,
                key=lambda c: (c.call_id == event.tool_call_id, c.arguments == event.arguments),
            )
            group.requested.remove(call)
        else:
            call = self._new(Call, group, masker)
        call.name, call.arguments, call.is_open = event.tool_name, event.arguments, True
        call.revision += 1
        if (others := self._calls.get(key := _call_key(event))) is None:
            self._remember(self._calls, key, [call])
        else:
            _keep_recent(others, call)
        return call

    def _open_call(self, event: Any, masker: Masker) -> Call:
        """Models reuse call ids, even for parallel calls, so the arguments decide among those."""
        if not (calls := self._calls.get(_call_key(event))):
            return self._new_call(event, masker)
        if len(calls) == 1:
            return calls[0]
        is_end = isinstance(event, events.ToolEnd)
        is_answer = isinstance(event, events.InterventionResolved)
        return max(
            calls,
            key=lambda call: (
                call.arguments == event.arguments,
                call.is_waiting == is_answer,
                (call.decision is not None) == is_end,
            ),
        )

    def _on_tool_end(self, event: events.ToolEnd, masker: Masker) -> None:
        call, key = self._open_call(event, masker), _call_key(event)
        self._calls[key].remove(call)
        if not self._calls[key]:
            del self._calls[key]
        call.end, call.arguments = event, event.arguments
        call.is_open = call.is_waiting = False
        call.revision += 1
        _keep_recent(call.group.ended_calls, event.tool_call_id)

    def _on_prompt(self, event: events.HumanIntervention, masker: Masker) -> None:
        entry: Call | Question
        if event.tool_name is not None:
            entry = self._open_call(event, masker)
            entry.is_waiting = True
        else:
            entry = self._new(Question, self._group(event.task_id, event.agent), masker)
            entry.text, entry.is_budget, entry.is_open = event.reason, event.name == "budget", True
            self._remember(self._questions, event.ticket, entry)
        entry.revision += 1

    def _on_decision(self, event: events.InterventionResolved, masker: Masker) -> None:
        entry: Call | Question
        if event.tool_name is not None:
            entry = self._open_call(event, masker)
            entry.is_waiting = False
            if event.edited_arguments is not None:
                entry.edited_from = entry.edited_from or event.arguments
                entry.arguments = event.edited_arguments
        else:
            asked = self._questions.pop(event.ticket, None)
            entry = asked or self._new(Question, self._group(event.task_id, event.agent), masker)
            entry.text, entry.is_budget = event.question or entry.text, event.name == "budget"
            entry.is_open = False
        if isinstance(entry, Call) and event.name == "result":
            entry.review = event
        else:
            entry.decision = event
        entry.revision += 1

    HANDLERS: Mapping[type, Callable[..., object]] = {
        events.AgentStart: _on_run_start,
        events.AgentEnd: _on_run_end,
        events.AgentError: _on_error,
        events.GenerationStart: _on_generation_start,
        events.GenerationEnd: _on_generation_end,
        events.MessageAdded: _on_message,
        events.ToolStart: _new_call,
        events.ToolEnd: _on_tool_end,
        events.HumanIntervention: _on_prompt,
        events.InterventionResolved: _on_decision,
    }


def in_reading_order(entries: list[Entry]) -> list[Entry]:
    """Each run's entries together, however runs took turns, and a sub-agent's where it began."""
    return sorted(entries, key=attrgetter("position"))


@functools.lru_cache(maxsize=256)
def _handler_for(kind: type) -> Callable[..., object] | None:
    return next(filter(None, map(Conversation.HANDLERS.get, kind.__mro__)), None)


def _call_key(event: Any) -> Hashable:
    return event.task_id, event.tool_call_id, event.tool_name


def _keep_recent(items: list[Any], item: object) -> None:
    items.append(item)
    if len(items) > _RECENT:
        del items[0]


def _is_same(earlier: str | None, later: object, masker: Masker) -> bool:
    """Whether two events hold one text. A secret may have been learned between them."""
    if earlier is None or not isinstance(later, str):
        return False
    return earlier == later or (MASK in later and masker.mask(earlier) == later)
