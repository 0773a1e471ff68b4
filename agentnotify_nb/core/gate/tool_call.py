"""Deciding whether one tool call may run, and reporting its start and end.

`ToolCall._admit` has the order: report `ToolStart`; refuse an invalid call; check budgets and Pause
(checkpoint.py); evaluate rules and hooks (policy/evaluate.py); if any of them asks, get a yes
(approval.py). `ToolCall.close` lets hooks and a person change the result (result_review.py).
Methods that return `Steps` serve both sync and async callers (util/steps.py).
"""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

import msgspec

from ..conditions.base import Call
from ..errors import Responded, RunStopped, ToolDenied
from ..events import AgentStalled, MessageAdded, ToolEnd, ToolStart, new_id
from ..policy.evaluate import Evaluation, allowing_rule, evaluate, reason_to_review, rule_of_asks
from ..policy.hooks import Hook, describe_with_source, is_filter
from ..policy.rules import Rule
from ..policy.scopes import Scope, hooks_in, is_gated, joined, setting
from ..prompts.grants import Ask
from ..redaction.pending_results import PendingResult, pending_results
from ..runs.alarms import REPEATS
from ..runs.run import Run, current_run
from ..runs.steering import is_request_to_wait
from ..tools.base import Arguments, InvalidCall, Tool
from ..tools.changes import Receiver
from ..util.context import Binding
from ..util.steps import Steps, run_sync
from . import model_text
from .approval import SINGLE_STEP, Approval, Decision, call_hash
from .ask import Clock, enclosing_calls
from .candidates import Approver, evaluate_other_candidates
from .checkpoint import checkpoint
from .nested_guards import GuardStatus, NestedGuards, guards_of
from .recorded import recorded_asks
from .result_review import ResultReview, hide_from_tracebacks, is_generator, why_unreviewable

_STEP_REASON = "You stepped to this call."
_STEPPED = Ask(SINGLE_STEP, _STEP_REASON, _STEP_REASON, longest=None)
_STALE_RULES = "The parent process did not send the latest rules."
_WAITS = "It stopped for its framework's own approval, and starts again if the run is resumed."


def enclosing_call() -> "ToolCall | None":
    """The innermost tool call that the running code is part of."""
    for call in reversed(enclosing_calls.get()):
        if isinstance(call, ToolCall):
            return call
    return None


def is_in_tool(run: Run) -> bool:
    """Whether the running code is part of one of this run's own tool calls."""
    call = enclosing_call()
    return call is not None and call.run.owner is run.owner


def scopes_within(run: Run) -> Sequence[Scope]:
    """The scopes that apply here: the run's, plus a guard's inside its hooks and its function."""
    call = enclosing_call()
    return call.scopes if call is not None and call.run is run else run.scopes


