"""Finds the rules for an ADK agent, which may be a clone, or a member of a tree or a workflow."""

import weakref
from collections.abc import Iterator
from typing import Any

from ..base import Adapter, watchers
from ..calls import field_of
from ..lookup import GatedAgent, look_up_agent

watched: "weakref.WeakSet[Adapter]" = weakref.WeakSet()


def shared_with_clones(agent: Any) -> object:
    return getattr(agent, "_model_cache", None)


def _original(agent: Any) -> Any:
    """The watched agent behind a clone. A workflow runs clones, perhaps made before `watch`."""
    if watchers(agent):
        return agent
    if (shared := shared_with_clones(agent)) is not None:
        candidates = [adapter.agent for adapter in watchers(shared)]
    else:  # In an older release, a clone shares nothing but its tools.
        tools = set(map(id, field_of(agent, "tools") or ()))
        agents = (adapter.agent for adapter in list(watched) if adapter.attached)
        candidates = [it for it in agents if tools & set(map(id, field_of(it, "tools") or ()))]
    return next((other for other in candidates if other.name == agent.name), agent)


def members(agent: Any) -> list[Any]:
    nodes = field_of(field_of(agent, "graph"), "nodes")
    return [*(field_of(agent, "sub_agents") or ()), *(nodes or ())]


def _descendants(agent: Any) -> Iterator[Any]:
    for member in members(agent):
        yield _original(member)
        yield from _descendants(member)


def look_up_root(agent: Any) -> GatedAgent | None:
    return look_up_agent(_original(agent), agent.name, below=_descendants(agent))


def look_up_in(invocation: Any) -> GatedAgent | None:
    return look_up_member(invocation.agent)


def look_up_member(agent: Any) -> GatedAgent | None:
    parents: list[Any] = []
    member = agent
    while (member := field_of(member, "parent_agent")) is not None:
        parents.insert(0, _original(member))
    return look_up_agent(_original(agent), field_of(agent, "name"), above=parents)
