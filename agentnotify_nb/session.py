"""The one place that wires the parts together: a session per kernel or process."""

import atexit
import os
import sys
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from .adapters import adapter_for, agent_in
from .adapters.base import Adapter
from .core.asking import NOBODY_THERE
from .core.errors import ConfigError, describe
from .core.events import AgentEvent, AgentInitialized, SessionEnd, SessionStart, new_id
from .core.hooks import Hook, join_session, method_of, observe
from .core.interrupts import Answer, Prompt
from .core.masking import Extras
from .core.options import Options, Scope, as_list
from .core.rules import doubts
from .core.runs import Origin, Run
from .core.steps import run_sync
from .core.tools import Tool
from .delivery.dispatch import Dispatcher
from .delivery.reports import say, say_once
from .delivery.surfaces import Surface
from .delivery.tty import TERMINAL

_EXIT_FLUSH = 5.0


class Session:
    """The core's `Host`."""

    def __init__(self) -> None:
        self.scope = Scope()
        self.extras = Extras()
        self.dispatcher = Dispatcher()
        self.watched: weakref.WeakSet[Adapter] = weakref.WeakSet()
        self._greeted: dict[int, Hook] = {}
        self._lock = threading.RLock()
        self._begin()

    def _begin(self) -> None:
        self.id = new_id("sess")
        self.prompts: dict[Prompt, Run] = {}
        self.surface = Surface(self.dispatcher.catch_up)
        self._start = SessionStart(session_id=self.id)

    def origin(self) -> Origin | None:
        return self.surface.origin()

    def publish(self, event: AgentEvent, run: Run, scopes: Sequence[Scope]) -> None:
        self.dispatcher.publish(event, run, scopes, self.surface)

    def offer(self, prompt: Prompt, run: Run, *, wait: bool) -> bool:
        if self.surface.offer(prompt, run, wait=wait):
            return True
        # An agent reads the refusal and goes on, so its user might never learn of it.
        what = f"{prompt.tool_name} was denied" if prompt.tool_name else "A question went unasked"
        say_once((self.id, "unattended"), f"{what} as unattended. {NOBODY_THERE}")
        return False

    def configure(self, options: Mapping[str, Any]) -> None:
        options, extras = dict(options), self.extras
        if "redact" in options:
            redact = options.pop("redact")
            extras = Extras() if redact is None else Extras.parse(as_list(redact))
        self.set_options(self.scope, options, ())
        self.extras = extras

    def set_options(self, scope: Scope, given: Mapping[str, Any], tools: Sequence[Tool]) -> None:
        """Change all of the named options, or raise and change none."""
        with self._lock:
            options = scope.options.updated(given)
            for rule in options.rules:
                rule.check_argument(tools)
            for rule in self.scope.options.rules:
                if rule.names_one_tool:  # A process-wide glob may be meant for another agent.
                    rule.check_argument(tools)
            if options.hooks is not None:
                join_session(options.hooks, self._greet)
            scope.options = options
        self.dispatcher.greet([self.scope, scope], self._start, self.surface)

    def _greet(self, hook: Hook) -> None:
        names = ("on_event", "on_session_start", "on_session_end")
        if id(hook) not in self._greeted and any(method_of(hook, name) for name in names):
            run_sync(observe([hook], self._start))
            self._greeted[id(hook)] = hook

    def watch(self, thing: object, given: Mapping[str, Any]) -> list[str]:
        """Watch an agent, or change its options. Returns what its user should be warned of."""
        agent = agent_in(thing)
        with self._lock:
            adapter = Adapter.of(agent) or adapter_for(agent, self)
            if adapter.cannot_gate and Options().updated(given).gates:
                raise ConfigError(adapter.cannot_gate)
            tools, is_new = adapter.tools(), not adapter.attached
            self.set_options(adapter.scope, given, tools)
            if is_new:
                adapter.attach()
                self.watched.add(adapter)
        ungated = adapter.ungated()
        if is_new:
            run = Run(self, "loose", adapter.scope)
            run_sync(run.report(AgentInitialized(tools=[t.name for t in tools], ungated=ungated)))
            run.raise_if_halted()
        changed = given.keys() & {"block", "ask", "allow"}
        own = adapter.scope.options.rules if changed else ()
        found = list(doubts(own, self.scope.options.rules, tools))
        if ungated and is_new:
            found.append(f"{adapter.scope.name}: cannot gate {'; '.join(ungated)}.")
        return found

    def unwatch(self, thing: object) -> None:
        with self._lock:
            if adapter := Adapter.of(agent_in(thing)):
                adapter.detach()
                self.watched.discard(adapter)

    def flush(self, timeout: float) -> bool:
        self.surface.flush()
        return self.dispatcher.flush(time.monotonic() + timeout)

    def cancel_prompts(self, reason: str) -> None:
        for prompt in list(self.prompts):
            prompt.settle(Answer("cancelled", reason))

    def close(self) -> None:
        self.cancel_prompts("The process is exiting.")
        # A shell also keeps its last error there, and that did not end it.
        crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
        end = SessionEnd(session_id=self.id, success=not crashed)
        try:
            run_sync(observe(list(self._greeted.values()), end))
        except Exception as error:
            say(f"A hook failed at the session's end ({describe(error)}).")
        self.dispatcher.close(end, time.monotonic() + _EXIT_FLUSH)

    def after_fork(self) -> None:
        """The child keeps the rules, but has no threads, and may not use its parent's sockets."""
        self._lock = threading.RLock()
        self._greeted = {}
        self.dispatcher.reset()
        TERMINAL.reset()
        self._begin()


_session: Session | None = None
_creating = threading.Lock()


def current() -> Session:
    """The session, begun on first use."""
    global _session
    if _session is None:
        with _creating:
            if _session is None:
                _session = Session()
                atexit.register(_session.close)
                if hasattr(os, "register_at_fork"):
                    os.register_at_fork(after_in_child=_session.after_fork)
    return _session
