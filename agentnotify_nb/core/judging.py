"""Rules and hooks in, one ruling out."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from .errors import name_of
from .events import ToolStart
from .hooks import blame, consult
from .options import Scope, hooks_in
from .rules import Rule
from .steps import Steps, call
from .tools import Tool
from .verdicts import Block, RequireApproval


@dataclass(frozen=True)
class Ruling:
    """A reason to block, or else the reasons to ask, by who gave them. With neither, allow."""

    block: str | None = None
    asks: dict[Hashable, str] = field(default_factory=dict)


def judge(event: ToolStart, tool: Tool, scopes: Sequence[Scope]) -> Steps[Ruling]:
    """Any block wins and ends the chain; then any ask; then any allow; then `otherwise`."""
    options = [scope.options for scope in scopes]
    for rule in (rule for each in options for rule in each.block or ()):
        if (yield from _applies(rule, event, tool)):
            return Ruling(block=f"It matches the rule {rule.label}.")
    opinions = yield from consult(hooks_in(scopes), event)
    asks: dict[Hashable, str] = {}
    for hook, verdict in opinions:
        if isinstance(verdict, Block):
            return Ruling(block=_said(verdict.reason) or f"The hook {name_of(hook)} forbids it.")
        if isinstance(verdict, RequireApproval):
            asks[_Same(hook)] = _said(verdict.message) or f"The hook {name_of(hook)} asks."
    for rule in (rule for each in options for rule in each.ask or ()):
        if (yield from _applies(rule, event, tool)):
            every = rule.label == 'ask="*"'
            asks[rule.identity] = (
                "Every call needs approval." if every else f"Matches {rule.label}."
            )
    if asks or opinions:
        return Ruling(asks=asks)
    for rule in (rule for each in options for rule in each.allow or ()):
        if (yield from _applies(rule, event, tool)):
            return Ruling()
    fallbacks = {each.otherwise for each in options}
    if "block" in fallbacks:
        return Ruling(block='No rule allows it, and otherwise="block".')
    if "ask" in fallbacks:
        return Ruling(asks={"otherwise": 'No rule allows it, and otherwise="ask".'})
    return Ruling()


def _applies(rule: Rule, event: ToolStart, tool: Tool) -> Steps[bool]:
    if rule.predicate is None:
        if rule.argument and rule.names_one_tool:
            rule.check_argument([tool])  # The tool or the rule may have come after `watch`.
        return rule.matches(event)
    try:
        return bool((yield from call(rule.predicate, event)))
    except Exception as error:
        blame(error, f"the rule {rule.label}")
        raise


def _said(text: object) -> str:
    return str(text or "").strip()


class _Same:
    """A key for a hook, which may be unhashable. It holds the hook, so its id is not reused."""

    def __init__(self, thing: object) -> None:
        self._thing = thing

    def __hash__(self) -> int:
        return id(self._thing)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other._thing is self._thing
