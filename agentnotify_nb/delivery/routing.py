"""Decides which backends get which events. Cached per set of options, which seldom change."""

import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from ..backends.base import wants
from ..backends.channel import Channel, PeopleChannel, spec_of
from ..backends.terminal import TerminalNotificationBackend
from ..core.events import BUILTIN_EVENTS, AgentEnd, AgentEvent, AgentStart, HumanIntervention
from ..core.notifications import NotificationBackend
from ..core.policy.hooks import SendingHook, flatten
from ..core.policy.options import Options
from ..core.policy.scopes import Scope, setting
from ..formatting import Style
from ..frontend import Frontend
from ..journal.recovery import STARTS, lost_end
from ..journal.writer import Journal

# The class alone says who gets one of these.
_ALL_ALIKE = BUILTIN_EVENTS - {AgentEvent, AgentStart, AgentEnd}
_Backends = Sequence[NotificationBackend]


class Recipients(Struct):
    local: tuple[NotificationBackend, ...]
    channels: tuple[Channel, ...]
    crash_recipients: tuple[Channel, ...]  # Notified if the process dies before the matching end.
    is_about_run: bool  # Whether the event is a run's start or end.
    routes: Any = None  # What `Outbox.routes_for` gave.


class OpenSpan(NamedTuple):
    """A run, call or prompt that has not ended, and that some channel would be told was lost."""

    start: AgentEvent
    routes: tuple[str, ...]
    journal: Journal | None  # `None` if no file has the start.


def style_of(scopes: Sequence[Scope], silent: bool = False) -> Style:
    events, formatter = (setting(scopes, f"notification_{n}") for n in ("events", "formatter"))
    return Style(events, formatter, silent)


def latest_style(scopes: Sequence[Scope]) -> Callable[[], Style]:
    """A getter for the scopes' current style that keeps neither them nor their backends alive."""
    references, first = list(map(weakref.ref, scopes)), style_of(scopes)

    def style() -> Style:
        alive = [scope for reference in references if (scope := reference())]
        return style_of(alive) if len(alive) == len(references) else first

    return style


class RoutingPlan:
    def __init__(
        self,
        scopes: Sequence[Scope],
        configured: _Backends,
        terminal: TerminalNotificationBackend,
        frontend: Frontend,
    ) -> None:
        self.options = [scope.options for scope in scopes]
        self._recipients: dict[Hashable, Recipients] = {}
        active, self._silenced, silent = _gather(self.options, configured, terminal)
        self.backends = [each for each in active if not frontend.replaces_backend(each)]
        has_terminal = any(isinstance(b, TerminalNotificationBackend) for b in self.backends)
        if frontend.prints_events and not silent and not has_terminal:
            self.backends.append(terminal)
        self.style = style_of(scopes, silent)

    def recipients(self, event: AgentEvent) -> Recipients:
        if (found := self._recipients.get(kind := type(event))) is not None:
            return found
        is_outermost = getattr(event, "parent_task_id", None) is None
        key = kind if kind in _ALL_ALIKE else (kind, event.type, is_outermost)
        if key not in self._recipients:
            chosen = self._choose(event)
            local = tuple(each for each in chosen if not isinstance(each, Channel))
            remote = tuple(each for each in chosen if isinstance(each, Channel))
            at_crash = self._crash_recipients(event, chosen)
            is_about_run = isinstance(event, AgentStart | AgentEnd)
            self._recipients[key] = Recipients(local, remote, at_crash, is_about_run)
        return self._recipients[key]

    def _choose(self, event: AgentEvent) -> list[NotificationBackend]:
        is_prompt = isinstance(event, HumanIntervention)
        return [
            backend
            for backend in (*self.backends, *(self._silenced if is_prompt else ()))
            if wants(backend, event, self.style.events)
            or (is_prompt and isinstance(backend, TerminalNotificationBackend))
        ]

    def _crash_recipients(self, start: AgentEvent, chosen: _Backends) -> tuple[Channel, ...]:
        if start.type not in STARTS:
            return ()
        found = self._choose(end := lost_end(start, start.timestamp))
        told = {spec_of(each).destination for each in found if isinstance(each, Channel)}
        for hook in flatten([each.hooks for each in self.options if each.hooks is not None]):
            if isinstance(hook, SendingHook) and isinstance(hook.backend, Channel):
                is_new = spec_of(hook.backend).destination not in told
                found += [hook.backend] if is_new and hook.events.admits(end) else []
        if isinstance(start, HumanIntervention):
            found += (c for c in chosen if isinstance(c, PeopleChannel) and not spec_of(c).after)
        return tuple({id(each): each for each in found if isinstance(each, Channel)}.values())


def _gather(
    chain: Sequence[Options], configured: _Backends, terminal: NotificationBackend
) -> tuple[_Backends, _Backends, bool]:
    """Returns the active backends, the silenced channels, and whether output is silenced.

    A scope adds to the outer scopes' backends, or silences them. Silenced channels still get
    prompts.
    """
    found = {id(backend): backend for backend in configured}
    silenced: dict[int, NotificationBackend] = {}
    silent = False
    for options in chain:
        if options.notifications is False:
            silenced.update((key, each) for key, each in found.items() if isinstance(each, Channel))
            found, silent = {}, True
        elif options.notifications:
            has_terminal = any(isinstance(b, TerminalNotificationBackend) for b in found.values())
            for item in options.notifications:
                if item is not True or not has_terminal:
                    backend = terminal if item is True else item
                    found[id(backend)] = backend
            silent = False
    return list(found.values()), [b for key, b in silenced.items() if key not in found], silent
