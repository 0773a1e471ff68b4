"""The parent's end of its links. It republishes children's events and shows their prompts.

A child's run or prompt is represented here by a proxy: an ordinary `Run` or `Prompt`. A proxy
prompt's answer is sent to the child, as is a Pause, Stop or interrupt of the cell it works for.
"""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from datetime import datetime, timezone
from functools import partial
from typing import Any, NamedTuple, Protocol

from msgspec.structs import replace

from ..core.errors import describe
from ..core.events import AgentEnd, AgentStart
from ..core.gate.ask import offer_prompt, stop_text, waiting
from ..core.gate.details import relayed_details
from ..core.gate.grant_check import runs_around, viewer_of
from ..core.gate.new_grants import settle_if_granted, store_grant
from ..core.policy.hooks import observe
from ..core.policy.options import Options
from ..core.policy.scopes import Scope, hooks_in, joined, scopes_by_id, setting
from ..core.previews.relay import without_secrets
from ..core.prompts.granting import Granting, reason_of
from ..core.prompts.prompt import Answer, Prompt
from ..core.redaction.review import Review, review
from ..core.runs.jobs import Job
from ..core.runs.notes import Note, Notes
from ..core.runs.run import CellContext, Run, SessionProtocol
from ..core.runs.steering import Halt, HeldCall
from ..core.tools.edits import Edit
from ..core.util.steps import run_sync
from ..core.util.threads import BackgroundLoop, start_thread
from ..delivery.notify import Notify
from ..diagnostics import warn_once
from ..journal import records
from ..journal.recovery import OpenSpans
from . import messages
from .grant_check import RemoteCheck
from .imported_guards import with_shared_ids
from .pickling import pack_or_block
from .remote_run import RemoteRun

_RESPONSE_TIMEOUT = 60.0
_ENDED = "The process that asked has ended."


class JobContext(NamedTuple):
    """The cell and the run in this process that a child's job belongs to."""

    cell_context: CellContext | None
    run: Run | None
    job: Job | None = None  # If the cell counts it.


Send = Callable[[messages.ToChild], None]
ContextOf = Callable[[Any], JobContext]


class Links(Protocol):
    """What one link needs from the set of them (children.py)."""

    session: SessionProtocol
    alive: "dict[ChildLink, None]"
    numbers: Iterator[int]
    last_active: float
    poller: BackgroundLoop

    def forward_steering(self, context: CellContext | None, child: "ChildLink") -> None: ...

    def stop(
        self, children: "Iterable[ChildLink]", reason: str, until_end_of: Run | None
    ) -> None: ...


