"""From an event to the journal, and to the backends that should get it."""

import time
from collections.abc import Sequence
from operator import attrgetter

import msgspec

from ..backends.base import message_to, view_for, wants
from ..backends.channel import Channel, spec_of
from ..backends.terminal import TerminalNotificationBackend
from ..core.errors import describe
from ..core.events import (
    BUILTIN_EVENTS,
    AgentEvent,
    HumanIntervention,
    InterventionResolved,
    SessionEnd,
    SessionStart,
    new_id,
)
from ..core.notifications import NotificationBackend
from ..core.policy.scopes import Scope
from ..core.prompts.prompt import Prompt
from ..core.redaction.copies import plain_text, redact
from ..core.redaction.secrets import Masker
from ..core.runs.run import Run
from ..diagnostics import warn_once
from ..formatting import Formatter, Style
from ..frontend import Frontend
from ..journal.paths import JournalLocation
from .outbox import Outbox
from .routing import RoutingPlan, style_of
from .worker import MemoryWorker, Worker

_MOST_PLANS = 256
_OPTIONS = attrgetter("options")
_USUAL = BUILTIN_EVENTS - {HumanIntervention, InterventionResolved}


class Dispatcher:
    def __init__(self, start: SessionStart) -> None:
        self.terminal = TerminalNotificationBackend()
        self.configured: tuple[NotificationBackend, ...] = ()
        self.reset(start, None)

    def reset(self, start: SessionStart, folder: JournalLocation) -> None:
        """Begin a session. After a fork, the queues and files are the parent's to deal with."""
        self.outbox = Outbox(start, folder)
        self._start = start
        self._memory_workers: dict[int, MemoryWorker] = {}
        self._plans: dict[tuple[object, ...], RoutingPlan] = {}
        self._registered: dict[int, tuple[NotificationBackend, Sequence[Scope]]] = {}
        self._started: set[object] = set()

    @property
    def workers(self) -> list[Worker]:
        return [*list(self.outbox.senders.values()), *list(self._memory_workers.values())]

    @property
    def channels(self) -> list[Channel]:
        """Those that options name now, the latest for each destination."""
        named = (
            backend for backend, _ in self._registered.values() if isinstance(backend, Channel)
        )
        return list({spec_of(channel).destination: channel for channel in named}.values())

    def configure(self, backends: Sequence[NotificationBackend]) -> None:
        """Replace the config's backends. What waits for the old ones is still sent."""
        for old in self.configured:
            self._registered.pop(id(old), None)
        self.configured, self._plans = tuple(backends), {}

    def _plan(self, scopes: Sequence[Scope], frontend: Frontend) -> RoutingPlan:
        key = (frontend, *map(_OPTIONS, scopes))
        plan = (plans := self._plans).get(key)
        if plan is None:
            if len(plans) > _MOST_PLANS:
                plans.clear()
            plan = RoutingPlan(scopes, self.configured, self.terminal, frontend)
            plans[(frontend, *plan.options)] = plan
        return plan

    def can_answer(self, scopes: Sequence[Scope], frontend: Frontend) -> bool:
        """Whether a prompt would go to a channel that has buttons."""
        channels = self._plan(scopes, frontend).recipients(HumanIntervention()).channels
        return any(spec_of(channel).has_buttons for channel in channels)

    def publish(
        self, event: AgentEvent, run: Run, scopes: Sequence[Scope], frontend: Frontend
    ) -> None:
        """Never raises, and never waits."""
        try:
            copy = redact(event, run.masker)
            plan = self._plan(scopes, frontend)
            recipients, formatter = plan.recipients(copy), plan.style.formatter
            try:
                if formatter is None and type(event) in _USUAL:
                    self.outbox.post_usual(copy, recipients)
                else:
                    told = (*recipients.channels, *self.outbox.followers(copy))
                    messages = _messages(told, copy, formatter, run.masker)
                    self.outbox.post(
                        copy, messages, recipients.crash_recipients, prompt=_asked(event, run)
                    )
            finally:
                for backend in recipients.local:
                    self._put(backend, copy, formatter)
                frontend.show(copy, run, plan.style)
        except Exception as error:
            _report(event, error)

    def send_to_own(self, event: AgentEvent, masker: Masker, scopes: Sequence[Scope]) -> None:
        """In a process that reports to another: the backends that were given here, and no more."""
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
        """One more message about an event, whatever the options say. Never raises or waits."""
        try:
            copy = redact(event, masker)
            if isinstance(backend, Channel):  # Its receiver drops a second message of the same id.
                copy = msgspec.structs.replace(copy, id=new_id("evt"))
            self._repeat(backend or self.terminal, copy, formatter, masker)
        except Exception as error:
            _report(event, error)

    def _repeat(
        self,
        backend: NotificationBackend,
        event: AgentEvent,
        formatter: Formatter | None,
        masker: Masker,
    ) -> None:
        if isinstance(backend, Channel):
            self.outbox.post(event, _messages([backend], event, formatter, masker), repeat=True)
        else:
            self._put(backend, event, formatter)

    def _put(
        self, backend: NotificationBackend, event: AgentEvent, formatter: Formatter | None
    ) -> None:
        key = id(backend)
        worker = self._memory_workers.get(key) or self._memory_workers.setdefault(
            key, MemoryWorker(backend)
        )
        worker.put(view_for(backend, event), formatter)

    def register(self, scopes: Sequence[Scope], frontend: Frontend) -> None:
        """Give the innermost scope's new backends the session's start, and later its end."""
        plan = self._plan(scopes, frontend)
        named = [b for b in plan.backends if b is not self.terminal or not frontend.prints_events]
        self.outbox.open(b for b in (*self.configured, *named) if isinstance(b, Channel))
        for backend in named:
            if id(backend) not in self._registered:
                self._registered[id(backend)] = backend, scopes
                self._send_start(backend, plan.style)

    def _send_start(self, backend: NotificationBackend, style: Style) -> None:
        # Running a cell again makes a new backend, but its receiver has had this session's start.
        if wants(backend, self._start, style.events) and _place(backend) not in self._started:
            self._started.add(_place(backend))
            self._repeat(backend, self._start, style.formatter, Masker())
        if isinstance(backend, Channel) and wants(backend, SessionEnd(), style.events):
            self.outbox.post(self._start, (), [backend], repeat=True)

    def flush(self, deadline: float) -> bool:
        with self.outbox.flushing(deadline):
            return all(worker.flush(deadline) for worker in self.workers)

    def catch_up(self) -> None:
        """Give stderr a moment, so that its lines stand before a prompt, or in their own cell.

        Its thread ends too, as some kernels show a thread's output in the cell that started it.
        """
        deadline = time.monotonic() + 0.5
        for worker in list(self._memory_workers.values()):
            if isinstance(worker.backend, TerminalNotificationBackend):
                worker.thread.retire(deadline)

    def close(self, end: SessionEnd, deadline: float) -> None:
        styled = ((backend, style_of(scopes)) for backend, scopes in self._registered.values())
        greeted = (pair for pair in styled if wants(pair[0], end, pair[1].events))
        messages: list[tuple[Channel, str | None]] = []
        for backend, style in {_place(pair[0]): pair for pair in greeted}.values():
            if isinstance(backend, Channel):
                messages += _messages([backend], end, style.formatter, Masker())
            else:
                self._put(backend, end, style.formatter)
        if self.outbox.journal.is_begun:
            self.outbox.post(end, messages)
        with self.outbox.flushing(deadline):
            for worker in self.workers:
                worker.close(deadline)
        self.outbox.close(deadline)


def _asked(event: AgentEvent, run: Run) -> Prompt | None:
    if not isinstance(event, HumanIntervention):
        return None
    return next((each for each in list(run.session.prompts) if each.ticket == event.ticket), None)


def _place(backend: NotificationBackend) -> object:
    return spec_of(backend).destination if isinstance(backend, Channel) else id(backend)


def _messages(
    channels: Sequence[Channel], event: AgentEvent, formatter: Formatter | None, masker: Masker
) -> list[tuple[Channel, str | None]]:
    """The user's own words are made now, for the journal: a later process lacks their code."""
    if formatter is None and type(event) in BUILTIN_EVENTS:
        return [(channel, None) for channel in channels]
    texts = (message_to(channel, view_for(channel, event), formatter) for channel in channels)
    return [
        (channel, plain_text(text, masker)) for channel, text in zip(channels, texts, strict=True)
    ]


def _report(event: AgentEvent, error: Exception) -> None:
    warn_once(
        (type(event), type(error)),
        f"An event ({event.type}) could not be sent or shown ({describe(error)}). "
        "The agent is not affected.",
    )
