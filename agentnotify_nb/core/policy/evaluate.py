"""Evaluating a tool call against the rules and hooks: block it, ask a person, or allow it."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from ..conditions.base import NO_DETAIL, Call, Finding
from ..events import ToolStart
from ..prompts.grants import Ask
from ..redaction.secrets import Masker
from ..tools.base import Tool, refuse_tool
from ..util.context import HookContext
from ..util.steps import Steps, call, run_sync
from . import reasons
from .coverage import cover
from .hooks import Block, Hook, RequireApproval, consult, note_source
from .reasons import OTHERWISE
from .rules import Rule
from .scopes import AgentScope, Scope, hooks_in
from .source import source_name


class Evaluation(Struct, frozen=True):
    """A reason to block, or else the reasons to ask, keyed by rule or hook. With neither, allow."""

    rule: str = OTHERWISE  # What decided: a rule's text, a hook's name, or "otherwise".
    block: str | None = None
    asks: dict[str, Ask] = field(default_factory=dict)
    allow: Sequence[Rule] = ()  # If `otherwise` asks: the allow rules that grants can complete.


_ALLOWED = Evaluation()


def evaluate(
    event: ToolStart,
    tool: Tool,
    scopes: Sequence[Scope],
    masker: Masker,
    *,
    receiver: object = None,
    with_hooks: bool = True,
) -> Steps[Evaluation]:
    """Any block wins and ends the chain; then any ask; then any allow; then `otherwise`."""
    rules = [scope.options.rules_for(tool.name) for scope in scopes]
    subject = Call(tool, event.arguments, receiver)
    for rule in [rule for each in rules for rule in each.block]:
        if finding := (yield from _match(rule, event, subject)):
            return Evaluation(rule.text, reasons.blocked_by(rule, finding, subject, masker))
    verdicts = []
    if with_hooks and (hooks := hooks_in(scopes)):
        own_copy = msgspec.structs.replace(event, arguments=dict(event.arguments))
        verdicts = yield from consult(hooks, own_copy)
        subject = Call(tool, event.arguments, receiver)  # A hook may have changed a list in place.
    asks: dict[str, Ask] = {}
    for hook, verdict in verdicts:
        if isinstance(verdict, Block):
            name = source_name(hook)
            return Evaluation(name, _stripped(verdict.reason) or f"The hook {name} forbids it.")
        if isinstance(verdict, RequireApproval):
            key, ask = reasons.asked_by_hook(hook, message := _stripped(verdict.message), masker)
            asks[key] = ask if message else _unless_ambiguous(ask, hook, hooks)
    for rule in [rule for each in rules for rule in each.ask]:
        if finding := (yield from _match(rule, event, subject)):
            ask = reasons.asked_by(rule, finding, subject, masker)
            predicates = [r.predicate for each in rules for r in each.ask if r.predicate]
            asks[rule.identity] = _unless_ambiguous(ask, rule.predicate, predicates)
    if asks:
        return Evaluation(rule_of_asks(asks), asks=asks)
    if not (verdicts or any(scope.options.otherwise or scope.options.allow for scope in scopes)):
        return _ALLOWED
    return (yield from _allow(event, subject, scopes, [hook for hook, _ in verdicts], masker))


def allowing_rule(
    event: ToolStart, subject: Call, scopes: Sequence[Scope], masker: Masker
) -> str | None:
    """A shortcut for most calls: what allows this one, if only text rules have a say in it.

    `None` means only that the whole of the gate is needed.
    """
    name, rules, has_default = subject.tool.name, [], False
    for scope in scopes:
        if (texts := (options := scope.options).rules_for(name).only_texts) is None:
            return None
        rules += texts
        if options.otherwise or options.allow:
            has_default = True
    for rule in rules:
        rule.check_call(subject.tool)
        if rule.match(subject):
            return None
    if not has_default:
        return OTHERWISE
    verdict = run_sync(_allow(event, subject, scopes, [], masker))
    return verdict.rule if verdict.block is None and not verdict.asks else None


def reason_to_review(
    event: ToolStart, subject: Call, scopes: Sequence[Scope], masker: Masker
) -> Steps[str | None]:
    """Why a person must see this call's result before the model does, if a rule says so."""
    for rule in [rule for scope in scopes for rule in scope.options.review or ()]:
        if rule.covers(subject.tool.name) and (
            finding := (yield from _match(rule, event, subject))
        ):
            return reasons.reviewed_by(rule, finding, subject, masker)
    return None


