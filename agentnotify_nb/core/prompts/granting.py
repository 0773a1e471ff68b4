"""What "Always allow" offers on one prompt, and making the grant that the person chooses."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Protocol, get_args

from msgspec import Struct

from ..errors import suggest
from ..tools.edits import Edit
from .grants import CELL_PREFIX, EXACT_CALL, Ask, Caller, Coverage, ExactCall, Grant, Grants, Keep

Covers = str | ExactCall | None  # A rule, this exact call, or any call of the tool.
Asks = Mapping[str, Ask]

_TURN_ON = "To keep grants for a project, call configure(project_grants=True)."
_NAME_IT = 'To keep grants for a project, name the agent or guard, as in name="coder".'
_SHARED = "A viewer of an app cannot keep a grant for the project, as it would cover all viewers."
_NOT_STORABLE = (
    "No grant can be kept for the project, as a later session could not tell what asked: two "
    "predicates or hooks have one name, or this may be another agent's call."
)


class Remaining(NamedTuple):
    asks: dict[str, Ask]  # The reasons that no grant answers.
    rule: str  # The grants that answer the others, as `ToolEnd.rule` names them.


class GrantCheck(Protocol):
    """The work that needs a call's real arguments, which stay in the process that made it."""

    is_remote: bool  # Then each method waits for that process.

    def remaining(self, asks: Asks, grants: Sequence[Grant]) -> Remaining: ...

    def suggestions(self, asks: Asks, grants: Sequence[Grant], edit: Edit | None) -> list[str]: ...

    def coverage(
        self, asks: Asks, grants: Sequence[Grant], edit: Edit | None, covers: Covers
    ) -> Coverage:
        """Raises `ValueError` unless such a grant, with the others, would cover the call."""


class CoverChoice(Struct, frozen=True):
    covers: Literal["exact", "rule", "tool"]
    rule: str | None
    words: str


class KeepChoice(Struct, frozen=True):
    keep: Keep
    words: str  # If it is not available: how to make it so.
    is_available: bool = True


class GrantChoices(Struct, frozen=True):
    """Each list has the narrowest first. `limits` says what no choice covers."""

    covers: list[CoverChoice]
    keeps: list[KeepChoice]
    limits: str


def rule_of(grants: Sequence[Grant]) -> str:
    return f"grant: {', '.join(dict.fromkeys(str(grant.coverage) for grant in grants))}"


def reason_of(asks: Asks) -> str:
    return " ".join(dict.fromkeys(ask.reason for ask in asks.values()))


class Granting:
    """Connects one call's reasons to ask with the grants of the process that shows its prompt."""

    def __init__(self, grants: Grants, caller: Caller, asks: Asks, check: GrantCheck) -> None:
        self.grants, self.caller, self.asks, self.check = grants, caller, dict(asks), check

    @property
    def can_grant(self) -> bool:
        return bool(self._grantable)

    @property
    def _grantable(self) -> dict[str, Ask]:
        return {key: ask for key, ask in self.asks.items() if ask.longest}

    def _in_force(self) -> list[Grant]:
        grants = self.grants.for_caller(self.caller)
        return [g for g in grants if any(g.answers(*each) for each in self.asks.items())]

    @property
    def may_wait(self) -> bool:
        """Whether `remaining` has to ask another process."""
        return self.check.is_remote and any(g.coverage.kind != "tool" for g in self._in_force())

    def remaining(self, *, may_wait: bool = True) -> Remaining:
        """Unless it `may_wait`, this leaves out the grants that another process has to check."""
        grants = self._in_force()
        if self.check.is_remote and not may_wait:
            grants = [grant for grant in grants if grant.coverage.kind == "tool"]
        if any(grant.coverage.kind != "tool" for grant in grants):
            return self.check.remaining(self.asks, grants)
        asks = self.asks.items()
        left = {key: ask for key, ask in asks if not any(g.answers(key, ask) for g in grants)}
        return Remaining(left, rule_of(grants))

    def suggestions(self, edit: Edit | None = None) -> list[str]:
        if not self.can_grant:
            return []
        return self.check.suggestions(self._grantable, self._in_force(), edit)

    def choices(self, edit: Edit | None = None, rule: str | None = None) -> GrantChoices:
        """With a `rule` that the person typed, only that is offered, or `ValueError` says why."""
        offered = []
        if rule is not None:
            offered.append(self._coverage(rule, edit))
        else:
            for covers in (EXACT_CALL, *self.suggestions(edit), None):
                with suppress(ValueError):
                    offered.append(self._coverage(covers, edit))
        listed = [CoverChoice(each.kind, each.rule and each.text, each.words) for each in offered]
        why = " ".join(dict.fromkeys(ask.summary for ask in self._grantable.values()))
        limits = f"Blocks and other reasons to ask still apply. This call's reason was: {why}"
        return GrantChoices(listed, self._keeps(), limits)

    def _keeps(self) -> list[KeepChoice]:
        caller, keeps = self.caller, []
        who = caller.agent or "this function"
        one = f"{who}, on this object" if caller.receiver else who
        if caller.runs:
            span = "cell" if caller.runs[0].startswith(CELL_PREFIX) else "run"
            keeps.append(KeepChoice("run", f"For {one}, until this {span} ends."))
        until = "until the kernel or script ends, or it is built again"
        keeps.append(KeepChoice("session", f"For {one}, {until}."))
        if fault := self._project_fault():
            return [*keeps, KeepChoice("project", fault, is_available=False)]
        every = f"whatever is named {caller.name}{', on any object,' * bool(caller.receiver)}"
        words = f"For {every} in {self.grants.storage.project}, until you revoke it."
        return [*keeps, KeepChoice("project", words)]

    def _project_fault(self) -> str | None:
        if self.caller.viewer:
            return _SHARED
        if self.grants.storage.project is None:
            return _TURN_ON
        if self.caller.name is None:
            return _NAME_IT
        is_storable = all(ask.longest == "project" for ask in self._grantable.values())
        return None if is_storable else _NOT_STORABLE

    def _coverage(self, covers: Covers, edit: Edit | None) -> Coverage:
        if not self.can_grant:
            raise ValueError("No grant can answer this prompt. Approve it or deny it.")
        if covers is None or covers == self.caller.tool:
            words = f"Every call of {self.caller.tool}, whatever its arguments."
            return Coverage("tool", self.caller.tool, words)
        return self.check.coverage(self._grantable, self._in_force(), edit, covers)

    def make(self, covers: Covers, keep: Keep, edit: Edit | None) -> Grant | None:
        """The grant to add. A call that is in no run has none to keep one for."""
        if keep == "project" and (fault := self._project_fault()):
            raise ValueError(fault)
        coverage, asks = self._coverage(covers, edit), self._grantable
        if keep == "project" and coverage.rule not in (None, coverage.text):
            raise ValueError("That rule holds a secret, so it is not stored. Grant the exact call.")
        if keep == "run" and not self.caller.runs:
            return None
        stored = {ask.stored_key: ask.summary for ask in asks.values()}
        return Grant(self.caller, frozenset(asks), stored, coverage, keep)


def check_grant_arguments(grant: Any, keep: Any, *, always: bool) -> None:
    if not (grant is None or grant is EXACT_CALL or isinstance(grant, str)):
        raise ValueError("grant takes EXACT_CALL, or an allow rule as text.")
    if keep not in get_args(Keep):
        raise ValueError(f"keep cannot be {keep!r}.{suggest(str(keep), get_args(Keep))}")
    if keep != "session" and grant is None and not always:
        raise ValueError("keep says how long a grant lasts, so give grant= or always=True too.")
