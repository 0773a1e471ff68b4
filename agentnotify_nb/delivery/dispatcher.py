"""Dispatches each event to the journal, the backends that want it, and the front end."""

import gc
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import attrgetter

import msgspec

from ..backends.base import message_to, view_for, wants
from ..backends.channel import Channel, spec_of
from ..backends.terminal import TerminalNotificationBackend
from ..core import events
from ..core.errors import describe
from ..core.events import BUILTIN_EVENTS, AgentEvent, HumanIntervention, SessionEnd, SessionStart
from ..core.notifications import NotificationBackend
from ..core.policy.scopes import Scope
from ..core.prompts.prompt import Prompt
from ..core.redaction.copies import is_plain_notice, plain_text, redact
from ..core.redaction.secrets import Masker
from ..core.runs.run import Run
from ..core.util.signals import raise_if_from_signal_handler
from ..core.util.threads import start_thread
from ..diagnostics import warn_once
from ..formatting import Formatter, Style
from ..frontend import Frontend
from ..journal.paths import JournalLocation
from ..terminal.frontend import ScriptFrontend
from .outbox import Outbox
from .routing import RoutingPlan, latest_style, style_of
from .sender import Sender
from .worker import MemoryWorker, Worker

_MAX_PLANS = 256
_COLLECT_EVERY = 50  # Run `gc` per this many new workers, to free discarded agents' backends.
_RELEASE_SECONDS = 5.0
_KEPT_DESTINATIONS = 10  # How many unused destinations are kept to be sent `SessionEnd`.
_OPTIONS = attrgetter("options")
_SIMPLE_EVENTS = BUILTIN_EVENTS - {HumanIntervention, events.InterventionResolved}


