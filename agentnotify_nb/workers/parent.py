"""All of a parent's links, and passing a cell's Pause, Stop or interrupt down them."""

import itertools
import pickle
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from datetime import datetime, timezone
from functools import partial
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..core.errors import describe
from ..core.events import AgentEnd, AgentStart
from ..core.gate.ask import GRANTED, put, stop_text, waiting
from ..core.policy.hooks import observe
from ..core.policy.options import Options
from ..core.policy.scopes import Scope, hooks_in, joined, scopes_by_id, setting
from ..core.prompts.prompt import Answer, Prompt
from ..core.redaction.copies import Review, review
from ..core.runs.run import CellContext, Run, SessionProtocol
from ..core.runs.steering import INTERRUPTED, Command, Halt
from ..core.tools.edits import Edit
from ..core.util.steps import run_sync
from ..core.util.threads import BackgroundLoop, start_thread
from ..delivery.notify import Notify
from ..diagnostics import warn_once
from ..journal import records
from ..journal.recovery import OpenSpans
from . import messages
from .pickling import pack_or_block

_ROUND = 0.25
_RECENT = 10.0
_CHECKING = 60.0
_ENDED = "The process that asked has ended."


class JobContext(NamedTuple):
    """Where here some work belongs: its cell, and the run that it is part of."""

    cell_context: CellContext | None
    run: Run | None


Send = Callable[[messages.ToChild], None]
ContextOf = Callable[[Any], JobContext]


