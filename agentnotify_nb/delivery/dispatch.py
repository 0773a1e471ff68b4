"""From an event to the backends that should get it."""

import time
from collections.abc import Sequence

from ..core.errors import describe
from ..core.events import AgentEvent, HumanIntervention, SessionEnd, SessionStart
from ..core.masking import Masker
from ..core.notifications import NotificationBackend
from ..core.options import Options, Scope, setting
from ..core.redaction import redact
from ..core.runs import Run
from .backends.terminal import TerminalNotificationBackend
from .reports import say_once
from .routes import Route
from .styles import Formatter, Style
from .surfaces import Surface


class Dispatcher:
    def __init__(self) -> None:
        self.terminal = TerminalNotificationBackend()
        self.routes: dict[int, Route] = {}
        self._greeted: dict[int, tuple[NotificationBackend, Style]] = {}

    def publish(
        self, event: AgentEvent, run: Run, scopes: Sequence[Scope], surface: Surface
    ) -> None:
        """Never raises, and never waits."""
        try:
            copy = redact(event, run.masker)
            backends, silent = self._backends(scopes, surface)
            style = _style(scopes, silent)
            for backend in backends:
                self._put(backend, copy, style)
            surface.show(copy, run, style)
        except Exception as error:
            _report(event, error)

    def send(
        self,
        backend: NotificationBackend | None,
        event: AgentEvent,
        masker: Masker,
        formatter: Formatter | None,
    ) -> None:
        """One event to one backend, whatever the options say. Never raises, and never waits."""
        try:
            self._put(backend or self.terminal, redact(event, masker), Style(None, formatter))
        except Exception as error:
            _report(event, error)

    def _backends(
        self, scopes: Sequence[Scope], surface: Surface
    ) -> tuple[list[NotificationBackend], bool]:
        """Each scope adds to those around it, unless it silences them."""
        found: dict[int, NotificationBackend] = {}
        silent = False
        for scope in scopes:
            if scope.options.notifications is False:
                found, silent = {}, True
            elif scope.options.notifications:
                found.update((id(b), b) for b in self._named(scope.options, surface))
                silent = False
        if surface.prints_events and not silent:
            has_one = any(isinstance(b, TerminalNotificationBackend) for b in found.values())
            found.update({} if has_one else {id(self.terminal): self.terminal})
        return list(found.values()), silent

    def _named(self, options: Options, surface: Surface) -> list[NotificationBackend]:
        named = (self.terminal if item is True else item for item in options.notifications or ())
        return [backend for backend in named if not surface.stands_for(backend)]

    def _put(self, backend: NotificationBackend, event: AgentEvent, style: Style) -> None:
        is_prompt = isinstance(event, HumanIntervention)
        always = is_prompt and isinstance(backend, TerminalNotificationBackend)
        if always or style.events is None or style.events.admits(event):
            route = self.routes.get(id(backend)) or self.routes.setdefault(
                id(backend), Route(backend)
            )
            route.put(event, style.formatter)

    def greet(self, scopes: Sequence[Scope], start: SessionStart, surface: Surface) -> None:
        """Give the innermost scope's new backends the session's start, and later its end."""
        style = _style(scopes, silent=False)
        for backend in self._named(scopes[-1].options, surface):
            if id(backend) not in self._greeted:
                self._put(backend, start, style)
            self._greeted[id(backend)] = backend, style

    def flush(self, deadline: float) -> bool:
        return all(route.flush(deadline) for route in list(self.routes.values()))

    def catch_up(self) -> None:
        """Give stderr a moment, so that its lines stand before a prompt, or in their own cell."""
        deadline = time.monotonic() + 0.5
        for route in list(self.routes.values()):
            if isinstance(route.backend, TerminalNotificationBackend):
                route.flush(deadline)

    def close(self, end: SessionEnd, deadline: float) -> None:
        for backend, style in self._greeted.values():
            self._put(backend, end, style)
        for route in list(self.routes.values()):
            route.close(deadline)

    def reset(self) -> None:
        self._greeted = {}
        for route in self.routes.values():
            route.reset()


def _style(scopes: Sequence[Scope], silent: bool) -> Style:
    events = setting(scopes, "notification_events")
    return Style(events, setting(scopes, "notification_formatter"), silent)


def _report(event: AgentEvent, error: Exception) -> None:
    say_once(
        (type(event), type(error)),
        f"An event ({event.type}) could not be sent or shown ({describe(error)}). "
        "The agent is not affected.",
    )