class ToolCall(Clock):
    """One tool call, as a `Span`. `open` returns only if the tool may run, with `self.given`.

    `given` has the arguments as the framework passes them, and `_received` as the tool gets them.
    A refusal raises `ToolDenied`, which the adapter hands to the model; a person's answer in the
    tool's place raises `Responded`. If the run was halted, the agent's run raises that when it
    closes; a `direct` call (one made by `guard`) raises it here. `close` raises the same two if the
    result is withheld or replaced.
    `guard_status` is what the framework's call of the same function has already decided for this
    guard (nested_guards.py). `outer` are the scopes that a guard brought from another process.
    """

    is_running = False  # It has been admitted, and has not closed.
    is_suspended = False  # Its framework has stopped it, to get an approval of its own.
    refusal: ToolDenied | None = None  # What this call, and no inner one, has raised.
    invalid: InvalidCall | None = None
    recorded: tuple[Any, BaseException | str | None] | None = None
    _nested_guards: NestedGuards | None = None
    _review_reason: str | None = None
    _pending: PendingResult | None = None

    def __init__(
        self,
        run: Run,
        tool: Tool,
        given: Mapping[str, Any],
        *,
        call_id: str | None = None,
        outer: Sequence[Scope] = (),
        direct: bool = False,
        is_cancelled: Callable[[], bool] = lambda: False,
        receiver: object = None,
        guard_status: GuardStatus | None = None,
    ) -> None:
        self.run, self.tool, self.given = run, tool, dict(given)
        self.notes: list[str] = []  # Text that the model gets along with the result.
        self.id = call_id or new_id("call")
        guards = guards_of(tool.function)
        self._inner_guards = guards[:-1] if direct else guards  # Omit the calling guard.
        self._guards = [guard.scope for guard in guards if guard.has_same_signature(tool)]
        self.scopes = joined(outer, (*run.scopes, *self._guards))
        self._rule_scopes = self.scopes
        self.queue_items: dict[int, object] = {}  # The last item taken from each queue (queues.py).
        if guard_status:  # The agent's rules were already applied, under its own name for the tool.
            self._rule_scopes = joined(outer, [*run.session.scopes(), *self._guards])
        self._agent: str | None = setting(self._guards, "name") or run.agent
        self._direct = direct or run.owner.kind == "implicit"
        self._receiver, self._guard_status = receiver, guard_status
        is_method = receiver is not None or tool.may_be_bound
        self._self = Receiver.of(tool.function, receiver) if is_method else None
        self._is_cancelled_by_framework = is_cancelled
        self._received = self.given
        self._decision = Decision()
        self._enclosing = enclosing_call() if direct or guard_status else None

    def open(self) -> Steps[None]:
        try:
            admitted = yield from self._admit()
        except RunStopped as stop:  # Raised by a hook, or by a question that a hook asked.
            self.run.stop(str(stop))
            admitted = self._decision.refuse("stopped")
        except Exception as error:
            self.run.fail(error)
            admitted = self._decision.refuse("blocked", describe_with_source(error))
        except BaseException:
            self._decision.refuse("cancelled")
            yield from self._report_end("not_run")
            raise
        if admitted:
            if self._inner_guards:
                self._nested_guards = self._prepare_nested_guards()
            self.is_running, self._began = True, time.perf_counter()
            if self._self:
                self._self.count_running(1)
            return
        decision = self._decision
        yield from self._report_end("not_run", output=decision.response)
        if decision.outcome == "responded":
            self._raise(Responded(decision.response))
        reason, may_retry = self.run.masker.mask(decision.reason), decision.may_retry
        self._deny(
            model_text.refusal(self.tool.name, decision.outcome, reason, may_retry=may_retry)
        )

    def _admit(self) -> Steps[bool]:
        try:
            self._bind()
        finally:
            start = yield from self.run.report(self._start(), self.scopes)
        if stalled := self._count_repeats():
            yield from self.run.report(stalled, self.scopes)
        if self.invalid is not None:
            return self._decision.refuse("invalid", str(self.invalid))
        if not self.run.session.has_latest_rules():
            return self._decision.refuse("blocked", _STALE_RULES)
        began = time.monotonic()
        if (rule := self._allow_at_once(start)) and not self._is_cancelled():
            self._decision.rule = rule
        elif not (yield from self._decide(start)):
            return False
        repeats = self.run.owner.repeats
        if repeats.denials:  # This call may fix why others were denied, so ask about them again.
            repeats.clear_denials(lambda denial: denial.made < began)
        return True

    def _allow_at_once(self, start: ToolStart) -> str | None:
        """The rule that allows the call, if `_decide` would do nothing but find that rule."""
        run, context = self.run, self.run.cell_context
        if run.candidates or self._rule_scopes is not self.scopes:
            return None
        if context is not None and context.steering.is_paused:
            return None
        subject = Call(self.tool, self._received, self._receiver)
        return allowing_rule(start, subject, self.scopes, run.masker)

    def _decide(self, start: ToolStart) -> Steps[bool]:
        step_reason = yield from self._checkpoint()
        if not self._is_cancelled():
            start = msgspec.structs.replace(start, arguments=dict(self._received))
            content = partial(call_hash, self._agent, self.tool, self._received, self._receiver)
            recorded = recorded_asks(self.scopes, self.tool.name, content)
            evaluation, approvers = yield from self._evaluate(start, {**step_reason, **recorded})
            self._decision.rule = evaluation.rule
            if evaluation.block is not None:
                return self._decision.refuse("blocked", evaluation.block)
            if approvers and not (
                yield from self._get_approval(start, approvers, evaluation.allow)
            ):
                return False
            if not (yield from self._plan_review(start)):
                cause = why_unreviewable(self.tool)
                return self._decision.refuse("blocked", f"Its result needs a review. {cause}")
        if self._is_cancelled():  # Checked last, so that a Stop wins over a simultaneous approval.
            halt = self.run.halted
            return self._decision.refuse("cancelled", halt.reason if halt else "")
        return True

    def _bind(self) -> None:
        try:
            self._received = self.tool.bind(self.given)
        except InvalidCall as error:
            self.invalid = error
            return
        # Without rules the tool may try: it can be more lenient than its schema.
        if (cause := self.tool.mismatch(self._received)) and is_gated(self.scopes):
            self.invalid = InvalidCall(cause)

    def _count_repeats(self) -> AgentStalled | None:
        """The alarm that this call sets off, if any."""
        owner, name = self.run.owner, self.tool.name
        if owner.kind == "implicit" or self._guard_status:
            return None
        if (times := owner.repeats.count_repeats(name, self.given)) == 1 or self._is_cancelled():
            return None
        limit = setting(self.scopes, "loop_alarm")
        limit = REPEATS if limit is None else limit
        if not limit or times % limit:
            return None
        reason = f"{name} was called {times} times running with the same arguments"
        return AgentStalled(reason=reason, cause="repeats")

    def _checkpoint(self) -> Steps[dict[str, Ask]]:
        """Check budgets and Pause. Returns a reason to ask after Step."""
        if self._guard_status or self._is_cancelled():
            return {}
        stepped = yield from checkpoint(
            self.run, self.scopes, is_tool=True, is_cancelled=self._is_cancelled, call_id=self.id
        )
        return {SINGLE_STEP: _STEPPED} if stepped else {}

    def _evaluate(
        self, start: ToolStart, asks: dict[str, Ask]
    ) -> Steps[tuple[Evaluation, list[Approver]]]:
        """The verdict and, unless it blocks, who must approve. `asks` are reasons already found."""
        with self.active():
            evaluation = yield from evaluate(
                start, self.tool, self._rule_scopes, self.run.masker, receiver=self._receiver
            )
            asks = {**asks, **evaluation.asks}
            approvers = [Approver(self.scopes, asks)] if asks else []
            if evaluation.block is None and self.run.candidates and not self._guard_status:
                call = (start, self.tool, self._receiver, self.run, self.scopes)
                evaluation = (yield from evaluate_other_candidates(*call, approvers)) or evaluation
        return evaluation, approvers

    def _get_approval(
        self, start: ToolStart, approvers: list[Approver], allow: Sequence[Rule]
    ) -> Steps[bool]:
        """Whether every approver says yes. The call then has the arguments that they approved."""
        decision = self._decision
        if self._guard_status == "approved":
            decision.outcome, decision.is_approved = "approved", True
            decision.rule = rule_of_asks(approvers[0].asks)
            return True
        approval = self._new_approval(start)
        try:
            for approver in approvers:
                if not (yield from approval.get(approver, allow)):
                    return False
            return True
        finally:
            self.given, self._received = approval.given, approval.received
            for call in filter(None, (self, self._enclosing)):
                call.notes += approval.notes

    def _plan_review(self, start: ToolStart) -> Steps[bool]:
        """Find out whether a person is to see the result. False if one must, and cannot."""
        scopes = [*self._rule_scopes, *(s for each in self.run.candidates[1:] for s in each)]
        if not any(scope.options.review for scope in scopes):
            return True
        around = self._enclosing
        if self._guard_status and around and around.is_under_review:
            return True  # The framework's call of this same function shows it.
        start = msgspec.structs.replace(start, arguments=dict(self._received))
        subject = Call(self.tool, start.arguments, self._receiver)
        with self.active():
            reason = yield from reason_to_review(start, subject, scopes, self.run.masker)
        if reason is not None:
            self._review_reason, self._pending = reason, PendingResult()
        return reason is None or not why_unreviewable(self.tool)

    def _new_approval(self, start: ToolStart) -> Approval:
        enclosing = (call for call in enclosing_calls.get() if isinstance(call, ToolCall))
        return Approval(
            run=self.run,
            tool=self.tool,
            start=start,
            agent=self._agent,
            scopes=self.scopes,
            guards=tuple(self._guards),
            given=self.given,
            received=self._received,
            receiver=self._receiver,
            self_state=self._self,
            enclosing_states=[call._self for call in enclosing],  # noqa: SLF001
            is_cancelled=self._is_cancelled,
            evaluate=lambda edited: self._evaluate(edited, {}),
            decision=self._decision,
        )

    def _is_cancelled(self) -> bool:
        """Whether the call must not run: its run is halted, or its framework cancelled it."""
        return self.run.halted is not None or self._is_cancelled_by_framework()

    def _deny(self, text: str) -> NoReturn:
        self._raise(ToolDenied(text))

    def _raise(self, refusal: ToolDenied) -> NoReturn:
        if self._direct:
            self.run.raise_if_halted()
        self.refusal = refusal
        raise refusal from None

    def _prepare_nested_guards(self) -> NestedGuards:
        other: GuardStatus = "approved" if self._decision.is_approved else "unasked"
        scopes = (guard.scope for guard in self._inner_guards)
        return NestedGuards(
            self._received, {s: "evaluated" if s in self._guards else other for s in scopes}
        )

    def limit_rules_to(self, scopes: Sequence[Scope]) -> None:
        """The others' rules have been applied to an enclosing call that is this same one."""
        self._rule_scopes = tuple(scopes)

    @property
    def received(self) -> Arguments:
        return self._received

    @property
    def is_approved(self) -> bool:
        """Whether it got a yes for these very arguments, and not by a grant."""
        return self._decision.is_approved

    @property
    def is_under_review(self) -> bool:
        return self._review_reason is not None

    @property
    def may_be_withheld(self) -> bool:
        """Whether a review or a hook may keep its result from the model."""
        return self.is_under_review or any(map(is_filter, hooks_in(self.scopes)))

    def take_guard_status(self, guard: Scope, arguments: Arguments) -> GuardStatus | None:
        """What this call has decided for a guard on its function. Each guard gets it once."""
        statuses = self._nested_guards
        return None if statuses is None or self._is_cancelled() else statuses.take(guard, arguments)

    def take_steering(self) -> list[str]:
        """Take the notes that a person has typed for the model, to send with this result."""
        notes, around = self.run.notes, self._enclosing
        # Inside an agent's tool, the result goes to that tool's code, which may drop it.
        if notes is None or (around is not None and around.run.owner.kind == "agent"):
            return []
        attached = notes.attach(self.run.id, is_agent=self.run.owner.kind == "agent")
        for note in attached:
            run_sync(self.run.report(MessageAdded(role="user", content=note.text), self.scopes))
        return [model_text.steering_note(note.text) for note in attached]

    def active(self) -> Binding:
        calls, run = (enclosing_calls, (*enclosing_calls.get(), self)), (current_run, self.run)
        if self._pending is None:
            return Binding(calls, run)
        return Binding(calls, run, (pending_results, (*pending_results.get(), self._pending)))

    def record(self, output: Any, error: BaseException | str | None) -> None:
        """Set what `ToolEnd` reports, if a framework wraps the result or returns the error."""
        self.recorded = output, error

    def close(self, result: Any, error: BaseException | None) -> Steps[None]:
        if self.is_suspended or is_request_to_wait(error):
            return (yield from self.close_unrun("cancelled", _WAITS))
        self._release()
        elapsed_ms = max(0.0, time.perf_counter() - self._began) * 1000
        if isinstance(error, RunStopped) and not self._direct:
            self.run.stop(str(error))
        raised = None if isinstance(error, GeneratorExit) else error
        output, failure = self.recorded if self.recorded and not raised else (result, raised)
        status = "ok" if failure is None else "error"
        end = self._end(status, output, failure, elapsed_ms)
        try:
            instead = None
            if (hooks := hooks_in(self.scopes)) or self._review_reason is not None:
                instead = yield from self._review_result(end, error, hooks)
            else:
                self.run.publish(end, self.scopes)
            if isinstance(error, RunStopped) and not self._direct:
                self._deny(model_text.cut_short(self.tool.name))  # Each call needs a result.
            if instead is not None:
                self._raise(instead)
        except BaseException as raised:
            if error is not None and self.may_be_withheld:
                halt = self.run.halted
                hide_from_tracebacks(error, raised, halt.error if halt else None)
            raise
        if error is None and self._direct and (halt := self.run.halted) and halt.error:
            raise halt.error
        return None

    def close_unrun(self, outcome: str, reason: str) -> Steps[None]:
        """In place of `close`, if the framework did not run the tool after all."""
        self._release()
        self._decision.refuse(outcome, reason)
        yield from self._report_end("not_run")

    def _release(self) -> None:
        self._nested_guards, self.is_running = None, False
        if self._self:
            self._self.count_running(-1)
        if self._pending:
            self._pending.is_over = True

    def _review_result(
        self, end: ToolEnd, error: BaseException | None, hooks: list[Hook]
    ) -> Steps[ToolDenied | None]:
        # An interrupt, a stop and an inner call's refusal are nothing that the tool gave.
        has_yielded = self._direct and is_generator(self.tool)
        is_own = isinstance(error, Exception) and not isinstance(error, ToolDenied | RunStopped)
        if not (error is None or is_own or has_yielded):
            yield from self.run.report(end, self.scopes)
            return None
        review = ResultReview(
            run=self.run,
            tool=self.tool,
            given=self.given,
            scopes=self.scopes,
            hooks=hooks,
            end=end,
            reason=self._review_reason,
            is_cancelled=self._is_cancelled,
            has_yielded=has_yielded,
        )
        instead = yield from review.report()
        return None if has_yielded else instead

    def _report_end(self, status: Any, output: Any = None) -> Steps[None]:
        yield from self.run.report(self._end(status, output), self.scopes)

    def _start(self) -> ToolStart:
        return ToolStart(
            agent=self._agent,
            session_id=self.run.session.id,
            task_id=self.run.id,
            state=self.run.state,
            tool_name=self.tool.name,
            tool_call_id=self.id,
            arguments=dict(self._received),
        )

    def _end(self, status: Any, output: Any, error: Any = None, elapsed_ms: float = 0.0) -> ToolEnd:
        halt, decision = self.run.halted, self._decision
        return ToolEnd(
            agent=self._agent,
            session_id=self.run.session.id,
            task_id=self.run.id,
            state=self.run.state,
            tool_name=self.tool.name,
            tool_call_id=self.id,
            arguments=dict(self._received),
            status=status,
            outcome=decision.outcome,
            reason=decision.reason,
            output=output,
            error=error,
            elapsed_ms=elapsed_ms,
            stop=halt is not None and halt.status == "stopped",
            rule=decision.rule,
        )
