"""Filling in the events that a run reports."""

import time
from collections.abc import Sequence
from typing import Any

import msgspec

from ..events import AgentEnd, AgentStart, GenerationEnd, GenerationStart
from ..policy.budgets import prices_in
from ..policy.prices import cost_of
from ..policy.scopes import Scope
from .steering import Halt
from .usage import ActiveTime, Totals


def cut_short(start: GenerationStart, ending: Halt | None) -> GenerationEnd:
    """The end of a model call that was still open when its run ended."""
    cause = (ending.error or ending.reason) if ending else "The run ended first."
    return GenerationEnd(
        agent=start.agent, generation_id=start.generation_id, model=start.model, error=cause
    )


def end_event(
    start: AgentStart, ending: Halt | None, totals: Totals, active_time: ActiveTime
) -> AgentEnd:
    error = ending.error if ending else None
    return AgentEnd(
        task_name=start.task_name,
        task_description=start.task_description,
        parent_task_id=start.parent_task_id,
        status=ending.status if ending else "completed",
        stop_reason=ending.reason if ending and not error else None,
        error=error,
        steps=totals.steps,
        tokens=totals.tokens,
        cost=totals.cost,
        denials=totals.denials,
        edits=totals.edits,
        duration_seconds=time.monotonic() - active_time.began,
    )


def priced(event: Any, scopes: Sequence[Scope]) -> Any:
    """Add the call's cost, but only if a budget needs it: the price library is slow to load."""
    budgets = [scope.options.budget for scope in reversed(scopes) if scope.options.budget]
    if (own := prices_in(budgets)) is None:
        return event
    used = event.input_tokens, event.output_tokens
    cost = cost_of(event.model, used, event.timestamp, own, event.cached_tokens)
    return msgspec.structs.replace(event, cost=cost)
