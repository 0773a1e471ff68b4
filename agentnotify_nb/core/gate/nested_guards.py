"""A yes is a one-use pass, so that a guarded function inside a watched agent asks once."""

from contextlib import suppress
from typing import Literal, NamedTuple

from ..policy.scopes import Scope
from ..tools.base import Arguments, Tool
from ..util.hashing import fingerprint

GUARDS = "__agentnotify_guards__"


class Guard(NamedTuple):
    scope: Scope
    tool: Tool

    def is_mirrored_by(self, tool: Tool) -> bool:
        """Whether its rules can be judged on that tool's call. Frameworks rename, hide and add."""
        if tool is self.tool:
            return True
        mine, theirs = self.tool.parameters, tool.parameters
        if mine is None or theirs is None:
            return self.tool.name == tool.name and mine is theirs
        return self.tool.name == tool.name and set(mine) == set(theirs)


def guards_of(function: object) -> tuple[Guard, ...]:
    """The guards on a function. `functools.wraps` carries them outwards."""
    guards = getattr(function, GUARDS, ())
    return guards if isinstance(guards, tuple) else ()


# The guard's rules have been applied to this very call; or they have not, and a person has said
# yes to the tool's call; or neither.
GuardStatus = Literal["evaluated", "approved", "unasked"]


class NestedGuards:
    """What an admitted call holds for the guards on its function."""

    def __init__(self, received: Arguments, statuses: dict[Scope, GuardStatus]) -> None:
        self._received, self._statuses = received, statuses

    def take(self, guard: Scope, arguments: Arguments) -> GuardStatus | None:
        """`None` unless this is the admitted call itself, on its way through that guard."""
        received, kind = self._received, self._statuses.get(guard)
        pairs = ((arguments[name], received[name]) for name in arguments.keys() & received.keys())
        if kind is None or not all(a is b or fingerprint(a) == fingerprint(b) for a, b in pairs):
            return None
        with suppress(KeyError):  # Another thread took it first.
            del self._statuses[guard]
            return (
                "unasked" if kind == "evaluated" and arguments.keys() != received.keys() else kind
            )
        return None
