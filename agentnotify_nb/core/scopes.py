"""The scopes of watched agents, and of the agents that work for them."""

from .options import Scope


class AgentScope(Scope):
    """A watched agent's. Its rules hold for every agent that runs inside it."""

    def __init__(self, default_name: str | None = None, id: str | None = None) -> None:
        super().__init__(default_name, id)
        self._children: dict[str, Scope] = {}

    def learn_name(self, name: str | None) -> None:
        """Some frameworks name an agent only at its first run."""
        self._default_name = self._default_name or name

    def child(self, name: str) -> Scope:
        """Stands for an unwatched sub-agent. By name, as frameworks copy agents for each run."""
        known = self._children.get(name)
        return known or self._children.setdefault(name, Scope(name, f"{self.id}/{name}"))