class ChildLink:
    """One child. `send` never waits, and `context_of` says where one of its jobs belongs."""

    def __init__(self, links: "ChildLinks", send: Send, context_of: ContextOf) -> None:
        self.send, self.context_of = send, context_of
        self._links, self._session = links, links.session
        self.roots: dict[str | None, Run] = {}  # A stand-in for each of its outermost open runs.
        self._responses: dict[int, Future[messages.Response]] = {}
        self._runs: dict[str | None, Run] = {}
        self._mirrors: dict[str, Prompt] = {}
        self._open_spans = OpenSpans()
        self._last_source = messages.Source()

    def receive(self, message: messages.ToParent) -> None:
        self._links.heard_at = time.monotonic()
        try:
            match message:
                case messages.Event(line, source):
                    self._open_spans.add(record := records.parse(line) or {})
                    self._last_source = source
                    self._relay(records.event_of(record), source)
                case messages.Ask():
                    self._on_ask(message)
                case messages.Settled(ticket, how, reason) if mirror := self._mirrors.get(ticket):
                    mirror.settle(Answer(how if how == "timed_out" else "cancelled", reason))
                case messages.Response(number) if future := self._responses.pop(number, None):
                    future.set_result(message)
        except Exception as error:
            cause = f"A message from another process failed ({describe(error)})."
            warn_once((ChildLink, type(message), type(error)), cause)
            if isinstance(message, messages.Ask):
                self.send(messages.Answered(message.card.ticket, Answer("unattended", cause)))

    def _stand_in(self, task_id: str | None, job: object) -> Run:
        if known := self._runs.get(task_id):
            return known
        place = self.context_of(job)
        self._links.follow(place.cell_context, self)
        return Run(self._session, "implicit", within=place)

    def _relay(self, event: Any, source: messages.Source) -> None:
        is_run = isinstance(event, AgentStart | AgentEnd)
        is_new_run = is_run and event.task_id not in self._runs
        run = self._stand_in(event.parent_task_id if is_new_run else event.task_id, source.job)
        changes = {"session_id": self._session.id, "task_id": event.task_id or run.id}
        if is_run and event.parent_task_id is None:
            changes["parent_task_id"] = run.id
        if isinstance(event, AgentStart):
            self._runs[event.task_id] = run
            if event.parent_task_id is None:
                self.roots[event.task_id] = run
                self._links.poller.wake()
        elif isinstance(event, AgentEnd):
            self._runs.pop(event.task_id, None)
            self.roots.pop(event.task_id, None)
        event, scopes = replace(event, **changes), _scopes(run, source)
        run.count(event)
        self._session.publish(event, run, scopes)
        if notify_hooks := [hook for hook in hooks_in(scopes) if isinstance(hook, Notify)]:
            run_sync(observe(notify_hooks, event))

    def _on_ask(self, ask: messages.Ask) -> None:
        card, ticket, task_id = ask.card, ask.card.ticket, ask.task_id
        around = self._stand_in(task_id, ask.source.job)
        run = Run(self._session, "implicit", within=JobContext(around.cell_context, around))
        run.id, scopes = task_id or run.id, _scopes(run, ask.source)
        opaque = frozenset(field.name for field in card.fields if field.kind == "fixed")
        mirror = Prompt(
            card.reason,
            agent=card.agent,
            timeout=card.remaining,
            is_void=lambda: run.halted is not None,
            tool_name=card.tool_name,
            tool_call_id=ask.tool_call_id,
            shown=Review(review(card.arguments, run.masker).arguments, opaque),
            check_edit=partial(self._check_edit, ticket) if card.tool_name else None,
            choices=None if card.choices is None else {label: label for label in card.choices},
            name=card.name,
            content=ask.content,
            grants=ask.grants,
        )
        mirror.ticket, self._mirrors[ticket] = ticket, mirror
        (persons_time := waiting(run)).__enter__()
        mirror.when_settled(persons_time.__exit__)
        mirror.when_settled(lambda: self._answer(mirror, run, is_in_run=task_id is not None))
        call = {"tool_name": mirror.tool_name, "tool_call_id": mirror.tool_call_id}
        when = {"timestamp": datetime.now(timezone.utc).isoformat(), "task_id": task_id}
        self._open_spans.add({"type": "human_intervention", "ticket": ticket, **call, **when})
        self._links.poller.wake()
        if mirror.grants and self._session.grants.cover(mirror.grants):
            mirror.settle(Answer("approved", GRANTED, is_granted=True))
        elif setting(scopes, "responder") is None:
            _put(mirror, run, scopes)
        else:  # It may be slow, or make an edit, whose check this thread has to hear the reply to.
            start_thread("responder", _put, mirror, run, scopes)

    def _check_edit(self, ticket: str, changes: Mapping[str, Any]) -> Edit | None:
        future = self.request(lambda number: messages.CheckEdit(number, ticket, dict(changes)))
        if not wait([future], _CHECKING).done:
            raise ValueError("The process that asked does not respond, so the edit is not checked.")
        if (response := future.result()).error is not None:
            raise ValueError(response.error)
        return response.edit

    def request(self, numbered: Callable[[int], messages.ToChild]) -> Future[messages.Response]:
        number = next(self._links.numbers)
        future = self._responses[number] = Future()
        self.send(numbered(number))
        return future

    def _answer(self, mirror: Prompt, run: Run, *, is_in_run: bool) -> None:
        """A grant is kept here alone, so that it holds for all processes and can be revoked."""
        answer, halt = mirror.answer, run.halted
        assert answer is not None
        self._mirrors.pop(mirror.ticket, None)
        if answer.always and mirror.tool_name:
            self._session.grants.add(mirror.grants, mirror.agent, mirror.tool_name)
        if answer.outcome == "edited":
            answer = replace(answer, value=answer.value.print)
        elif answer.outcome == "cancelled" and halt and halt.status == "stopped":
            answer = Answer("stopped")
        around = next((each for each in run.lineage if each.kind != "implicit"), None)
        if answer.outcome == "stopped" and around is not None and not is_in_run:
            around.stop(text := stop_text(answer))  # As it would if the call had been made here.
            working = [p for p in list(self._links.peers) if p.context_of(None).run is around]
            self._links.stop(working, text, around)
        try:
            pickle.dumps(answer)
        except Exception:
            answer = Answer("unattended", "The answer could not be pickled for the other process.")
        self.send(messages.Answered(mirror.ticket, answer))

    def check_halts(self) -> bool:
        """Pass on a Stop or an interrupt from here. False if nothing of its is open."""
        for task_id, run in list(self.roots.items()):
            if (halt := run.halted) and self.roots.pop(task_id, None):
                self.send(messages.HaltRun(task_id, Halt(halt.status, halt.reason)))
        still_open = [mirror for mirror in list(self._mirrors.values()) if mirror.is_open()]
        return bool(still_open or self.roots)

    def lose(self) -> None:
        """It has died: withdraw its prompts, and end what it began."""
        self._links.peers.pop(self, None)
        for mirror in list(self._mirrors.values()):
            mirror.settle(Answer("cancelled", _ENDED))
        for end, _ in self._open_spans.ends(datetime.now(timezone.utc)):
            self._relay(end, self._last_source)
        for number in list(self._responses):
            self.receive(messages.Response(number, _ENDED))


