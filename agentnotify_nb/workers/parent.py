"""All of a parent's links, and passing a cell's Pause, Stop or interrupt down them."""

import itertools
import pickle
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from datetime import datetime, timezone
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..core.errors import describe
from ..core.events import AgentEnd, AgentEvent, AgentStart
from ..core.gate.ask import GRANTED, put, stop_text, waiting
from ..core.policy.hooks import observe, stays_home
from ..core.policy.options import Options
from ..core.policy.scopes import Scope, hooks_in, joined, known_scope, setting
from ..core.prompts.prompt import Answer, Prompt
from ..core.redaction.copies import review
from ..core.runs.run import CellContext, Run, SessionProtocol
from ..core.runs.steering import INTERRUPTED, Command
from ..core.tools.edits import Edit
from ..core.util.steps import run_sync
from ..core.util.threads import BackgroundLoop, start_thread
from ..diagnostics import warn_once
from ..journal import records
from ..journal.recovery import OpenSpans
from .child import LinkMessage

_ROUND = 0.25
_RECENT = 10.0


_CHECKING = 60.0


class JobContext(NamedTuple):
    """Where here some work belongs: its cell, and the run that it is part of."""

    cell_context: CellContext | None
    run: Run | None


class ChildLink:
    """One other process. `send` never waits, and `place_of` places what that process calls work."""

    def __init__(
        self,
        children: "ChildLinks",
        send: Callable[[LinkMessage], None],
        place_of: Callable[[Any], JobContext],
    ) -> None:
        self.send, self._links, self._session, self.place_of = (
            send,
            children,
            children.session,
            place_of,
        )
        self.roots: dict[str | None, Run] = {}  # A stand-in for each of its outermost open runs.
        self.replies: dict[int, Future[Any]] = {}
        self._runs: dict[str | None, Run] = {}
        self._mirrors: dict[str, Prompt] = {}
        self._open_spans = OpenSpans()
        self._about: LinkMessage = ([], False, False, None)

    def receive(self, message: LinkMessage) -> None:
        kind, *parts = message
        self._links.heard_at = time.monotonic()
        try:
            getattr(self, f"_on_{kind}")(*parts)
        except Exception as error:
            cause = f"A message from another process failed ({describe(error)})."
            warn_once((ChildLink, kind, type(error)), cause)
            if kind == "ask":
                self.send(("answer", parts[0], Answer("unattended", cause)))

    def _stand_in(self, task_id: str | None, work: object) -> Run:
        if known := self._runs.get(task_id):
            return known
        place = self.place_of(work)
        self._links.follow(place.cell_context, self)
        return Run(self._session, "implicit", within=place)

    def _scopes(self, run: Run, about: LinkMessage) -> tuple[Scope, ...]:
        ids, is_silent, waits, _ = about
        more = [*map(known_scope, ids), _SILENT if is_silent else None, _WAITS if waits else None]
        return joined(run.scopes, more)

    def _on_event(self, line: bytes, about: LinkMessage) -> None:
        record = records.parse(line) or {}
        self._open_spans.add(record)
        self._about = about
        self._relay(records.event_of(record), about)

    def _relay(self, event: Any, about: LinkMessage) -> None:
        is_run = isinstance(event, AgentStart | AgentEnd)
        known = event.task_id in self._runs
        run = self._stand_in(
            event.parent_task_id if is_run and not known else event.task_id, about[3]
        )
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
        self._publish(msgspec.structs.replace(event, **changes), run, self._scopes(run, about))

    def _publish(self, event: AgentEvent, run: Run, scopes: Sequence[Scope]) -> None:
        run.count(event)
        self._session.publish(event, run, scopes)
        if senders := list(filter(stays_home, hooks_in(scopes))):
            run_sync(observe(senders, event))

    def _on_ask(
        self, ticket: str, asked: dict[str, Any], task_id: str | None, about: LinkMessage
    ) -> None:
        around = self._stand_in(task_id, about[3])
        run = Run(self._session, "implicit", within=JobContext(around.cell_context, around))
        run.id, scopes = task_id or run.id, self._scopes(run, about)
        shown = replace(
            asked["shown"], arguments=review(asked["shown"].arguments, run.masker).arguments
        )
        mirror = Prompt(
            **{**asked, "shown": shown},
            is_void=lambda: run.halted is not None,
            check_edit=asked["tool_name"] and (lambda changes: self._check(ticket, changes)),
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

    def _check(self, ticket: str, changes: Mapping[str, Any]) -> Edit | None:
        number, reply = self.request("check", ticket, dict(changes))
        if not wait([reply], _CHECKING).done:
            raise ValueError("The process that asked does not respond, so the edit is not checked.")
        if isinstance(result := reply.result(), str):
            raise ValueError(result)
        return None if result is None else Edit({}, {}, result[0], number, result[1])

    def request(self, kind: str, *parts: object) -> tuple[int, Future[Any]]:
        number = next(self._links.numbers)
        reply = self.replies[number] = Future()
        self.send((kind, number, *parts))
        return number, reply

    def _on_reply(self, number: int, result: object) -> None:
        if reply := self.replies.pop(number, None):
            reply.set_result(result)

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
            working = [p for p in list(self._links.peers) if p.place_of(None).run is around]
            self._links.stop(working, text, around)
        try:
            pickle.dumps(answer)
        except Exception:
            answer = Answer("unattended", "The answer could not be pickled for the other process.")
        self.send(("answer", mirror.ticket, answer))

    def _on_closed(self, ticket: str, outcome: Any, reason: str) -> None:
        if mirror := self._mirrors.get(ticket):
            mirror.settle(Answer("timed_out" if outcome == "timed_out" else "cancelled", reason))

    def _on_hello(self) -> None:
        return

    def check_halts(self) -> bool:
        """Pass on a Stop or an interrupt from here. False if nothing of its is open."""
        for task_id, run in list(self.roots.items()):
            if (halt := run.halted) and self.roots.pop(task_id, None):
                self.send(("halt", task_id, halt.status, halt.reason))
        return bool(
            [mirror for mirror in list(self._mirrors.values()) if mirror.is_open()] or self.roots
        )

    def lose(self) -> None:
        """It has died: withdraw its prompts, and end what it began."""
        self._links.peers.pop(self, None)
        for mirror in list(self._mirrors.values()):
            mirror.settle(Answer("cancelled", "The process that asked has ended."))
        for end, _ in self._open_spans.ends(datetime.now(timezone.utc)):
            self._relay(end, self._about)
        for number in list(self.replies):
            self._on_reply(number, "The process that asked has ended.")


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

    def add(
        self, send: Callable[[LinkMessage], None], place_of: Callable[[Any], JobContext]
    ) -> ChildLink:
        self.peers[peer := ChildLink(self, send, place_of)] = None
        return peer

    def sync(self, deadline: float) -> bool:
        """Wait until all that the others have sent so far has been heard."""
        replies = [peer.request("ping")[1] for peer in list(self.peers)]
        return not wait(replies, min(max(0, deadline - time.monotonic()), 3600)).not_done

    def catch_up(self) -> None:
        """A job's result can overtake its events."""
        if self.peers and time.monotonic() - self.heard_at < _RECENT:
            self.sync(time.monotonic() + 1)

    def renew_for_cell(self) -> None:
        """Another cell begins."""
        with self.poller.changed:
            self.check_halts()
        self.renew()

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
                    peer.send(("steer", "pause", ""))

    def follow_all(self, context: CellContext) -> None:
        """Before a cell is steered: a pool's idle worker may be about to work for it."""
        for peer in list(self.peers):
            if peer.place_of(None).cell_context is context:
                self.follow(context, peer)

    def stop(
        self, peers: Iterable[ChildLink], reason: str, until_end_of: Run | None = None
    ) -> None:
        """They start nothing, until that run ends or else until another cell begins."""
        for peer in peers:
            self._stopped[peer] = until_end_of
            peer.send(("steer", "stop", reason))

    def renew(self, ended: Run | None = None) -> None:
        peers = [peer for peer, run in list(self._stopped.items()) if run is ended]
        for peer in peers:
            self._stopped.pop(peer, None)
            peer.send(("renew",))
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
        busy = [
            p
            for p in alive
            if any(r.cell_context is self.cell_context for r in list(p.roots.values()))
        ]
        if command == "stop":
            self.children.stop(alive, text)
            return
        if command in ("pause", "step"):
            self.children.note_pause(self.cell_context)
        if command == "note" and busy:
            self.cell_context.steering.take_notes()
        for peer in alive:
            if command in ("pause", "resume") or peer in (busy or alive)[:1]:
                peer.send(("steer", command, text))
            elif command == "step":
                peer.send(("steer", "pause", ""))


def _put(mirror: Prompt, run: Run, scopes: Sequence[Scope]) -> None:
    try:
        run_sync(put(mirror, run, scopes))
    except BaseException as error:
        mirror.settle(Answer("unattended", f"Asking failed ({describe(error)})."))


def _scope_with(options: Options) -> Scope:
    scope = Scope()
    scope.options = options
    return scope


_SILENT, _WAITS = _scope_with(Options(notifications=False)), _scope_with(Options(unattended="wait"))
