"""What "Always allow" has granted: to whom, for which calls, and for how long."""

import itertools
import secrets
import time
import weakref
from collections.abc import Callable
from enum import Enum
from typing import Final, Literal, Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from ..events import new_id

Keep = Literal["run", "session", "project"]
CELL_PREFIX = "cell_"  # Of a cell's id, which stands in for a run's if a call is in none.
GRANT_ID = "g[0-9a-f]{8}"


class ExactCall(Enum):
    EXACT_CALL = "exact call"

    def __repr__(self) -> str:
        return self.name


EXACT_CALL: Final = ExactCall.EXACT_CALL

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


class Ask(Struct, frozen=True):
    """One reason to ask a person. Its texts are masked."""

    rule: str  # A rule's text, a hook's name, or "otherwise".
    summary: str  # A sentence that is the same for every call that this asks about.
    reason: str  # The same for this call, perhaps with the part of it that asked.
    longest: Keep | None = "project"  # The longest grant that can answer it. `None` if none can.

    @property
    def stored_key(self) -> str:
        """What a project grant knows this by, since a hook or predicate has no lasting id."""
        return f"{self.rule}: {self.summary}"


class Caller(Struct, frozen=True):
    """Who makes a call. Plain text, so that another process can be told."""

    scopes: tuple[str, ...]  # The ids of the agent (empty if none), then of the tool's guards.
    receiver: str  # The id of a method's `self`, or empty.
    agent: str | None
    name: str | None  # The name that the user gave the agent or guard. Project grants go by it.
    tool: str
    runs: tuple[str, ...] = ()  # The runs around the call. The first is what "this run" means.
    viewer: str = ""  # Whose cell it is, if several people share the process.


class Coverage(Struct, frozen=True, forbid_unknown_fields=True):
    """Which calls a grant covers. `text` and `words` are masked. Project grants store it as is."""

    kind: Literal["exact", "rule", "tool"]
    text: str  # The call, the rule, or the tool's name.
    words: str
    digest: str | None = None  # For an exact call, the salted hash of its arguments.
    rule: str | None = None
    folder: str | None = None  # What a relative folder in the rule goes from.
    known_arguments: tuple[str, ...] = ()  # Those that the tool was known to take.
    real_folders: tuple[str, ...] = ()  # Where the rule's folders led when it was granted.

    def __str__(self) -> str:
        return f"exactly {self.text}" if self.kind == "exact" else self.text


class Grant(Struct, frozen=True):
    caller: Caller
    asks: frozenset[str]  # The keys of the reasons to ask that it answers.
    stored_asks: dict[str, str]  # Their summaries, by `Ask.stored_key`.
    coverage: Coverage
    keep: Keep
    id: str = field(default_factory=lambda: f"g{secrets.token_hex(4)}")
    made: float = field(default_factory=time.time)
    number: int = 0  # A short name, inside one session.
    is_for_other_agent: bool = False  # Another agent of the same name has asked since.

    @property
    def tool(self) -> str:
        return self.caller.tool

    def applies_to(self, caller: Caller) -> bool:
        own = self.caller
        if self.coverage.kind != "rule" and own.tool != caller.tool:
            return False
        if self.keep == "project":
            return own.name == caller.name
        is_same = (own.scopes, own.receiver) == (caller.scopes, caller.receiver)
        is_same = is_same and own.viewer == caller.viewer
        return is_same and (self.keep == "session" or own.runs[0] in caller.runs)

    def answers(self, key: str, ask: Ask) -> bool:
        if self.keep == "project":
            return ask.longest == "project" and ask.stored_key in self.stored_asks
        return ask.longest is not None and key in self.asks

    def __str__(self) -> str:
        agent = self.caller.name if self.keep == "project" else self.caller.agent
        whose = f" of {agent}" if agent else ""
        if self.is_for_other_agent:
            whose = f" of another {agent or 'function of that name'}, not the one last used"
        # "No rule allows it" and "Every call needs approval" would read as the opposite of a grant.
        general = ("otherwise: ", "*: ")
        summaries = (why for key, why in self.stored_asks.items() if not key.startswith(general))
        why = "; ".join(summary.rstrip(".") for summary in dict.fromkeys(summaries))
        kept = "" if self.keep == "session" else f", for this {self.keep}"
        return f"{self.coverage}{whose}{kept}{why and f' ({why})'}"


class GrantStorage(Protocol):
    """Keeps grants where other processes can list and revoke them. No method raises."""

    @property
    def project(self) -> str | None:
        """The project's folder, or `None` if project grants are off."""

    def save(self, grant: Grant) -> bool: ...

    def delete(self, grant: Grant) -> bool: ...

    def revoked(self) -> list[str]:
        """The ids of this session's grants that another process has revoked."""

    def project_grants(self) -> list[Grant]: ...


class Grants:
    """The grants in force. It takes no lock, as the garbage collector may revoke one."""

    def __init__(self, storage: GrantStorage) -> None:
        self.storage = storage
        self._own: dict[str, Grant] = {}
        self._numbers: dict[str, int] = {}
        self._counter = itertools.count(1)

    def all(self) -> list[Grant]:
        for revoked in self.storage.revoked():
            self._own.pop(revoked, None)
        stored = [self._numbered(grant) for grant in self.storage.project_grants()]
        return sorted([*stored, *self._own.copy().values()], key=lambda grant: grant.number)

    def _numbered(self, grant: Grant) -> Grant:
        if grant.id not in self._numbers:
            self._numbers[grant.id] = next(self._counter)
        return replace(grant, number=self._numbers[grant.id])

    def for_caller(self, caller: Caller) -> list[Grant]:
        grants = self.all()
        for grant in grants:
            self._mark_if_other_agent(grant, caller)
        return [grant for grant in grants if grant.applies_to(caller)]

    def _mark_if_other_agent(self, grant: Grant, caller: Caller) -> None:
        """A cell that is run again makes a new agent, which the old one's grants do not cover."""
        own = grant.caller
        is_namesake = own.agent == caller.agent and (own.scopes[0] or own.tool == caller.tool)
        if grant.keep == "project" or not is_namesake or own.viewer != caller.viewer:
            return
        compared = None if own.tool == caller.tool else 1  # Another tool has other guards.
        is_other = own.scopes[:compared] != caller.scopes[:compared]
        if is_other != grant.is_for_other_agent and grant.id in self._own:
            self._own[grant.id] = changed = replace(grant, is_for_other_agent=is_other)
            self.storage.save(changed)

    def add(self, grant: Grant) -> None:
        """A project grant that cannot be saved lasts for the session."""
        if grant.keep == "project" and not self.storage.save(grant):
            grant = replace(grant, keep="session")
        if grant.keep != "project":
            self._own[grant.id] = grant = self._numbered(grant)
            self.storage.save(grant)

    def revoke(self, revokes: Callable[[Grant], bool]) -> list[Grant]:
        """Returns those that are gone, which leaves out any whose file could not be deleted."""
        return [grant for grant in self.all() if revokes(grant) and self._drop(grant)]

    def _drop(self, grant: Grant) -> bool:
        self._own.pop(grant.id, None)
        return self.storage.delete(grant)

    def end_run(self, run: str | None) -> None:
        for grant in self._own.copy().values():
            if grant.keep == "run" and grant.caller.runs[0] == run:
                self._drop(grant)

    def end_scope(self, scope: str) -> None:
        """An agent or guard is gone. So are the run and session grants of it and its sub-agents."""
        for grant in self._own.copy().values():
            if any(each.startswith(scope) for each in grant.caller.scopes):
                self._drop(grant)
