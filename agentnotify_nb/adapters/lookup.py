"""Agent lookup: finds the rules that apply to an agent, and the run that its calls belong to."""

from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Sequence
from contextlib import aclosing
from typing import Any

from msgspec import Struct

from ..core.errors import ConfigError, RunStopped, describe
from ..core.events import MessageAdded
from ..core.gate.model_call import Generation
from ..core.gate.tool_call import is_in_tool
from ..core.policy.scopes import AgentScope, Scope, is_gated, joined
from ..core.runs.run import Run, SessionProtocol, delegating_run, run_here
from ..core.runs.steering import INTERRUPTED, halt_for
from ..core.util.context import open_hook_contexts
from ..core.util.event_loops import is_cancellation
from ..core.util.spans import aiterate_within, iterate_within
from ..core.util.steps import Steps
from .base import watchers
from .registry import patch_loaded_frameworks
from .results import adopt_results

Stream = AsyncGenerator[Any, Any]

# Contains the session once `watch_every_agent` has extended its rules to unwatched agents.
sessions: list[SessionProtocol] = []


class Halted(Exception):
    """Exits a framework that mishandles a `BaseException`. The run then raises the real cause."""


class AgentRun(Run):
    """One call of an agent. Its result is the model's last text, not the framework's wrapper."""

    starter: object = None  # The agent that started it, for frameworks whose entry points nest.
    generation: Generation | None = None  # The latest, for frameworks that stream it elsewhere.
    # Adds the results that a halted run's conversation lacks (results.py).
    repair: Callable[[], Steps[None]] | None = None

    def report_start(self) -> Steps[None]:
        patch_loaded_frameworks()
        yield from super().report_start()
        if self.description and not self._continues_parent():
            yield from self.report(MessageAdded(role="user", content=self.description))

    def _continues_parent(self) -> bool:
        """Whether it was handed its parent's conversation, as a subgraph is."""
        parent = self.lineage[1].owner if len(self.lineage) > 1 else None
        is_same = isinstance(parent, AgentRun) and parent.description == self.description
        return is_same and not is_in_tool(self.lineage[1])

    def close(self, result: Any, error: BaseException | None) -> Steps[None]:
        repair, self.repair = self.repair, None
        is_interrupted = isinstance(error, KeyboardInterrupt | RunStopped) or is_cancellation(error)
        try:
            # A reader that leaves a stream early may mean to resume it, with its calls still open.
            if repair and (is_interrupted or (self.halted and type(error) is not GeneratorExit)):
                self.halt(self.halted or halt_for(error) or INTERRUPTED)  # No later yes counts.
                adopt_results(self)
                yield from warn_of_repair(self, repair())
        finally:
            yield from super().close(None, error)


def warn_of_repair(run: Run, repair: Steps[None]) -> Steps[None]:
    """A repair that fails must not hide why the run ended, nor keep the next from starting."""
    try:
        yield from repair
    except Exception as error:
        run.session.warn(f"{run.agent}'s last calls may have no result ({describe(error)}).")


class GatedAgent(Struct, frozen=True):
    """The session and the scopes that apply to one agent."""

    session: SessionProtocol
    scope: Scope
    outer: Sequence[Scope]

    def new_run(self, agent_input: object) -> AgentRun:
        text = agent_input if isinstance(agent_input, str) else ""
        return AgentRun(self.session, "agent", self.scope, description=text, outer=self.outer)

    def run(self) -> Run:
        """The agent's run in progress, or else an implicit run that joins any agent's run here."""
        run = run_here()
        if run is not None and run.scope is self.scope:
            return run
        joins = run is not None and any(outer.kind == "agent" for outer in run.lineage)
        return Run(self.session, "implicit", self.scope, outer=self.outer, joins=joins)

    def iterate(
        self, agent_input: object, body: Callable[[AgentRun], Any]
    ) -> Generator[Any, Any, Any]:
        """Wrap a generator in a run, which begins when the first item is requested."""
        run = self.new_run(agent_input)
        return (yield from iterate_within(run, lambda: body(run)))

    async def aiterate(self, agent_input: object, body: Callable[[AgentRun], Any]) -> Stream:
        run = self.new_run(agent_input)
        async with aclosing(aiterate_within(run, lambda: body(run))) as items:
            async for item in items:
                yield item


def look_up_agent(
    agent: object, name: str | None, *, above: Iterable[object] = (), below: Iterable[object] = ()
) -> GatedAgent | None:
    """`None` unless the agent is watched, or is a copy or a sub-agent of a watched agent.

    The rules of the agents in `above` apply to this agent wherever it runs. The agents in `below`
    may take a turn in its run: if one of them is watched, there has to be a run for Stop to end.
    """
    own = watchers(agent)
    adapters = [*(adapter for thing in above for adapter in watchers(thing)), *own]
    outer = joined([adapter.scope for adapter in adapters], ())
    newest = own[-1] if own else None
    if newest and (newest.agent is agent or newest.name_of(newest.agent) == name):
        if isinstance(newest.scope, AgentScope):
            newest.scope.learn_name(name)
        return GatedAgent(newest.session, newest.scope, outer)
    run = delegating_run()
    session = run.session if run else next((each.session for each in adapters), None)
    around = run.scopes if run else ()
    if run is None and sessions and not open_hook_contexts():
        session, around = sessions[0], tuple(sessions[0].scopes())
    parents = [scope for scope in (*around, *outer) if isinstance(scope, AgentScope)]
    if session and parents:
        return GatedAgent(session, parents[-1].child(name or "sub-agent"), outer)
    member = next((adapter for thing in below for adapter in watchers(thing)), None)
    return None if member is None else GatedAgent(member.session, Scope(name), ())


def refuse_if_gated(run: Run, cause: str | None) -> None:
    """Refuse to run an agent that cannot be gated, if it has acquired rules since `watch`."""
    if cause and is_gated(run.scopes):
        raise ConfigError(f"{run.agent} was not run. {cause}")