class Dispatcher:
    def __init__(self) -> None:
        self.terminal = TerminalNotificationBackend()
        self.configured: tuple[NotificationBackend, ...] = ()

    def begin(self, start: SessionStart, folder: JournalLocation) -> None:
        """Begin a session. After a fork, the old queues and files are left to the parent."""
        self.outbox, self._start = Outbox(start, folder), start
        self.frontend: Frontend = ScriptFrontend(self.flush_stderr)
        self._memory_workers: dict[int, MemoryWorker] = {}  # Keyed by `id(backend)`.
        self._plans: dict[tuple[object, ...], RoutingPlan] = {}
        self._registered: dict[Worker, Callable[[], Style]] = {}
        self._started: set[str] = set()  # Destinations that were sent `SessionStart`.
        self._open_runs: dict[str | None, tuple[AgentEvent, Sequence[Scope]]] = {}  # By task id.
        self._releasing: list[threading.Thread] = []
        self._collect_at = _COLLECT_EVERY

    @property
    def workers(self) -> list[Worker]:
        return [*list(self.outbox.senders.values()), *list(self._memory_workers.values())]

    @property
    def channels(self) -> list[Channel]:
        """The channels given in options; only the latest for each destination."""
        senders = (each for each in list(self._registered) if isinstance(each, Sender))
        return list({each.spec.destination: each.backend for each in senders}.values())

    def configure(self, backends: Sequence[NotificationBackend]) -> None:
        """Replace the config's backends. Events queued for the old backends are still sent."""
        for old in self.configured:
            self._registered.pop(self._worker(old), None)
        self.configured, self._plans = tuple(backends), {}

    def _plan(self, scopes: Sequence[Scope]) -> RoutingPlan:
        key = (self.frontend, *map(_OPTIONS, scopes))
        plan = (plans := self._plans).get(key)
        if plan is None:
            if len(plans) > _MAX_PLANS:
                plans.clear()
            plan = RoutingPlan(scopes, self.configured, self.terminal, self.frontend)
            plans[(self.frontend, *plan.options)] = plan
        return plan

    def can_answer(self, scopes: Sequence[Scope]) -> bool:
        """Whether a prompt would go to a channel that has buttons."""
        channels = self._plan(scopes).recipients(HumanIntervention()).channels
        return any(spec_of(channel).has_buttons for channel in channels)

    def publish(self, event: AgentEvent, run: Run, scopes: Sequence[Scope]) -> None:
        """Redact, journal, queue and show an event. Never raises or waits for delivery."""
        try:
            is_bare = type(event) is events.Notice and event.state is not run.state
            is_bare = is_bare and not event.state and is_plain_notice(event, run.masker)
            copy = event if is_bare else redact(event, run.masker)
            plan = self._plan(scopes)
            recipients, formatter = plan.recipients(copy), plan.style.formatter
            if recipients.is_about_run:
                self._note_run(copy, scopes)
            try:
                if formatter is None and type(event) in _SIMPLE_EVENTS:
                    if recipients.routes is None:
                        recipients.routes = self.outbox.routes_for(recipients)
                    routing, targets = recipients.routes
                    self.outbox.write(copy, routing, targets)
                else:
                    copy = _with_cell(copy, run)
                    channels = (*recipients.channels, *self.outbox.settle_prompt(copy))
                    messages = _messages(channels, copy, formatter, run.masker)
                    prompt = _prompt_of(event, run)
                    self.outbox.post(copy, messages, recipients.crash_recipients, prompt=prompt)
            finally:
                for backend in recipients.local:
                    self._put(backend, copy, formatter)
                if run.is_shown:
                    self.frontend.show(copy, run, plan.style)
        except Exception as error:
            _report(event, error)

    def _note_run(self, event: AgentEvent, scopes: Sequence[Scope]) -> None:
        with self.outbox.journal.lock:
            if isinstance(event, events.AgentStart):
                self._open_runs[event.task_id] = event, scopes
            else:
                self._open_runs.pop(event.task_id, None)

    def reroute_open_runs(self, changed: Scope) -> None:
        """A channel that would now hear of a run's end is to hear of its loss too."""
        with self.outbox.journal.lock:
            for start, scopes in list(self._open_runs.values()):
                if changed in scopes:
                    channels = self._plan(scopes).recipients(start).crash_recipients
                    self.outbox.add_crash_recipients(start, channels)

    def send_to_local_backends(
        self, event: AgentEvent, masker: Masker, scopes: Sequence[Scope]
    ) -> None:
        """In a child process: send only to the backends that were given in this process."""
        style = style_of(scopes)
        for item in (item for scope in scopes for item in scope.options.notifications or ()):
            backend = self.terminal if item is True else item
            if wants(backend, event, style.events):
                self.send(backend, event, masker, style.formatter)

    def send(
        self,
        backend: NotificationBackend | None,
        event: AgentEvent,
        masker: Masker,
        formatter: Formatter | None,
    ) -> None:
        """Send an extra message about an event, ignoring the options. Never raises or waits."""
        try:
            copy = redact(event, masker)
            if isinstance(backend, Channel):  # Receivers drop a message with a repeated id.
                copy = msgspec.structs.replace(copy, id=events.new_id("evt"))
                self.outbox.post(copy, _messages([backend], copy, formatter, masker), repeat=True)
            else:
                self._put(backend or self.terminal, copy, formatter)
        except Exception as error:
            _report(event, error)

    def _put(
        self, backend: NotificationBackend, event: AgentEvent, formatter: Formatter | None
    ) -> None:
        self._memory_worker(backend).put(view_for(backend, event), formatter)

    def _memory_worker(self, backend: NotificationBackend) -> MemoryWorker:
        workers = self._memory_workers
        return workers.get(id(backend)) or workers.setdefault(id(backend), MemoryWorker(backend))

    def _worker(self, backend: NotificationBackend) -> Worker:
        if isinstance(backend, Channel):
            return self.outbox.sender(backend)
        return self._memory_worker(backend)

    def register(self, scopes: Sequence[Scope]) -> None:
        """Send `SessionStart` to the scopes' new backends, and register them for `SessionEnd`."""
        plan, prints = self._plan(scopes), self.frontend.prints_events
        named = [each for each in plan.backends if each is not self.terminal or not prints]
        self.outbox.open(b for b in (*self.configured, *named) if isinstance(b, Channel))
        for worker in map(self._worker, named):
            if worker not in self._registered:
                self._registered[worker] = latest_style(scopes)
                self._send_start(worker, plan.style)

    def _send_start(self, worker: Worker, style: Style) -> None:
        wants_start = wants(worker.backend, self._start, style.events)
        if not isinstance(worker, Sender):
            if wants_start:
                self._put(worker.backend, self._start, style.formatter)
            return
        # Re-running a cell creates a new channel, but its destination already got `SessionStart`.
        if wants_start and worker.spec.destination not in self._started:
            self._started.add(worker.spec.destination)
            messages = _messages([worker.backend], self._start, style.formatter, Masker())
            self.outbox.post(self._start, messages, repeat=True)
        if wants(worker.backend, SessionEnd(), style.events):
            self.outbox.post(self._start, (), [worker.backend], repeat=True)

    def release_unused(self) -> None:
        """Close backends that have no references left, in the background. Not thread-safe."""
        self._plans = {}
        if is_due := len(self.workers) >= self._collect_at and gc.isenabled():
            gc.collect()
        self._releasing = [thread for thread in self._releasing if thread.is_alive()]
        for worker in self._unused():
            self._registered.pop(worker, None)
            self._memory_workers.pop(id(worker.backend), None)
            self.outbox.senders.pop(id(worker.backend), None)
            with suppress(RuntimeError):  # No thread can be started at exit.
                deadline = time.monotonic() + _RELEASE_SECONDS
                self._releasing.append(start_thread("release", worker.release, deadline))
        if is_due:
            self._collect_at = len(self.workers) * 5 // 4 + _COLLECT_EVERY

    def _unused(self) -> list[Worker]:
        """Leaves out the channels that are still due `SessionEnd`, or a notice of a crash."""
        unused = [each for each in self.workers if each.is_unused()]
        ending = [each for each, _ in self._ending() if isinstance(each, Sender) and each in unused]
        kept = {key for span in list(self.outbox.open_spans.values()) for key in span.routes}
        kept.update(each.key for each in ending[-_KEPT_DESTINATIONS:])
        return [each for each in unused if not (isinstance(each, Sender) and each.key in kept)]

    def _ending(self) -> list[tuple[Worker, Style]]:
        """The workers that want `SessionEnd`; only the latest for each destination."""
        styled = ((worker, style()) for worker, style in list(self._registered.items()))
        wanted = (pair for pair in styled if wants(pair[0].backend, SessionEnd(), pair[1].events))
        return list({_destination(pair[0].backend): pair for pair in wanted}.values())

    def flush(self, deadline: float) -> bool:
        with self.outbox.flushing(deadline):
            return all(worker.flush(deadline) for worker in self.workers)

    def flush_stderr(self) -> None:
        """Wait briefly for queued stderr lines, so they appear before a prompt or in their cell.

        The worker's thread is ended too, as some kernels show a thread's output in the cell that
        started the thread (https://github.com/ipython/ipykernel/pull/1186).
        """
        deadline = time.monotonic() + 0.5
        for worker in list(self._memory_workers.values()):
            if isinstance(worker.backend, TerminalNotificationBackend):
                worker.thread.retire(deadline)

    def close(self, end: SessionEnd, deadline: float) -> None:
        messages: list[tuple[Channel, str | None]] = []
        for worker, style in self._ending():
            if isinstance(backend := worker.backend, Channel):
                messages += _messages([backend], end, style.formatter, Masker())
            else:
                self._put(backend, end, style.formatter)
        if self.outbox.journal.is_begun:
            self.outbox.post(end, messages)
        with self.outbox.flushing(deadline):
            for worker in self.workers:
                worker.close(deadline)
        for thread in self._releasing:
            thread.join(min(deadline - time.monotonic(), _RELEASE_SECONDS))
        self.outbox.close(deadline)


