"""Testing text rules on recorded arguments. `None` means that the answer lies in a gap."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from ....core.conditions.base import Call, Condition, Finding
from ....core.conditions.exact import Exact
from ....core.conditions.globs import Glob
from ....core.conditions.sql import ReadOnly
from ....core.conditions.urls import On
from ....core.policy.coverage import cover
from ....core.policy.rules import Rule
from ....core.tools.base import Tool
from . import gaps

if TYPE_CHECKING:
    from ....core.conditions.shell import Command, Runs

# A pattern that matches with each of these in a gap takes the gap with a `*`.
_FILLERS = ("x" * 64, "0" * 64, "")
_PAST_THE_HOST = re.compile(r"(?i)https?://[^/?#]*[/?#]")
_WRITES = re.compile(r"(?i)\s*(?:insert|update|delete|merge|create|alter|drop|truncate|grant)\s")


class RecordedCall:
    def __init__(self, tool_name: str, arguments: dict[str, Any]) -> None:
        self._tool, self._recorded = Tool(tool_name), arguments
        self._with_gaps = {name for name, value in arguments.items() if gaps.has_gap(value)}
        self._lacks_keys = gaps.lacks_keys(arguments)
        self.has_gaps = bool(self._with_gaps or self._lacks_keys)
        self._call = self._filled(_FILLERS[0])

    def _filled(self, filler: str) -> Call:
        changed = {name: gaps.filled(self._recorded[name], filler) for name in self._with_gaps}
        return Call(self._tool, {**self._recorded, **changed})

    @cached_property
    def _samples(self) -> list[Call]:
        return [self._call, *map(self._filled, _FILLERS[1:])]

    def _has_gap(self, name: str) -> bool:
        return name in self._with_gaps or (self._lacks_keys and name not in self._recorded)

    def _is_decided(self, condition: Condition, rule: Rule) -> bool:
        """Whether the known part of its argument settles a condition, whatever the gaps held."""
        if not self._has_gap(condition.argument):
            return True
        start = gaps.known_start(self._recorded.get(condition.argument))
        if isinstance(condition, Exact):
            return not condition.text.startswith(start)
        if isinstance(condition, On | ReadOnly):
            return bool((_PAST_THE_HOST if isinstance(condition, On) else _WRITES).match(start))
        if rule.kind != "allow" and (isinstance(condition, Glob) or condition is rule.runs):
            return all(_surely_matches(condition, sample) for sample in self._samples)
        return False

    def _decided(self, rule: Rule) -> list[Condition]:
        return [each for each in rule.conditions if self._is_decided(each, rule)]

    def _is_all_decided(self, rule: Rule) -> bool:
        return not self.has_gaps or all(self._is_decided(each, rule) for each in rule.conditions)

    def matches(self, rule: Rule) -> bool | None:
        """For `block` and `ask`."""
        if self._is_all_decided(rule):
            return rule.match(self._call) is not None
        for condition in self._decided(rule):
            is_testable = rule.names_one_tool or condition.argument in self._recorded
            if not is_testable or condition.match(self._call) is None:
                return False
        return None

    def allowed_by(self, rules: Sequence[Rule]) -> tuple[bool | None, list[Rule]]:
        """Whether these `allow` rules cover the call, and those that do or may."""
        covered = cover(self._call, list(filter(self._is_all_decided, rules)))
        if covered.is_whole or not self.has_gaps:
            return covered.is_whole, covered.rules
        possible = [rule for rule in rules if not self._objects(rule)]
        patterns = [rule.runs for rule in possible if rule.runs]
        lines = {name for name in {each.argument for each in patterns} if self._may(name, patterns)}
        left = [r for r in possible if r.runs is None or r.runs.argument in lines]
        return None if left else False, left

    def _objects(self, rule: Rule) -> bool:
        decided = (each for each in self._decided(rule) if each is not rule.runs)
        return any(each.objection(self._call) for each in decided)

    def _may(self, argument: str, patterns: "Sequence[Runs]") -> bool:
        """Whether the patterns may cover every command of a shell line."""
        from ....core.conditions.shell import sure_commands

        own = [each for each in patterns if each.argument == argument]
        commands = self._call.computed(argument, sure_commands)
        if isinstance(commands, Finding):
            return self._has_gap(argument)
        for command in commands:
            if _FILLERS[0] in command.text and self._has_gap(argument):
                return any(_starts_alike(command, each) for each in own)
            if not any(each.covers(command) for each in own):
                return False
        return True


def _surely_matches(condition: Condition, call: Call) -> bool:
    """A match for doubt may come from the filler, as when a cut leaves a quote open."""
    from ....core.conditions.shell.argument import possible_commands

    if (finding := condition.match(call)) is None or isinstance(condition, Glob):
        return finding is not None
    return finding != call.computed(condition.argument, possible_commands).doubt


def _starts_alike(command: "Command", runs: "Runs") -> bool:
    """Whether the words agree, as far as the command's first gap or the pattern's first `*`."""
    from ....core.conditions.shell.pattern import alternatives
    from ....core.conditions.shell.words import UNKNOWN

    known = list(takewhile(lambda word: _FILLERS[0] not in word, command.marked))
    fixed = (takewhile(lambda word: UNKNOWN not in word, each) for each in alternatives(runs.words))
    return any(all(a == b for a, b in zip(known, each, strict=False)) for each in fixed)
