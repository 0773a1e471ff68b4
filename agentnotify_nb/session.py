"""The session, which creates and connects the package's parts. Each process has one."""

import atexit
import os
import sys
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from .adapters.base import Adapter
from .config.settings import Settings, Source, take_away, take_project_grants, take_redaction
from .config.sources import Sources
from .core.errors import ConfigError, RunStopped, StoppedInPool, describe
from .core.events import AgentEnd, AgentEvent, AgentStart, SessionEnd, SessionStart, new_id
from .core.gate.ask import enclosing_calls
from .core.policy.hooks import AgentHook, Hook, HookChain, join_session, method_of, observe
from .core.policy.scopes import Scope, hooks_in
from .core.prompts import buttons
from .core.prompts.grants import Grants
from .core.prompts.prompt import Answer, Prompt
from .core.redaction import secrets
from .core.runs.long_cells import LongCells
from .core.runs.run import CellContext, Run, run_here
from .core.runs.steering import Steering
from .core.tools.base import Tool
from .core.util.steps import run_sync
from .delivery.dispatcher import Dispatcher
from .delivery.notify import Notify
from .diagnostics import warn, warn_once
from .frontend import Frontend
from .grants.storage import FileStorage
from .inbox.owner import PromptServer
from .journal.history.query import Query
from .journal.history.query import Sources as HistorySources
from .journal.history.tables import History
from .journal.paths import JournalLocation, parse_location
from .roles import ChildRole, DaskThreadRole, MainRole
from .workers.links import ProcessLinks
from .workers.multiprocess import close_at_child_exit

_EXIT_FLUSH = 5.0
_RUN_EVENTS = frozenset({AgentStart, AgentEnd})
_UNTIL_FIXED = "Until then its channels are off, and watch and guard refuse to start."


