"""What "Always allow" has granted."""

import itertools
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ..events import new_id

# The ids of the agent or guard, the tool, and the rule or hook. Text, to send to other processes.
Key = tuple[str, ...]

_ids: dict[int, tuple[str, object]] = {}


def id_of(thing: object, name: str | None = None) -> str:
    """An id for an object that may be unhashable. Unlike with `id`, no later object reuses it."""
    if (address := id(thing)) not in _ids:
        try:
            reference: object = weakref.ref(thing, lambda _: _ids.pop(address, None))
        except TypeError:
            reference = thing
        _ids.setdefault(address, (name or new_id("object"), reference))
    return _ids[address][0]


class Grant(NamedTuple):
    number: int
    owner: str
    agent: str | None
    tool: str
    why: str

    def __str__(self) -> str:
        return f"{self.tool}{f' of {self.agent}' if self.agent else ''} ({self.why.rstrip('.')})"


class Grants:
    def __init__(self) -> None:
        self._grants: dict[Key, Grant] = {}
        self._numbers = itertools.count(1)

    def __contains__(self, key: Key) -> bool:
        return key in self._grants

    def all(self) -> list[Grant]:
        return list(self._grants.values())

    def cover(self, keys: Iterable[Key]) -> bool:
        return all(key in self._grants for key in keys)

    def add(self, asks: Mapping[Key, str], agent: str | None, tool: str) -> None:
        for key, why in asks.items():
            self._grants.setdefault(key, Grant(next(self._numbers), key[0], agent, tool, why))

    def revoke(self, revokes: Callable[[Grant], bool]) -> list[Grant]:
        found = {key: grant for key, grant in list(self._grants.items()) if revokes(grant)}
        for key in found:
            self._grants.pop(key, None)
        return list(found.values())