class ChildLink:
    """The link to one child. `send` must not block. `context_of` takes a `Source.job`.

    A child on this machine has `has_unread`, which tells if its socket holds messages.
    """

    def __init__(
        self, links: Links, send: Send, context_of: ContextOf, has_unread: Callable[[], bool] | None
    ) -> None:
        self.send, self.context_of, self._has_unread = send, context_of, has_unread
        self.is_remote = has_unread is None
        self._last_active = 0.0
        self._links, self._session = links, links.session
        self.roots: dict[str | None, Run] = {}  # Proxies of the child's outermost open runs.
        self._responses: dict[int, Future[messages.Response]] = {}
        self._runs: dict[str | None, Run] = {}  # Proxies, by task id.
        self._prompts: dict[str, Prompt] = {}  # Proxies, by ticket.
        # The child's paused calls, and what each is counted as here.
        self._held: dict[HeldCall, list[tuple[CellContext, HeldCall]]] = {}
        self._notes: dict[str, Notes] = {}  # Where each note that the child has came from.
        self._open_spans = OpenSpans()
        self._last_source = messages.Source()

    def is_sending(self, seconds: float) -> bool:
        """Whether a message waits to be handled, or one came in the last `seconds`."""
        is_recent = time.monotonic() - self._last_active < seconds
        return is_recent or (self._has_unread is not None and self._has_unread())

    def receive(self, message: messages.ToParent) -> None:
        self._last_active = self._links.last_active = time.monotonic()
        try:
            match message:
                case messages.Event(line, source):
                    self._open_spans.add(record := records.parse(line) or {})
                    self._last_source = source
                    self._relay(records.event_of(record), source)
                case messages.Ask():
                    self._on_ask(message)
                case messages.Settled(ticket, how, reason) if proxy := self._prompts.get(ticket):
                    proxy.settle(Answer(how if how == "timed_out" else "cancelled", reason))
                case messages.Held():
                    self._on_held(message)
                case messages.NoteChanged(note_id, state) if notes := self._notes.get(note_id):
                    notes.update(note_id, state)
                case messages.Response(number) if future := self._responses.pop(number, None):
                    future.set_result(message)
        except Exception as error:
            cause = f"A message from another process failed ({describe(error)})."
            warn_once((ChildLink, type(message), type(error)), cause)
            if isinstance(message, messages.Ask):
                self.send(messages.Answered(message.card.ticket, Answer("unattended", cause)))

    def _proxy_run(self, task_id: str | None, job: object) -> Run:
        if known := self._runs.get(task_id):
            return known
        job_context = self.context_of(job)
        self._links.forward_steering(job_context.cell_context, self)
        return Run(self._session, "implicit", within=job_context[:2])

    def _relay(self, event: Any, source: messages.Source) -> None:
        is_run = isinstance(event, AgentStart | AgentEnd)
        is_new_run = is_run and event.task_id not in self._runs
        run = self._proxy_run(event.parent_task_id if is_new_run else event.task_id, source.job)
        changes = {"session_id": self._session.id, "task_id": event.task_id or run.id}
        if is_run and event.parent_task_id is None:
            changes["parent_task_id"] = run.id if is_new_run else run.parent_id
        if isinstance(event, AgentStart):
            run = self._runs[event.task_id] = RemoteRun(event, run, self.send)
            run.count_start(self.context_of(source.job).job)
            if event.parent_task_id is None:
                self.roots[event.task_id] = run
                self._links.poller.wake()
        elif isinstance(event, AgentEnd):
            self._runs.pop(event.task_id, None)
            self.roots.pop(event.task_id, None)
            run.is_over |= not is_new_run
            for note in run.notes.give_up(event.task_id) if run.notes else ():
                run.publish(note.notice(), run.scopes)  # It came too late, or the child died.
        event, scopes = replace(event, **changes), _scopes(run, source)
        run.count(event)
        self._session.publish(event, run, scopes)
        if notify_hooks := [hook for hook in hooks_in(scopes) if isinstance(hook, Notify)]:
            run_sync(observe(notify_hooks, event))

    def _on_held(self, held: messages.Held) -> None:
        if held.change < 0:
            self._release(held.call)
            return
        run = self._proxy_run(held.call.run_id, held.job)
        if (context := run.cell_context) is not None:
            call = replace(held.call, run_id=run.id)
            self._held.setdefault(held.call, []).append((context, call))
            context.steering.count_waiting(call, 1)

    def _release(self, held: HeldCall) -> None:
        if places := self._held.get(held):
            context, call = places.pop()
            if not places:
                del self._held[held]
            context.steering.count_waiting(call, -1)

    def leave_note(self, note: Note, notes: Notes) -> None:
        self._notes[note.id] = notes
        self.send(messages.LeaveNote(replace(note)))

    def update_note(self, note: Note) -> None:
        if not note.is_open and self._notes.pop(note.id, None) is not None:
            self.send(messages.NoteChanged(note.id, note.state))

    def _on_ask(self, ask: messages.Ask) -> None:
        card, ticket, task_id = ask.card, ask.card.ticket, ask.task_id
        outer = self._proxy_run(task_id, ask.source.job)
        run = Run(self._session, "implicit", within=(outer.cell_context, outer))
        run.id, scopes = task_id or run.id, _scopes(run, ask.source)
        opaque = frozenset(field.name for field in card.fields if field.kind == "fixed")
        unmasked = partial(self._unmasked, ticket) if ask.can_reveal else None
        shown, result = Review(review(card.arguments, run.masker).arguments), None
        if card.name == "result":
            under_review = review({card.fields[0].name: card.result}, run.masker)
            result = Review(under_review.arguments, opaque, unmasked)
        else:
            shown = Review(shown.arguments, opaque, unmasked)
        proxy = Prompt(
            run.masker.mask(card.reason, review=True),  # The child lacks this process's secrets.
            agent=card.agent,
            timeout=card.remaining,
            is_cancelled=lambda: run.halted is not None,
            tool_name=card.tool_name,
            tool_call_id=ask.tool_call_id,
            shown=shown,
            result=result,
            check_edit=partial(self._check_edit, ticket) if card.tool_name else None,
            choices=None if card.choices is None else {label: label for label in card.choices},
            name=card.name,
            content=ask.content,
            granting=self._granting(ask, run),
            details=relayed_details(card.details, run),
            default=card.default,
            views=partial(self._views, ticket, run) if card.tool_name else None,
        )
        proxy.ticket, self._prompts[ticket] = ticket, proxy
        (wait_timer := waiting(run)).__enter__()
        proxy.when_settled(wait_timer.__exit__)
        proxy.when_settled(partial(store_grant, proxy, self._session))
        proxy.when_settled(lambda: self._send_answer(proxy, run, is_in_run=task_id is not None))
        call = {"tool_name": proxy.tool_name, "tool_call_id": proxy.tool_call_id, "name": card.name}
        when = {"timestamp": datetime.now(timezone.utc).isoformat(), "task_id": task_id}
        self._open_spans.add({"type": "human_intervention", "ticket": ticket, **call, **when})
        self._links.poller.wake()
        # Either may wait for a reply from the child, which this thread must read.
        if setting(scopes, "responder") or (proxy.granting and proxy.granting.may_wait):
            start_thread("responder", _ask_proxy, proxy, run, scopes)
        else:
            _ask_proxy(proxy, run, scopes, may_wait=False)

    def _granting(self, ask: messages.Ask, run: Run) -> Granting | None:
        if ask.granting is None:
            return None
        caller, paths, asks = ask.granting
        runs = (*caller.runs, *runs_around(run))
        caller = replace(with_shared_ids(caller, paths), runs=runs, viewer=viewer_of(run))
        check = RemoteCheck(partial(self._check_grants, ask.card.ticket))
        return Granting(self._session.grants, caller, asks, check)

    def _check_grants(self, ticket: str, method: Any, arguments: dict[str, Any]) -> Any:
        future = self.request(lambda n: messages.CheckGrants(n, ticket, method, arguments))
        return _response(future, "no grant is checked").value

    def _check_edit(self, ticket: str, changes: Mapping[str, Any]) -> Edit | None:
        future = self.request(lambda number: messages.CheckEdit(number, ticket, dict(changes)))
        return _response(future, "the edit is not checked").edit

    def _views(
        self, ticket: str, run: Run, changes: Mapping[str, Any], *, may_read_files: bool = True
    ) -> dict[str, Any]:
        future = self.request(lambda n: messages.GetViews(n, ticket, dict(changes), may_read_files))
        return without_secrets(_response(future, "nothing is previewed").value, run.masker)

    def _unmasked(self, ticket: str, name: str) -> Any:
        future = self.request(lambda number: messages.Reveal(number, ticket, name))
        return _response(future, "nothing is revealed").value

    def request(self, numbered: Callable[[int], messages.ToChild]) -> Future[messages.Response]:
        number = next(self._links.numbers)
        future = self._responses[number] = Future()
        self.send(numbered(number))
        return future

    def _send_answer(self, proxy: Prompt, run: Run, *, is_in_run: bool) -> None:
        """Send the answer. Only the parent stores grants, so all processes share and lose them."""
        answer, halt = proxy.answer, run.halted
        assert answer is not None
        self._prompts.pop(proxy.ticket, None)
        answer = replace(answer, grant=None)
        if isinstance(answer.value, Edit):
            answer = replace(answer, value=messages.CheckedEdit(answer.value.fingerprint))
        elif answer.outcome == "cancelled" and halt and halt.status == "stopped":
            answer = Answer("stopped")
        outer = next((each for each in run.lineage if each.kind != "implicit"), None)
        if answer.outcome == "stopped" and outer is not None and not is_in_run:
            outer.stop(text := stop_text(answer))  # As for a call made in this process.
            children = list(self._links.alive)
            working = [child for child in children if child.context_of(None).run is outer]
            self._links.stop(working, text, outer)
        try:
            pickle.dumps(answer)
        except Exception:
            answer = Answer("unattended", "The answer could not be pickled for the other process.")
        if answer.outcome in ("approved", "edited"):
            self._open_spans.note_yes(proxy.ticket)
        self.send(messages.Answered(proxy.ticket, answer))

    def has_run(self, task_id: str | None) -> bool:
        return task_id in self._runs

    def is_held_in(self, context: CellContext) -> bool:
        return any(each is context for places in list(self._held.values()) for each, _ in places)

    def has_run_in(self, context: CellContext) -> bool:
        return any(run.cell_context is context for run in list(self.roots.values()))

    def check_halts(self) -> bool:
        """Forward a Stop or an interrupt. False if the child has no open run or prompt."""
        for task_id, run in list(self.roots.items()):
            if (halt := run.halted) and self.roots.pop(task_id, None):
                self.send(messages.HaltRun(task_id, Halt(halt.status, halt.reason)))
        still_open = [proxy for proxy in list(self._prompts.values()) if proxy.is_open()]
        return bool(still_open or self.roots)

    def disconnect(self) -> None:
        """The child is gone: cancel its prompts, and emit end events for its unfinished work."""
        self._links.alive.pop(self, None)
        for proxy in list(self._prompts.values()):
            proxy.settle(Answer("cancelled", _ENDED))
        while self._held:
            self._release(next(iter(self._held)))
        for end, _ in self._open_spans.ends(datetime.now(timezone.utc)):
            self._relay(end, self._last_source)
        for number in list(self._responses):
            self.receive(messages.Response(number, _ENDED))


