"""`watch` and `unwatch`: attaching an adapter to an agent, or the plug-in to a Dask cluster."""

import sys
from collections.abc import Mapping
from typing import Any

from .adapters import adapter_for, unwrap_agent
from .adapters.base import Adapter
from .core.errors import ConfigError
from .core.events import AgentInitialized
from .core.policy.options import Options
from .core.policy.rules import RULE_KINDS, rule_warnings
from .core.runs.run import Run
from .core.util.steps import run_sync
from .session import Session


def _is_dask_client(thing: object) -> bool:
    return isinstance(thing, getattr(sys.modules.get("distributed"), "Client", ()))


def watch(session: Session, thing: object, given: Mapping[str, Any]) -> list[str]:
    """Watch an agent, or change its options. Returns warnings for the user."""
    session.require_config()
    if _is_dask_client(thing):
        from .cluster import clients

        clients.watch(session, thing, given)
        return []
    agent = unwrap_agent(thing)
    with session.lock:
        adapter = Adapter.of(agent) or adapter_for(agent, session)
        if adapter.cannot_gate and Options().updated(given).gates:
            raise ConfigError(adapter.cannot_gate)
        tools, is_new = adapter.tools(), not adapter.attached
        session.set_options(adapter.scope, given, tools)
        if is_new:
            adapter.attach()
            session.watched.add(adapter)
    ungated = adapter.ungated()
    if is_new:
        run = Run(session, "implicit", adapter.scope)
        run_sync(run.report(AgentInitialized(tools=[t.name for t in tools], ungated=ungated)))
        run.raise_if_halted()
    own = adapter.scope.options.rules if given.keys() & set(RULE_KINDS) else ()
    warnings = list(rule_warnings(own, session.scope.options.rules, tools, adapter.may_have_tool))
    warnings += adapter.patches.version_warnings()
    if ungated and is_new:
        warnings.append(f"{adapter.scope.name}: cannot gate {'; '.join(ungated)}.")
    return warnings


def unwatch(session: Session, thing: object) -> None:
    if _is_dask_client(thing):
        from .cluster import clients

        clients.unwatch(thing)
        return
    with session.lock:
        if adapter := Adapter.of(unwrap_agent(thing)):
            adapter.detach()
            session.watched.discard(adapter)
            session.grants.end_scope(adapter.scope.id)
