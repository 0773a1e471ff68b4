"""Deciding whose work a thread is doing, when no job says so.

A thread that a watched run started may be a worker, which takes jobs from other agents by means
that cannot be seen. So each agent that has run since the thread began is a *candidate*, and a call
has to pass the rules of every candidate.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...policy.scopes import AgentScope, Scope, joined, scopes_by_id
from ...runs.run import Run


@dataclass(frozen=True)
class ThreadOrigin:
    """`starter` began the thread. `sender` queued the item that it took last, while in `taker`."""

    starter: Run | None = None
    began: float = field(default_factory=time.monotonic)
    sender: Run | None = None
    taker: Run | None = None
    queue_id: int | None = None

    def __call__(self, run: Run | None) -> Run | None:
        """The run that applies here, given the one that the context has."""
        sender = self.sender if run is self.taker else None
        if run is not None:
            return run if sender is None else _stand_in(sender, [run.scopes])
        if self.starter is None:
            return sender and _stand_in(sender, [])
        return _stand_in(sender or self.starter, [self.starter.scopes, *self._agents_since()])

    def _agents_since(self) -> list[Sequence[Scope]]:
        assert self.starter is not None
        outermost = self.starter.session.scopes()
        return [
            (*outermost, scope)
            for reference in scopes_by_id.valuerefs()
            if isinstance(scope := reference(), AgentScope)
            # Sub-agents that the starter runs side by side, each on a thread, share no worker.
            and scope.has_run_since(self.began, except_for=self.starter.id)
        ]


def _stand_in(likeliest: Run, candidates: Sequence[Sequence[Scope]]) -> Run:
    """A run with the rules of `likeliest`, which may be over, and with the other candidates'."""
    others = [*likeliest.candidates[1:], *map(tuple, candidates)]
    others = [scopes for scopes in others if not set(scopes) <= set(likeliest.scopes)]
    if not others and not likeliest.owner.is_over:
        return likeliest
    # A thread that outlives a stopped run must not stay stopped, so only an open run is a parent.
    parent = next((run for run in likeliest.lineage if not run.owner.is_over), None)
    session, context = likeliest.session, likeliest.session.cell_context()
    parent = parent or _only_open_run(likeliest) or (context.run if context else None)
    within = (context, parent)
    run = Run(session, "implicit", likeliest.scope, joins=parent is not None, within=within)
    run.scopes, run.masker = joined(likeliest.scopes, run.scopes), likeliest.masker
    run.candidates = (likeliest.scopes, *dict.fromkeys(others))
    return run


def _only_open_run(ended: Run) -> Run | None:
    """The agent's next run, which is most likely the one that keeps its old worker busy."""
    agents = [scope for scope in ended.scopes if isinstance(scope, AgentScope)]
    runs: list[Run] = list(agents[-1].open_runs) if agents else []
    return runs[0] if len(runs) == 1 else None
