"""Testing grants on a call's real arguments: those in force, and one that a person would make."""

import functools
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..conditions.base import Call
from ..errors import ConfigError
from ..events import signature
from ..policy import reasons
from ..policy.coverage import Covered, cover
from ..policy.rules import Rule
from ..policy.scopes import Scope, setting
from ..prompts.granting import Asks, Covers, Remaining, rule_of
from ..prompts.grants import Caller, Coverage, Grant, id_of
from ..redaction.review import review
from ..redaction.secrets import MASK, Masker
from ..runs.run import Run
from ..tools.edits import Edit, as_text
from ..util import hashing
from ..util.text import shorten

RULE_LIMIT = 2_000
_WORD = re.compile(r"\w+")


@functools.lru_cache(maxsize=1024)
def granted_rule(coverage: Coverage) -> Rule:
    """Raises `ConfigError` if it cannot be used, or would no longer cover what was granted."""
    rule = Rule("allow", coverage.rule, Path(coverage.folder or ""))
    if _real_folders(rule) != coverage.real_folders:
        raise ConfigError(f"A folder in {coverage.text} now leads somewhere else.")
    return rule


def _real_folders(rule: Rule) -> tuple[str, ...]:
    from ..conditions.paths import Under

    return tuple(each.folder for each in rule.conditions if isinstance(each, Under))


def caller_of(run: Run, guards: Sequence[Scope], call: Call) -> Caller:
    guard_name = setting(guards, "name")
    agent_name = run.scope.given_name if run.scope else None
    name = "/".join(dict.fromkeys(filter(None, (agent_name, guard_name))))
    return Caller(
        scopes=(run.scope.id if run.scope else "", *(guard.id for guard in guards)),
        receiver="" if call.receiver is None else id_of(call.receiver),
        agent=guard_name or run.agent,
        name=name or (None if run.scope else run.agent),
        tool=call.tool.name,
        runs=runs_around(run),
        viewer=viewer_of(run),
    )


def viewer_of(run: Run) -> str:
    return run.cell_context.viewer if run.cell_context else ""


def runs_around(run: Run) -> tuple[str, ...]:
    """The ids of the agents from the outermost, the tasks from the innermost, and the cell."""
    agents = [each.id for each in reversed(run.lineage) if each.kind == "agent"]
    tasks = [each.id for each in run.lineage if each.kind == "task"]
    cell = run.cell_context.id if run.cell_context else None
    return tuple(filter(None, (*agents, *tasks, cell)))


