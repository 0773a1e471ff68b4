"""Runs: an agent's run or a task, which reports events, keeps totals and can be stopped."""

import threading
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal, Protocol, TypeVar

import msgspec

from .. import events
from ..errors import RunStopped
from ..events import AgentEvent, new_id
from ..policy.budgets import Budget
from ..policy.hooks import Hook, OnReturn, observe
from ..policy.scopes import AgentScope, Scope, hooks_in, joined, setting
from ..prompts.grants import CELL_PREFIX, Grants
from ..prompts.prompt import Prompt
from ..redaction.secrets import Masker, MaskingConfig
from ..util.context import Binding, open_hook_contexts
from ..util.event_loops import started_under_trio
from ..util.steps import Steps, run_sync
from ..util.waits import wake_waiters
from .alarms import SILENCE, STALL_MONITOR, RepeatDetector, watch_for_silence
from .jobs import Job, Jobs, current_job
from .notes import Notes
from .numbering import OUTSIDE_CELLS, RunNumbers
from .run_events import cut_short, end_event, priced
from .steering import INTERRUPTED, Halt, Steering, halt_for, is_request_to_wait
from .usage import ActiveTime, Meter, Totals


class CellContext:
    """Where runs start from: in a notebook, one execution of a cell."""

    execution: tuple[int, int] | None = None  # A number for the cell, and one for this execution.
    viewer: str = ""  # Who ran the cell, if several people share the process, as in a marimo app.

    def __init__(self, before: "CellContext | None" = None) -> None:
        """`before` is the cell's last context, which was halted."""
        self.interrupted = False  # A plain flag, as a signal handler sets it and may take no lock.
        self.run: Run | None = None  # The cell's own task, shared by the threads that it starts.
        self.steering: Steering = Steering(before.steering.notes if before else Notes())
        self.run_numbers: RunNumbers = before.run_numbers if before else RunNumbers()
        self.jobs: Jobs = before.jobs if before else Jobs()
        self.stopped_calls: Halt | None = None

    @property
    def id(self) -> str | None:
        return None if self.execution is None else f"{CELL_PREFIX}{self.execution[1]}"

    @property
    def halted(self) -> "Halt | None":
        if self.interrupted:
            return INTERRUPTED
        reason = self.steering.stop_reason
        return None if reason is None else Halt("stopped", reason)

    def stop_calls(self, halt: Halt) -> None:
        """Stop was pressed on a call that is in no run. A cell stops its other such calls too."""


class SessionProtocol(Protocol):
    """What the core needs from the session."""

    id: str
    scope: Scope
    prompts: dict[Prompt, "Run"]
    grants: Grants
    masking: MaskingConfig

    def stop_error(self, stop: RunStopped) -> RunStopped:
        """What an outermost run raises to its caller when it is stopped."""

    def scopes(self) -> Sequence[Scope]:
        """The scopes of every run in this process: any inherited ones, then the process's own."""

    def has_latest_rules(self) -> bool:
        """Wait for any change that a parent process has sent. False if one has not come."""

    def steering_of(self, context: CellContext) -> Steering:
        """A cell's controls, set up so that a person's commands also reach other processes."""

    def warn(self, text: str) -> None:
        """Warn the user once, even if there is no backend."""

    def cell_context(self) -> CellContext | None: ...

    def publish(self, event: AgentEvent, run: "Run", scopes: Sequence[Scope]) -> None:
        """Hand an event to the backends. Never raises or waits."""

    def show_text(self, generation_id: str | None, piece: str, run: "Run") -> None:
        """Hand a piece of a streamed reply to the front end alone. Never raises or waits."""

    def offer(self, prompt: Prompt, run: "Run", scopes: Sequence[Scope]) -> bool:
        """Show a prompt. False if nobody can see it and the options do not say to wait."""


E = TypeVar("E", bound=AgentEvent)
_COUNTED = (events.GenerationStart, events.GenerationEnd, events.ToolEnd)

current_run: ContextVar["Run | None"] = ContextVar("agentnotify_run", default=None)
# The latest reply of a model that the user's own loop called, outside any agent.
latest_reply: ContextVar[events.GenerationEnd | None] = ContextVar(
    "agentnotify_reply", default=None
)
# Set on a thread that may work for others. It takes `current_run`, and gives the run that applies.
thread_origin: ContextVar["Callable[[Run | None], Run | None] | None"] = ContextVar(
    "agentnotify_thread_origin", default=None
)
# A cell's `stopped_calls`, in the code that it was raised in. That may catch it and call again.
handled_stop: ContextVar[Halt | None] = ContextVar("agentnotify_handled_stop", default=None)