class ChildLinks:
    def __init__(self, session: SessionProtocol) -> None:
        self.session = session
        self.peers: dict[ChildLink, None] = {}
        self.numbers = itertools.count()
        self.heard_at = 0.0
        self._paused: set[CellContext] = set()
        self._stopped: dict[ChildLink, Run | None] = {}
        # A Stop or an interrupt only sets a flag, so it is polled while a child has anything open.
        self.poller = BackgroundLoop("children", lambda: time.sleep(_ROUND), self.check_halts)

    def add(self, send: Send, context_of: ContextOf) -> ChildLink:
        self.peers[peer := ChildLink(self, send, context_of)] = None
        return peer

    def sync(self, deadline: float) -> bool:
        """Wait until all that the others have sent so far has been heard."""
        replies = [peer.request(messages.Ping) for peer in list(self.peers)]
        return not wait(replies, min(max(0, deadline - time.monotonic()), 3600)).not_done

    def catch_up(self) -> None:
        """A job's result can overtake its events."""
        if self.peers and time.monotonic() - self.heard_at < _RECENT:
            self.sync(time.monotonic() + 1)

    def on_new_cell(self) -> None:
        """Another cell begins."""
        with self.poller.changed:
            self.check_halts()
        self.lift_stops()

    def follow(self, context: CellContext | None, peer: ChildLink) -> None:
        """Let a cell's Pause and Stop reach a process that works for it."""
        if context is None:
            return
        with self.poller.changed:
            if self not in context.steering.followers:
                context.steering.followers[self] = _Follower(self, context, [])
            follower: Any = context.steering.followers[self]
            if peer not in follower.peers:
                follower.peers.append(peer)
                if context.steering.is_paused and not context.halted:
                    self.note_pause(context)
                    peer.send(messages.Steer("pause"))

    def follow_all(self, context: CellContext) -> None:
        """Before a cell is steered: a pool's idle worker may be about to work for it."""
        for peer in list(self.peers):
            if peer.context_of(None).cell_context is context:
                self.follow(context, peer)

    def stop(
        self, peers: Iterable[ChildLink], reason: str, until_end_of: Run | None = None
    ) -> None:
        """They start nothing, until that run ends or else until another cell begins."""
        for peer in peers:
            self._stopped[peer] = until_end_of
            peer.send(messages.Steer("stop", reason))

    def lift_stops(self, ended: Run | None = None) -> None:
        peers = [peer for peer, run in list(self._stopped.items()) if run is ended]
        for peer in peers:
            self._stopped.pop(peer, None)
            peer.send(messages.LiftStop())
        if peers:
            self.sync(time.monotonic() + 2)

    def note_pause(self, context: CellContext) -> None:
        self._paused.add(context)
        self.poller.wake()

    def check_halts(self) -> bool:
        is_open = [peer.check_halts() for peer in list(self.peers)]
        for context in list(self._paused):
            if context.interrupted:  # Nobody can resume what it holds.
                context.steering.followers[self]("stop", INTERRUPTED.reason)
            if context.halted or not context.steering.is_paused:
                self._paused.discard(context)
        return any(is_open) or bool(self._paused)


class _Follower(Struct):
    children: ChildLinks
    cell_context: CellContext
    peers: list[ChildLink]

    def __call__(self, command: Command, text: str) -> None:
        """A step or a note is for one run: the first process that has one gets it."""
        alive = [peer for peer in self.peers if peer in self.children.peers]
        cell = self.cell_context
        busy = [p for p in alive if any(run.cell_context is cell for run in list(p.roots.values()))]
        if command == "stop":
            self.children.stop(alive, text)
            return
        if command in ("pause", "step"):
            self.children.note_pause(self.cell_context)
        if command == "note" and busy:
            self.cell_context.steering.take_notes()
        for peer in alive:
            if command in ("pause", "resume") or peer in (busy or alive)[:1]:
                peer.send(messages.Steer(command, text))
            elif command == "step":
                peer.send(messages.Steer("pause"))


def rules_message(session: SessionProtocol, scopes: Sequence[Scope]) -> messages.Rules:
    return messages.Rules(pack_or_block(scopes, session.warn), session.masking.rules)


def _put(mirror: Prompt, run: Run, scopes: Sequence[Scope]) -> None:
    try:
        run_sync(put(mirror, run, scopes))
    except BaseException as error:
        mirror.settle(Answer("unattended", f"Asking failed ({describe(error)})."))


_SILENT = Scope(options=Options(notifications=False))
_WAITS = Scope(options=Options(unattended="wait"))


def _scopes(run: Run, source: messages.Source) -> tuple[Scope, ...]:
    flags = [_SILENT if source.is_silent else None, _WAITS if source.waits else None]
    return joined(run.scopes, [*map(scopes_by_id.get, source.scope_ids), *flags])