class LocalCheck:
    """Implements `GrantCheck`. `allow` are the rules that grants complete, if `otherwise` asks."""

    is_remote = False

    def __init__(
        self, call: Call, allow: Sequence[Rule], masker: Masker, *, is_shown: bool
    ) -> None:
        self._call, self._allow, self._masker = call, allow, masker
        self._content = functools.cache(lambda: hashing.content_hash(call.arguments))
        if is_shown:  # Now, as the arguments could be changed while the prompt is open.
            self._content()

    def remaining(self, asks: Asks, grants: Sequence[Grant]) -> Remaining:
        left, used = {}, []
        for key, ask in asks.items():
            answering = [grant for grant in grants if grant.answers(key, ask)]
            if whole := next(filter(self._covers_alone, answering), None):
                used.append(whole)
                continue
            by_rule = self._rules_of(answering, self._call)
            covered = self._cover(key, self._call, list(by_rule))
            if covered.is_whole and by_rule:
                used += [by_rule[rule] for rule in covered.rules if rule in by_rule]
            elif key == reasons.OTHERWISE and by_rule:
                left[key] = reasons.asked_otherwise(covered.finding, self._call, self._masker)
            elif covered.finding and (covered.rules or _is_about_a_flag(covered)):
                about = (covered.finding, self._call, self._masker)
                left[key] = reasons.asked_despite_grants(ask, *about)
            else:
                left[key] = ask
        return Remaining(left, rule_of(used))

    def _covers_alone(self, grant: Grant) -> bool:
        kind, digest = grant.coverage.kind, grant.coverage.digest
        return kind == "tool" or (digest is not None and hashing.matches(digest, self._content()))

    @staticmethod
    def _rules_of(grants: Sequence[Grant], call: Call) -> dict[Rule, Grant]:
        found = {}
        for grant in grants:
            coverage = grant.coverage
            if coverage.rule is not None and not _has_new_location(call, coverage.known_arguments):
                with suppress(ConfigError):
                    if (rule := granted_rule(coverage)).covers(call.tool.name):
                        found[rule] = grant
        return found

    def _cover(self, key: str, call: Call, granted: Sequence[Rule]) -> Covered:
        # An allow rule never overrides an ask rule, so it completes a grant only under `otherwise`.
        return cover(call, self._allow if key == reasons.OTHERWISE else (), granted)

    def _cover_each(
        self, asks: Asks, grants: Sequence[Grant], call: Call, new: Sequence[Rule] = ()
    ) -> list[Covered]:
        answering = {key: [g for g in grants if g.answers(key, ask)] for key, ask in asks.items()}
        rules = {key: [*new, *self._rules_of(each, call)] for key, each in answering.items()}
        return [self._cover(key, call, each) for key, each in rules.items()]

    def _after(self, edit: Edit | None) -> Call:
        call = self._call
        return call if edit is None else Call(call.tool, edit.received, call.receiver)

    def suggestions(self, asks: Asks, grants: Sequence[Grant], edit: Edit | None) -> list[str]:
        from ..policy.suggestions import suggest_rules

        call = self._after(edit)
        lines = self._cover_each(asks, grants, call)
        is_partly_covered = all(line.commands for line in lines)
        left = [command for line in lines for command in line.commands] if is_partly_covered else []
        found = []
        for text in suggest_rules(call, left):
            with suppress(ValueError):
                if self._rule_coverage(text, asks, grants, call).text == text:  # Else has a secret.
                    found.append(text)
        return found

    def coverage(
        self, asks: Asks, grants: Sequence[Grant], edit: Edit | None, covers: Covers
    ) -> Coverage:
        if isinstance(covers, str):
            return self._rule_coverage(covers.strip(), asks, grants, self._after(edit))
        return self._exact_coverage(edit)

    def _exact_coverage(self, edit: Edit | None) -> Coverage:
        call, content = self._after(edit), self._content() if edit is None else edit.content
        if content is None:
            raise ValueError("An argument has no content to compare, so no later call is the same.")
        shown = review(call.arguments, self._masker).arguments
        digest = hashing.salted_hash(content, None, has_secret=MASK in json.dumps(shown))
        text = shorten(self._masker.mask(signature(call.tool.name, shown)), 200)
        return Coverage("exact", text, f"{call.tool.name} with these very arguments.", digest)

    def _rule_coverage(
        self, text: str, asks: Asks, grants: Sequence[Grant], call: Call
    ) -> Coverage:
        mask, folder = self._masker.mask, os.getcwd()
        if len(text) > RULE_LIMIT:
            raise ValueError(f"A granted rule has at most {RULE_LIMIT:,} characters.")
        if "(" not in text and len(text.split()) > 1:
            raise ValueError(mask(_how_to_write(text, call)))
        try:
            rule = Rule("allow", text, Path(folder))
            rule.check_argument([call.tool])
        except ConfigError as error:
            raise ValueError(mask(str(error))) from None
        if not rule.covers(call.tool.name):
            raise ValueError(mask(f"That rule does not cover this call, of {call.tool.name}."))
        own = cover(call, (), [rule])
        for covered in self._cover_each(asks, grants, call, [rule]) if own.rules else [own]:
            if not covered.is_whole:
                why = reasons.clause(covered.finding, call, self._masker)
                raise ValueError(f"That rule does not cover this call{why and ': '}{why}.")
        known = (*call.arguments, *(call.tool.parameters or ()))
        shown, words = self._masked([text, _in_words(rule, call)], rule, call)
        details = (text, folder, tuple(sorted(set(known))), _real_folders(rule))
        return Coverage("rule", shown, words, None, *details)

    def _masked(self, texts: list[str], rule: Rule, call: Call) -> list[str]:
        """Also without each word that the card hides, as a short secret is known only by name."""
        shown, hidden = review(call.arguments, self._masker), set()
        for name in filter(call.arguments.__contains__, rule.arguments):
            if MASK in (text := as_text(shown.arguments[name])) and shown.unmasked:
                hidden |= {*_WORD.findall(as_text(shown.unmasked(name)))} - {*_WORD.findall(text)}
        masked = map(self._masker.mask, texts)
        return [_WORD.sub(lambda w: MASK if w[0] in hidden else w[0], each) for each in masked]


def _is_about_a_flag(covered: Covered) -> bool:
    """Whether a granted wildcard matches the command, but for a flag that it leaves out."""
    return bool(covered.commands and covered.finding and not covered.finding.is_uncovered)


def _has_new_location(call: Call, known: Sequence[str]) -> bool:
    """Whether the call has a path, `cwd` or `env` argument that the person never saw or knew of."""
    new = [name for name, value in call.arguments.items() if name not in known and value]
    if not new or call.tool.parameters is not None:
        return False
    from ..policy.suggestions import is_location_argument

    return any(map(is_location_argument, new))


def _how_to_write(text: str, call: Call) -> str:
    """For a command's words, or a condition, typed with nothing around it."""
    argument = next(iter(call.arguments), "command")
    condition = text if text.split()[0] in call.arguments else f"{argument} runs {text}"
    return f"A rule names the tool and an argument, as in {call.tool.name}({condition})."


def _in_words(rule: Rule, call: Call) -> str:
    tool = call.tool.name if rule.names_one_tool else f"any tool named {rule.tool}"
    tool = "any tool" if rule.tool == "*" else tool
    if not rule.conditions:
        return f"Every call of {tool}, whatever its arguments."
    named = {condition.argument for condition in rule.conditions}
    free = [name for name in call.tool.parameters or call.arguments if name not in named]
    runs = rule.runs
    anything = f"Its other arguments ({', '.join(free)}) may be anything."
    notes = [runs.grant_note() if runs else "", anything * bool(free)]
    return " ".join([f"Calls of {tool} when {rule.in_words()}.", *filter(None, notes)])