def _unless_ambiguous(ask: Ask, asker: object, others: Sequence[object]) -> Ask:
    """A project grant knows a function by its name, so none can answer one of two with a name."""
    if asker is None:
        return ask
    name = source_name(asker)
    is_ambiguous = any(each is not asker and source_name(each) == name for each in others)
    return msgspec.structs.replace(ask, longest="session") if is_ambiguous else ask


def rule_of_asks(asks: dict[str, Ask]) -> str:
    return ", ".join(dict.fromkeys(ask.rule for ask in asks.values() if ask.rule))


class _Allowed(NamedTuple):
    rule: str | None  # What allows the call, if anything does.
    text_rules: list[Rule]
    finding: Finding | None = None


def _allow(
    event: ToolStart, subject: Call, scopes: Sequence[Scope], hooks: list[Hook], masker: Masker
) -> Steps[Evaluation]:
    """Apply each `otherwise` that no allow overrides. One agent's cannot override another's.

    The allow rules of the process and of guards count for every agent.
    """
    shared = [scope for scope in scopes if not isinstance(scope, AgentScope)]
    common = yield from _allowed_by(event, subject, shared, hooks, [])
    if common.rule is not None:
        return Evaluation(common.rule)
    strict = [scope for scope in scopes if scope.options.otherwise in ("ask", "block")]
    by_agent: dict[Scope, _Allowed] = {}
    for agent in [scope for scope in scopes if isinstance(scope, AgentScope)]:
        by_agent[agent] = yield from _allowed_by(event, subject, [agent], hooks, common.text_rules)
        if by_agent[agent].rule is not None:
            strict = [each for each in strict if isinstance(each, AgentScope) and each is not agent]
    if not strict:
        allowing = [each.rule for each in by_agent.values() if each.rule]
        return Evaluation(", ".join(dict.fromkeys(allowing))) if allowing else _ALLOWED
    agents = [each for each in strict if each in by_agent] or list(by_agent)[-1:]
    nearest = by_agent[agents[0]] if len(agents) == 1 else common
    if any(scope.options.otherwise == "block" for scope in strict):
        return Evaluation(block=reasons.no_rule_allows("block", nearest.finding, subject, masker))
    asks = {OTHERWISE: reasons.asked_otherwise(nearest.finding, subject, masker)}
    return Evaluation(asks=asks, allow=nearest.text_rules)


def _allowed_by(
    event: ToolStart, subject: Call, scopes: Sequence[Scope], hooks: list[Hook], more: list[Rule]
) -> Steps[_Allowed]:
    """Whether these scopes allow the call. `hooks` said `Allow`; `more` cover some commands."""
    for hook in hooks_in(scopes) if hooks else ():
        if any(hook is allowing for allowing in hooks):
            return _Allowed(source_name(hook), [])
    rules = [rule for scope in scopes for rule in scope.options.rules_for(subject.tool.name).allow]
    texts = [rule for rule in rules if rule.predicate is None]
    for rule in texts:
        rule.check_call(subject.tool)
    texts += more
    covered = cover(subject, texts)
    if covered.is_whole:
        return _Allowed(", ".join(rule.text for rule in covered.rules), texts)
    for rule in rules:
        if rule.predicate is not None and (yield from _match(rule, event, subject)):
            return _Allowed(rule.text, texts)
    return _Allowed(None, texts, covered.finding)


def _match(rule: Rule, event: ToolStart, subject: Call) -> Steps[Finding | None]:
    """For a predicate, or a text rule other than `allow`."""
    if rule.predicate is None:
        rule.check_call(subject.tool)  # The tool or the rule may have come after `watch`.
        return rule.match(subject)
    try:
        refuse_tool(rule.predicate, rule.kind)  # It may have been made a tool since then.
        with HookContext():
            return NO_DETAIL if (yield from call(rule.predicate, event)) else None
    except Exception as error:
        note_source(error, f"the rule {rule.label}")
        raise


def _stripped(text: object) -> str:
    return str(text or "").strip()
