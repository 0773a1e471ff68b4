"""Before each model call and tool call: is the budget spent, and has a person pressed Pause?"""

from collections.abc import Callable, Sequence

from ..events import Notice
from ..policy import prices
from ..policy.budgets import Budget, amount, limits_of
from ..policy.scopes import Scope, setting
from ..prompts.details import Details
from ..prompts.prompt import Prompt
from ..runs.run import Run
from ..runs.steering import HeldCall, Steering
from ..runs.usage import Meter
from ..util.hashing import content_hash
from ..util.steps import Steps
from ..util.waits import WaitUntil, waits_on, wake_waiters
from .ask import ask_and_wait, waiting
from .details import origin_of

_NO_RUN = (
    "A budget is for a run, and this call is in no run of its process, so it is not measured. "
    "Put `with task(...)` around the loop, in that process."
)
_NO_RUN_KEY = "agentnotify: budget without a run"
_Check = Callable[[], bool]


def checkpoint(
    run: Run,
    scopes: Sequence[Scope],
    *,
    is_tool: bool,
    is_cancelled: _Check,
    call_id: str | None = None,
) -> Steps[bool]:
    """True if a person pressed Step to reach this tool call. The caller must check for a halt."""
    for scope in scopes:
        if (budget := scope.options.budget) is not None and limits_of(budget):
            yield from _enforce(run, scopes, scope, budget, is_tool, is_cancelled)
    steering = run.cell_context.steering if run.cell_context else None
    if steering is None or not steering.is_paused:
        return False
    return (yield from _pause(run, steering, HeldCall(run.id, call_id), is_cancelled))


def _pause(run: Run, steering: Steering, call: HeldCall, is_cancelled: _Check) -> Steps[bool]:
    is_tool = call.tool_call_id is not None
    action = steering.admit(is_tool)

    def is_admitted() -> bool:
        nonlocal action
        return (action := action or steering.admit(is_tool)) is not None

    if action is None:
        steering.count_waiting(call, 1)
        try:
            yield from _wait(run, steering, WaitUntil(is_admitted, is_cancelled))
        finally:
            steering.count_waiting(call, -1)
    return action == "step"


def _wait(run: Run, subject: object, wait: WaitUntil) -> Steps[None]:
    """Wait for a person, waking when `subject` changes or the run is halted."""
    forget = run.when_halted(wait.wake)
    try:
        waits_on(subject).add(wait)
        with waiting(run):
            yield wait
    finally:
        waits_on(subject).discard(wait)
        forget()


def _measured_run(run: Run, scope: Scope) -> Run | None:
    """The run that a scope's budget measures: its agent's, else the outermost agent or task."""
    outermost_first = run.lineage[::-1]
    agents = [each for each in outermost_first if each.kind == "agent"]
    tasks = (each for each in outermost_first if each.kind == "task")
    own = (each for each in agents if scope in each.scopes)
    return next(own, next(iter(agents or tasks), None))


def _enforce(
    run: Run,
    scopes: Sequence[Scope],
    scope: Scope,
    budget: Budget,
    is_tool: bool,
    is_cancelled: _Check,
) -> Steps[None]:
    if (measured := _measured_run(run, scope)) is None:
        return (yield from _warn_once(run, scopes, scope.warned, _NO_RUN_KEY, _NO_RUN))
    meter = measured.meters.get(budget) or measured.meters.setdefault(
        budget, Meter(budget, measured.totals, measured.time)
    )
    for kind in filter(meter.is_unknown, meter.limits):
        yield from _warn_once(run, scopes, meter.warned, kind, _why_unknown(meter, kind))
    while not is_cancelled():
        with meter.lock:
            if not (reached := meter.reached(is_tool)):
                meter.tool_calls += is_tool
                return None
            should_ask, meter.is_asking = not meter.is_asking, True
        if should_ask:
            yield from _ask_for_more(run, measured, scopes, meter, reached, is_cancelled)
        else:  # Parallel calls share one prompt.
            yield from _wait(run, meter, WaitUntil(lambda: not meter.is_asking, is_cancelled))
    return None


def _warn_once(
    run: Run, scopes: Sequence[Scope], warned: set[str], key: str, text: str
) -> Steps[None]:
    if key not in warned:
        warned.add(key)
        run.session.warn(text)
        yield from run.report(Notice(text=text, level="warning"), scopes)


def _why_unknown(meter: Meter, kind: str) -> str:
    if meter.is_unknown("tokens"):
        cause = "a model call did not report its tokens. Ask the provider for usage"
    elif prices.has_library():
        cause = "a model's price is not known. Give it in Budget(prices=...)"
    else:
        cause = "no prices are known. Install genai-prices, or give Budget(prices=...)"
    limit = amount(kind, meter.limits[kind])
    return f"The budget of {limit} cannot be measured, as {cause}. Only what is known counts."


def _ask_for_more(
    run: Run,
    measured: Run,
    scopes: Sequence[Scope],
    meter: Meter,
    reached: list[str],
    is_cancelled: _Check,
) -> Steps[None]:
    used = " and ".join(map(meter.describe, reached))
    extra = {kind: meter.increments[kind] for kind in reached}
    more = " and ".join(amount(kind, extra[kind]) for kind in reached)
    prompt = Prompt(
        f"The budget is spent: {used}. Allow another {more}?",
        agent=measured.agent,
        timeout=setting(scopes, "ask_timeout"),
        is_cancelled=is_cancelled,
        name="budget",
        content=content_hash("budget", measured.agent, extra),
        details=Details(origin=origin_of(measured)),
    )
    prompt.when_settled(run.when_halted(prompt.is_open))  # `run` may be inside `measured`.
    try:
        answer = yield from ask_and_wait(prompt, measured, scopes)
        if answer.outcome == "approved":
            meter.limits.update({kind: meter.spent(kind) + extra[kind] for kind in reached})
        elif answer.outcome != "cancelled":
            measured.stop(f"The budget is spent ({used}), and no more was allowed.")
    finally:
        meter.is_asking = False
        wake_waiters(meter)
