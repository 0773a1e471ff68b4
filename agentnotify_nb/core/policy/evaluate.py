"""Evaluating a tool call against the rules and hooks: block it, ask a person, or allow it."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct, field

from ..errors import name_of
from ..events import ToolStart
from ..prompts.grants import id_of
from ..tools.base import Tool, refuse_tool
from ..util.context import HookContext
from ..util.steps import Steps, call
from .hooks import Block, RequireApproval, consult, note_source
from .rules import Rule
from .scopes import AgentScope, Scope, hooks_in


class Evaluation(Struct, frozen=True):
    """A reason to block, or else the reasons to ask, keyed by rule or hook. With neither, allow."""

    block: str | None = None
    asks: dict[str, str] = field(default_factory=dict)


_ALLOWED = Evaluation()


def evaluate(event: ToolStart, tool: Tool, scopes: Sequence[Scope]) -> Steps[Evaluation]:
    """Any block wins and ends the chain; then any ask; then any allow; then `otherwise`."""
    rules = [scope.options.rules_for(tool.name) for scope in scopes]
    for rule in [rule for each in rules for rule in each.block]:
        if (yield from _applies(rule, event, tool)):
            return Evaluation(block=f"It matches the rule {rule.label}.")
    verdicts = []
    if hooks := hooks_in(scopes):
        own_copy = msgspec.structs.replace(event, arguments=dict(event.arguments))
        verdicts = yield from consult(hooks, own_copy)
    asks: dict[str, str] = {}
    for hook, verdict in verdicts:
        if isinstance(verdict, Block):
            reason = _stripped(verdict.reason) or f"The hook {name_of(hook)} forbids it."
            return Evaluation(block=reason)
        if isinstance(verdict, RequireApproval):
            asks[id_of(hook)] = _stripped(verdict.message) or f"The hook {name_of(hook)} asks."
    for rule in [rule for each in rules for rule in each.ask]:
        if (yield from _applies(rule, event, tool)):
            why = "Every call needs approval." if rule.matches_all else f"Matches {rule.label}."
            asks[rule.identity] = why
    if asks:
        return Evaluation(asks=asks)
    if not any(scope.options.otherwise or scope.options.allow for scope in scopes):
        return _ALLOWED
    allowing = {id(hook) for hook, _ in verdicts}
    fallbacks = yield from _fallbacks(event, tool, scopes, allowing)
    if "block" in fallbacks:
        return Evaluation(block='No rule allows it, and otherwise="block".')
    if "ask" in fallbacks:
        return Evaluation(asks={"otherwise": 'No rule allows it, and otherwise="ask".'})
    return _ALLOWED


def _fallbacks(
    event: ToolStart, tool: Tool, scopes: Sequence[Scope], allowing: set[int]
) -> Steps[set[str | None]]:
    """Each `otherwise` that no allow overrides. One agent's allow cannot override another's."""
    strict = [scope for scope in scopes if scope.options.otherwise in ("ask", "block")]
    for scope in scopes:
        allows = any(id(hook) in allowing for hook in hooks_in([scope]))
        for rule in scope.options.rules_for(tool.name).allow:
            allows = allows or (yield from _applies(rule, event, tool))
        if allows and not isinstance(scope, AgentScope):
            return set()
        if allows:
            strict = [s for s in strict if isinstance(s, AgentScope) and s is not scope]
    return {scope.options.otherwise for scope in strict}


def _applies(rule: Rule, event: ToolStart, tool: Tool) -> Steps[bool]:
    if rule.predicate is None:
        if rule.argument and not tool.takes(rule.argument) and rule.names_one_tool:
            rule.check_argument([tool])  # The tool or the rule may have come after `watch`.
        return rule.matches(event)
    try:
        refuse_tool(rule.predicate, rule.kind)  # It may have been made a tool since then.
        with HookContext():
            return bool((yield from call(rule.predicate, event)))
    except Exception as error:
        note_source(error, f"the rule {rule.label}")
        raise


def _stripped(text: object) -> str:
    return str(text or "").strip()