def rules_message(session: SessionProtocol, scopes: Sequence[Scope]) -> messages.Rules:
    return messages.Rules(pack_or_block(scopes, session.warn), session.masking.rules)


def _response(future: Future[messages.Response], otherwise: str) -> messages.Response:
    if not wait([future], _RESPONSE_TIMEOUT).done:
        raise ValueError(f"The process that asked does not respond, so {otherwise}.")
    if (response := future.result()).error is not None:
        raise ValueError(response.error)
    return response


def _ask_proxy(proxy: Prompt, run: Run, scopes: Sequence[Scope], *, may_wait: bool = True) -> None:
    try:
        if left := settle_if_granted(proxy, may_wait=may_wait):
            proxy.reason = run.masker.mask(reason_of(left), review=True)
        if proxy.is_open():
            run_sync(offer_prompt(proxy, run, scopes))
    except BaseException as error:
        proxy.settle(Answer("unattended", f"Asking failed ({describe(error)})."))


_SILENT = Scope(options=Options(notifications=False))
_WAITS = Scope(options=Options(unattended="wait"))


def _scopes(run: Run, source: messages.Source) -> tuple[Scope, ...]:
    flags = [_SILENT if source.is_silent else None, _WAITS if source.waits else None]
    return joined(run.scopes, [*map(scopes_by_id.get, source.scope_ids), *flags])