class Run:
    """An agent's run, a task, or an "implicit" run, which stands in for a call made outside both.

    An implicit run with `joins` is another agent's turn in the enclosing run, as after a handoff.
    `outer` are extra scopes that apply, such as that of the agent that this agent is a copy of.
    `within` gives the cell context and parent of a run that stands in for another process's run.
    """

    is_shown = True  # Whether the front end gets its events.

    def __init__(
        self,
        session: SessionProtocol,
        kind: Literal["agent", "task", "implicit"],
        scope: Scope | None = None,
        *,
        name: str | None = None,
        description: str = "",
        outer: Sequence[Scope] = (),
        joins: bool = False,
        within: "tuple[CellContext | None, Run | None] | None" = None,
    ) -> None:
        if within is None:
            context = session.cell_context()
            parent = run_here() or (context.run if context else None)
        else:
            context, parent = within
        self.session, self.kind = session, kind
        self.lineage: tuple[Run, ...] = (self, *(parent.lineage if parent else ()))
        self.cell_context: CellContext | None = parent.cell_context if parent else context
        inherited = parent.scopes if parent else session.scopes()
        self.scopes: tuple[Scope, ...] = joined(inherited, [*outer, scope])
        # If it is not known whose work this is: the scopes of each candidate, the likeliest first.
        self.candidates: tuple[tuple[Scope, ...], ...] = parent.candidates if parent else ()
        if self.candidates and isinstance(scope, AgentScope) and scope not in inherited:
            self.candidates += (joined(session.scopes(), [*outer, scope]),)  # It may be nobody's.
        self.owner: Run = parent.owner if joins and parent else self
        self.scope: Scope | None = scope or (parent.scope if parent else None)
        self.masker: Masker = parent.masker if parent else Masker()
        self.parent_id: str | None = parent.id if parent else None
        self.id: str | None = self.parent_id if kind == "implicit" else new_id("task")
        self.name, self.description = name or self.agent or "task", description
        self.state: dict[str, Any] = {} if self.owner is self else self.owner.state
        self.number = 0  # Among the runs of its name, from its start. See labels.py.
        self.is_over = False
        self.before_end: Callable[[], object] | None = None  # Waits for work in other processes.
        self.hook_contexts = open_hook_contexts()
        self.totals, self.time, self.repeats = Totals(), ActiveTime(), RepeatDetector()
        self.meters: dict[Budget, Meter] = {}
        self.result: Any = None
        self.stop_reason: str | None = None
        self.is_waiting = False  # It stops here for its framework's own approval.
        self._waiting_inside: set[str] = set()  # For a task: the agents whose last run did that.
        self.requested_calls: list[dict[str, Any]] = []  # Those in the model's latest reply.
        self.failure: BaseException | None = None  # An error that the framework did not raise.
        self._halt: Halt | None = None
        self._on_halt: dict[Callable[[], object], None] = {}  # Also those of the runs inside it.
        self._handled_stop = handled_stop.get()
        self._has_own_thread = current_run.get() is None and thread_origin.get() is not None
        self._lock = threading.RLock()  # A signal handler may report an event.
        self._generations: dict[str | None, events.GenerationStart] = {}
        self._reported: BaseException | None = None

    @classmethod
    def current(cls, session: SessionProtocol, scope: Scope | None = None) -> "Run":
        """The current run, if `scope` applies to it; otherwise a new implicit run in `scope`."""
        run = run_here() or getattr(session.cell_context(), "run", None)
        if run is not None and (scope is None or scope in run.scopes):
            return run
        return cls(session, "implicit", scope)

    @property
    def agent(self) -> str | None:
        name: str | None = self.scope.name if self.scope else setting(self.scopes, "name")
        return name

    @property
    def notes(self) -> Notes | None:
        """The cell's notes, if any is open."""
        notes = self.cell_context.steering.notes if self.cell_context else None
        return notes if notes and notes.open else None

    @property
    def halted(self) -> Halt | None:
        for run in self.lineage:
            if run._halt is not None:
                return run._halt
        if (context := self.cell_context) is None:
            return None
        outermost, stop = self.lineage[-1], context.stopped_calls
        is_stopped = stop and outermost.kind == "implicit" and stop is not outermost._handled_stop
        return stop if is_stopped else context.halted

    def halt(self, halt: Halt) -> None:
        """Start nothing more in this run or those inside it, and withdraw their prompts."""
        self._halt = self._halt or halt
        for callback in list(self._on_halt) if self._on_halt else ():
            callback()
            self._on_halt.pop(callback, None)

    def when_halted(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Call back if this run, or one around it, is halted. Returns a function to undo that."""

        def forget() -> None:
            for run in self.lineage:
                run._on_halt.pop(callback, None)

        for run in self.lineage:
            run._on_halt[callback] = None
        return forget

    def stop(self, reason: str) -> None:
        """Halt the outermost agent: stopping a sub-agent must not leave its caller to retry."""
        agents = [run for run in self.lineage if run.kind == "agent"]
        halt, context = Halt("stopped", reason), self.cell_context
        if context and not self.halted and all(run.kind == "implicit" for run in self.lineage):
            context.stop_calls(halt)
        (agents[-1] if agents else self).halt(halt)
        if context and context.stopped_calls is halt:
            cancel_halted_prompts(self.session)

    def fail(self, error: BaseException) -> None:
        self.owner.halt(Halt("failed", "A hook or rule failed.", error))

    def raise_if_halted(self) -> None:
        if halt := self.halted:
            if self.cell_context and self.cell_context.stopped_calls is self._halt is halt:
                handled_stop.set(halt)
            raise self._for_caller(halt.exception())

    def _for_caller(self, error: BaseException) -> BaseException:
        if isinstance(error, RunStopped) and len(self.lineage) == 1:
            return self.session.stop_error(error)
        return error

    def unwind_if_halted(self) -> None:
        """If halted, raise an error that no framework retries. `close` raises the real cause."""
        if halt := self.halted:
            raise RunStopped(halt.reason)

    def active(self) -> Binding:
        return Binding((current_run, self))

    def is_generating(self, start: events.GenerationStart | None = None) -> bool:
        """Whether the given model call (by default, any) has started and not ended."""
        begun = self.owner._generations
        return bool(begun) if start is None else start.generation_id in begun

    def report(self, event: E, scopes: Sequence[Scope] = ()) -> Steps[E]:
        """Publish an event and show it to the hooks. A hook's error halts the run."""
        scopes = scopes or self.scopes
        event = self.publish(event, scopes)
        if hooks := hooks_in(scopes):
            yield from self.call_hooks(hooks, event)
        if type(event) is events.GenerationStart and (notes := self.notes) and not self.halted:
            for note in notes.mark_read(self.id, is_agent=self.owner.kind == "agent"):
                yield from self.report(note.notice())
        return event

    def call_hooks(
        self, hooks: Sequence[Hook], event: AgentEvent, on_return: OnReturn | None = None
    ) -> Steps[bool]:
        """False if one of them failed."""
        try:
            with self.active():
                yield from observe(hooks, event, on_return)
        except RunStopped as stop:
            self.stop(str(stop))
        except Exception as error:
            self.fail(error)
            return False
        return True

    def with_ids(self, event: E) -> E:
        return msgspec.structs.replace(
            event,
            agent=event.agent or self.agent,
            session_id=event.session_id or self.session.id,
            task_id=event.task_id or self.id,
            state=self.state,
        )

    def publish(self, event: E, scopes: Sequence[Scope]) -> E:
        """Fill in the event's ids and cost, count it and send it to backends. Calls no hooks."""
        if event.state is self.state and _adds_to_no_total(event):  # The gate has given it its ids.
            self._note_activity()
        else:
            event = self.with_ids(event)
            if isinstance(event, events.GenerationEnd) and event.cost is None:
                event = priced(event, scopes)
            self.count(event)
        self.session.publish(event, self, scopes)
        return event

    def notice(self, text: str) -> None:
        """A faster `publish` for plain text, since `emit` may be called in a tight loop."""
        event = events.Notice(
            text=text, agent=self.agent, session_id=self.session.id, task_id=self.id
        )
        if self.id is not None:
            self._note_activity()
        self.session.publish(event, self, self.scopes)

    def _note_activity(self) -> None:
        now = time.monotonic()
        for run in self.lineage:
            run.time.last_activity = now

    def count(self, event: AgentEvent) -> None:
        owner = self.owner
        if not isinstance(event, events.AgentStalled):
            self._note_activity()
        if not isinstance(event, _COUNTED):
            return
        if isinstance(event, events.GenerationStart):
            owner._generations[event.generation_id] = event
            return
        if isinstance(event, events.GenerationEnd):
            owner._generations.pop(event.generation_id, None)
            if owner.kind == "agent" and event.error is None:
                owner.result, owner.stop_reason = event.content, event.finish_reason
                owner.requested_calls = [c for c in event.tool_calls if isinstance(c, dict)]
            elif event.error is None:
                latest_reply.set(event)
        for run in self.lineage:
            with run._lock:
                run.totals.add(event)

    def count_start(self, job: Job | None) -> None:
        numbers = self.cell_context.run_numbers if self.cell_context else OUTSIDE_CELLS
        self.number = numbers.take(str(self.name))
        if job is not None:
            job.note_run(depth=sum(bool(outer.number) for outer in self.lineage[1:]))

    def report_start(self) -> Steps[None]:
        self.count_start(current_job.get())
        if isinstance(self.scope, AgentScope) and self.kind == "agent":
            self.scope.open_runs[self] = self.parent_id if self._has_own_thread else None
        silence = setting(self.scopes, "stall_alarm")
        if silence is None and self.kind == "agent":  # Not for a task, which may train for hours.
            silence = SILENCE
        if silence and (self.is_outermost or (self.scope and self.scope.options.stall_alarm)):
            report = partial(self._report_alarm, started_under_trio.get())
            watch_for_silence(self.time, silence, report)
        yield from self.report(self._start_event())

    def _report_alarm(self, is_trio: bool, event: events.AgentStalled) -> None:
        with Binding((started_under_trio, is_trio)):
            run_sync(self.report(event))

    @property
    def is_outermost(self) -> bool:
        """Whether this is an outermost agent, or an outermost task."""
        around = {run.kind for run in self.lineage[1:]}
        return "agent" not in around and (self.kind == "agent" or "task" not in around)

    def open(self) -> Steps[None]:
        try:
            yield from self.report_start()
            self.raise_if_halted()
        except BaseException as error:
            yield from self.close(None, error)
            raise

    def close(self, result: Any, error: BaseException | None) -> Steps[None]:
        """Report the end. A halted agent raises here, even if its framework swallowed the halt."""
        if self.before_end is not None and error is None:
            self.before_end()
        halted, self.is_over = self.halted, True
        STALL_MONITOR.remove(self.time)
        if isinstance(self.scope, AgentScope) and self.kind == "agent":
            self.scope.note_end(self)
        self.is_waiting |= is_request_to_wait(error) or bool(self._waiting_inside)
        ending = halted or (None if is_request_to_wait(error) else halt_for(error or self.failure))
        if ending and (self.kind == "agent" or ending.status != "failed"):
            self.halt(ending)  # A task that only failed does not halt its background work.
        yield from self._report_end(self.result if result is None else result, ending)
        if self.kind == "agent" and halted and isinstance(error, Exception | RunStopped | None):
            cause = None if halted.error is None else halted.error.__cause__
            raise self._for_caller(halted.exception()) from cause
        if error is not None and (replacement := self._for_caller(error)) is not error:
            raise replacement from None
        if error is None and ending is None:
            self.raise_if_halted()  # An end hook failed.

    def _report_end(self, result: Any, ending: Halt | None) -> Steps[None]:
        for start in list(self._generations.values()):
            yield from self.report(cut_short(start, ending))
        error = ending.error if ending else None
        if error is not None and self.lineage[-1]._reported is not error:
            self.lineage[-1]._reported = error
            yield from self.report(events.AgentError(error=error))
        for note in self.notes.give_up(self.id) if self.notes else ():
            yield from self.report(note.notice())
        end = end_event(self._start_event(), ending, self.totals, self.time)
        if ending is None:
            reason, waiting = self.stop_reason, self.is_waiting
            end = msgspec.structs.replace(end, result=result, stop_reason=reason, waiting=waiting)
        if (around := self.lineage[1:]) and around[0].kind == "task":
            names = around[0]._waiting_inside
            (names.add if end.waiting else names.discard)(str(self.name))
        yield from self.report(end)

    def _start_event(self) -> events.AgentStart:
        return events.AgentStart(
            task_name=self.name, task_description=self.description, parent_task_id=self.parent_id
        )


def _adds_to_no_total(event: AgentEvent) -> bool:
    """Whether it is a tool call's start, or the end of one that ran unasked."""
    if type(event) is events.ToolEnd:
        return event.outcome is None and event.status != "not_run"
    return type(event) is events.ToolStart


def run_here() -> Run | None:
    """The run that the calling code belongs to, if any."""
    run, origin = current_run.get(), thread_origin.get()
    return run if origin is None else origin(run)


def delegating_run() -> Run | None:
    """The watched run that an agent started here is a sub-agent of. `None` inside a hook."""
    run = run_here()
    if run is None or any(hook not in run.hook_contexts for hook in open_hook_contexts()):
        return None
    return run if any(isinstance(scope, AgentScope) for scope in run.scopes) else None


def cancel_halted_prompts(session: SessionProtocol) -> None:
    """After a whole cell is halted. It looks at every prompt, which `Run.halt` need not."""
    for prompt in list(session.prompts):
        prompt.is_open()
    wake_waiters()