class Session:
    """Implements `SessionProtocol`, through which the core reaches everything outside it."""

    def __init__(self) -> None:
        self.scope = Scope()
        self.masking = secrets.config
        self._grant_files = FileStorage(lambda: self.prompt_server)
        self.grants = Grants(self._grant_files)
        self.sources = Sources()
        self.watched: weakref.WeakSet[Adapter] = weakref.WeakSet()
        self._is_closed = False
        self.dispatcher = Dispatcher()
        self._begin(None)

    def _begin(self, journal: JournalLocation) -> None:
        """Create the state that a forked child must not share with its parent."""
        self.id, self.lock = new_id("sess"), threading.RLock()
        self.prompts: dict[Prompt, Run] = {}
        self._implicit_run: Run | None = None
        self._started_hooks: weakref.WeakValueDictionary[int, Hook] = weakref.WeakValueDictionary()
        self._ending_hooks: dict[int, Hook] = {}  # Kept alive until they get `SessionEnd`.
        self._start = SessionStart(session_id=self.id)
        self.dispatcher.begin(self._start, journal)
        self.long_cells = LongCells(self)
        self.prompt_server = PromptServer(self.id)
        self._main = MainRole(self.dispatcher, self.prompt_server)
        self.links = ProcessLinks(self, lambda: self.frontend.latest_cell_context())

    def __reduce__(self) -> tuple[Any, ...]:
        return current, ()

    @property
    def frontend(self) -> Frontend:
        return self.dispatcher.frontend

    def _role(self) -> MainRole:
        if not self.links.is_top and (parent := self.links.parent_link):
            return ChildRole(self._main, parent)
        if self.links.clusters and (task := self.links.task_on_this_thread()):
            return DaskThreadRole(self._main, *task)
        return self._main

    def scopes(self) -> Sequence[Scope]:
        return self._role().scopes(self.scope)

    def has_latest_rules(self) -> bool:
        parent = None if self.links.is_top else self.links.parent_link
        return parent is None or parent.changes.catch_up()

    def cell_context(self) -> CellContext | None:
        return self._role().cell_context()

    def stop_error(self, stop: RunStopped) -> RunStopped:
        return stop if self._role() is self._main else StoppedInPool(str(stop))

    def publish(self, event: AgentEvent, run: Run, scopes: Sequence[Scope]) -> None:
        if type(event) in _RUN_EVENTS:
            if run.kind != "implicit":
                self.links.note_run(run)
            if type(event) is AgentEnd:
                self.grants.end_run(event.task_id)
        (self.dispatcher if self.links.is_top else self._role()).publish(event, run, scopes)

    def show_text(self, generation_id: str | None, piece: str, run: Run) -> None:
        try:
            if self.links.parent_link is None:
                self.frontend.show_text(generation_id, piece, run)
        except Exception as error:
            warn_once((Session, type(error)), f"Streamed text was not shown ({describe(error)}).")

    def offer(self, prompt: Prompt, run: Run, scopes: Sequence[Scope]) -> bool:
        return self._role().offer(prompt, run, scopes)

    def unhooked_run(self) -> Run | None:
        """For `emit`'s fast path: the current or a reused implicit run, if it has no hooks."""
        if (run := run_here()) is None:
            role, run = self._role(), self._implicit_run
            context = role.cell_context()
            if context is not None and context.run is not None:
                run = context.run
            elif not run or (run.cell_context, run.scopes) != (context, role.scopes(self.scope)):
                run = self._implicit_run = Run(self, "implicit")
        return None if enclosing_calls.get() or hooks_in(run.scopes) else run

    def steering_of(self, context: CellContext) -> Steering:
        self.links.children.forward_steering_to_all(context)
        return context.steering

    def warn(self, text: str) -> None:
        warn_once((self.id, text), text)

    def configure(self, options: Mapping[str, Any], source: Source | None = None) -> None:
        """Set all the options, or raise and set none. The first call also looks for a config."""
        with self.lock:
            self._apply(*self.sources.changed(source, options))
            self.dispatcher.release_unused()
        self.links.note_configured()

    def _apply(self, sources: Sources, given: dict[str, Any]) -> None:
        outbox = self.dispatcher.outbox
        folder = (
            parse_location(given.pop("journal")) if "journal" in given else outbox.journal.folder
        )
        redaction, project_grants = take_redaction(given), take_project_grants(given)
        away, previous = take_away(given), outbox.journal.folder
        outbox.move(folder)  # First, since a new hook may send something at once.
        try:
            self._change(self.scope, given, ())
        except BaseException:
            outbox.move(previous)
            raise
        for option, rules in redaction.items():
            self.masking.set_rules(option, rules)
        if project_grants is not None and not self.links.has_parent:  # The parent has the grants.
            self._grant_files.use_project(project_grants)
        before, self.sources = self.sources, sources
        if dropped := [label for label in before.labels() if label not in sources.labels()]:
            listed = ", ".join(dropped)
            warn(f"These rules came from the last config, and no longer hold: {listed}.")
        if (settings := sources.settings) is not before.settings:
            self.dispatcher.configure([backend for _, backend in settings.backends])
            has_any = settings.backends or settings.broken or settings.options
            if has_any and not self.links.has_parent:  # A parent has announced it already.
                for line in (sources.announcement(), *settings.faults):
                    warn(line)
        if sources.fault:
            warn_once(sources.fault, f"{sources.fault} {_UNTIL_FIXED}")
        self.dispatcher.register([self.scope])
        self.dispatcher.reroute_open_runs(self.scope)
        if "watchdog" in away:
            outbox.use_watchdog(away["watchdog"])
        if "long_cells" in away:
            self.long_cells.set_limit(away["long_cells"])

    def find_config(self) -> None:
        """Load the config on first use. A bad one only warns, so code that just notifies runs."""
        if not (self.sources.is_loaded or self.sources.fault):
            self.configure({})

    def require_config(self) -> None:
        """Called before gating anything. Raises if the config is unusable, as it may have rules."""
        if not self.sources.is_loaded:
            self.configure({})
        if self.sources.fault:
            raise ConfigError(self.sources.fault)

    def reread_config(self) -> Settings:
        with self.lock:
            self._apply(*self.sources.reread())
            self.require_config()
            return self.sources.settings

    def history(self, query: Query, limit: int | None) -> History:
        self.dispatcher.outbox.restore_deleted()
        found = HistorySources.of(self.dispatcher.outbox.journals).latest(query, limit)
        return History(found.records, self.frontend.show_past)

    def set_options(self, scope: Scope, given: Mapping[str, Any], tools: Sequence[Tool]) -> None:
        """Change all of the named options, or raise and change none."""
        self._change(scope, given, tools)
        self.dispatcher.register([self.scope, scope])
        self.dispatcher.reroute_open_runs(scope)
        with self.lock:
            self.dispatcher.release_unused()
        for cluster in list(self.links.clusters):
            if cluster.scope is scope:
                cluster.share_rules()

    def _change(self, scope: Scope, given: Mapping[str, Any], tools: Sequence[Tool]) -> None:
        with self.lock:
            options = scope.options.updated(given)
            # A process-wide glob is not checked, as it may be meant for another agent.
            process_wide = [rule for rule in self.scope.options.rules if rule.names_one_tool]
            for rule in (*options.rules, *process_wide):
                rule.check_argument(tools)
            if options.hooks is not None:
                join_session(options.hooks, self._register)
            scope.options = options

    def _register(self, hook: Hook) -> None:
        is_known = id(hook) in self._started_hooks or id(hook) in self._ending_hooks
        if isinstance(hook, HookChain):
            self.links.share_rules()
        elif isinstance(hook, AgentHook) and not is_known:
            run_sync(observe([hook], self._start))
            sees_end = method_of(hook, "on_event") or method_of(hook, "on_session_end")
            is_kept = hook.events.admits(SessionEnd()) if isinstance(hook, Notify) else sees_end
            is_kept = is_kept or not hasattr(hook, "__weakref__")  # As a named tuple has none.
            (self._ending_hooks if is_kept else self._started_hooks)[id(hook)] = hook

    def flush(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        links_flushed = self.links.flush(deadline)
        self.frontend.flush()
        return self.dispatcher.flush(deadline) and links_flushed

    def cancel_prompts(self, reason: str) -> None:
        for prompt in list(self.prompts):
            prompt.settle(Answer("cancelled", reason))

    def close(self, timeout: float | None = None) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        self.dispatcher.outbox.stop_watchdog()
        self.links.children.wait_for_events()
        self.cancel_prompts("The process is exiting.")
        self.links.multiprocess.flush(time.monotonic() + (timeout or _EXIT_FLUSH))
        self.prompt_server.close()
        # An uncaught error sets `sys.last_value`, but does not end an interactive shell.
        crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
        end = SessionEnd(session_id=self.id, success=not crashed)
        try:
            run_sync(observe(list(self._ending_hooks.values()), end))
        except Exception as error:
            warn(f"A hook failed at the session's end ({describe(error)}).")
        self.dispatcher.close(end, time.monotonic() + (timeout or _EXIT_FLUSH))

    def after_fork(self) -> None:
        """The child keeps the rules, but has no threads, and may not use its parent's sockets."""
        links = self.links
        if links.release_after_fork():  # Then the rules come from the parent, as in any pool.
            self.scope, self.dispatcher.configured = Scope(), ()
            self._grant_files = FileStorage(lambda: self.prompt_server)
            self.grants = Grants(self._grant_files)
            self.sources = Sources(rules=Settings())
        outbox = self.dispatcher.outbox
        self._begin(outbox.journal.folder)
        self.dispatcher.outbox.use_watchdog(outbox.wants_watchdog)
        self.links.inherit(links)
        buttons.forget_all()


_session: Session | None = None
_creating = threading.Lock()


def current() -> Session:
    """This process's session, created on first use."""
    global _session
    if _session is None:
        with _creating:
            if _session is None:
                _session = Session()
                atexit.register(_session.close)
                close_at_child_exit(_session, Session.close)
                if hasattr(os, "register_at_fork"):
                    os.register_at_fork(
                        before=lambda: current().links.multiprocess.before_fork(),
                        after_in_parent=lambda: current().links.multiprocess.accept(),
                        after_in_child=_session.after_fork,
                    )
    return _session