def _with_cell(event: AgentEvent, run: Run) -> AgentEvent:
    """Note an answer's cell, for a replay. Only here is it known for a child's answers too."""
    if isinstance(event, events.InterventionResolved) and run.cell_context is not None:
        return msgspec.structs.replace(event, cell=run.cell_context.execution)
    return event


def _prompt_of(event: AgentEvent, run: Run) -> Prompt | None:
    if not isinstance(event, HumanIntervention):
        return None
    prompts = run.session.prompts
    with suppress(RuntimeError, StopIteration):  # Another thread may be changing them.
        if (newest := next(reversed(prompts))).ticket == event.ticket:
            return newest
    return next((each for each in list(prompts) if each.ticket == event.ticket), None)


def _destination(backend: NotificationBackend) -> object:
    return spec_of(backend).destination if isinstance(backend, Channel) else id(backend)


def _messages(
    channels: Sequence[Channel], event: AgentEvent, formatter: Formatter | None, masker: Masker
) -> list[tuple[Channel, str | None]]:
    """Format custom text now and journal it, as a later process will not have the user's code."""
    if formatter is None and type(event) in BUILTIN_EVENTS:
        return [(channel, None) for channel in channels]
    texts = (message_to(channel, view_for(channel, event), formatter) for channel in channels)
    return [(each, plain_text(text, masker)) for each, text in zip(channels, texts, strict=True)]


def _report(event: AgentEvent, error: Exception) -> None:
    raise_if_from_signal_handler(error)
    problem = f"An event ({event.type}) could not be sent or shown ({describe(error)})."
    warn_once((type(event), type(error)), f"{problem} The agent is not affected.")
