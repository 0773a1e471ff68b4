"""Recorded calls under other rules.

The order of verdicts is that of core/policy/evaluate.py for one scope. Here a rule may also match
or not, for all that the journal can tell. The verdict is known if it is the same either way.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from ....core.errors import suggest
from ....core.events import ToolStart
from ....core.policy.options import Options
from ....core.policy.reasons import OTHERWISE
from ....core.policy.rule_options import rule_options
from ....core.policy.rules import Rule
from ....core.redaction.secrets import MASK, Masker
from ....core.util.context import HookContext
from ....core.util.steps import call, run_sync
from ....diagnostics import warn
from ...records import Record, time_of
from .gaps import MORE_KEYS, TrackedDict
from .past_calls import PastCall, past_calls
from .recorded_call import RecordedCall

UNKNOWN = "unknown"


class _PredicateFailed(Exception):
    """Its message is the predicate's name."""


def evaluate_calls(records: Iterable[Record], rules: Mapping[str, Any]) -> Iterator[Record]:
    options, masker = rule_options(rules), Masker()
    states: dict[object, dict[str, Any]] = defaultdict(dict)
    calls = list(past_calls(records))
    _warn_of_absent_arguments(options, calls)
    for past in calls:
        task_id = past.end.get("task_id")
        now, rule = _Trial(past, states[task_id] if task_id else {}).verdict(options)
        about = {"tool_name": past.end["tool_name"], "arguments": past.arguments}
        yield {**about, "was": past.was, "now": now, "rule": masker.mask(rule)}


def _warn_of_absent_arguments(options: Options, calls: list[PastCall]) -> None:
    recorded: dict[str, set[str]] = defaultdict(set)
    for past in calls:
        recorded[past.end["tool_name"]].update(past.arguments)
    for rule in options.rules:
        known = {name for tool, names in recorded.items() if rule.covers(tool) for name in names}
        for name in rule.arguments if known and rule.names_one_tool else ():
            if name not in known:
                warn(f"{rule.label}: no recorded call has {name!r}.{suggest(name, known)}")


class _Trial:
    """One recorded call. `state` is the `ToolStart.state` of its run."""

    def __init__(self, past: PastCall, state: dict[str, Any]) -> None:
        self._end, self._state, self._name = past.end, state, past.end["tool_name"]
        self._arguments = past.arguments if past.is_original else {MORE_KEYS: ""}
        self._call = RecordedCall(self._name, self._arguments)

    def verdict(self, options: Options) -> tuple[str, str]:
        """The verdict and its rule; or `UNKNOWN`, and a rule that could not be tested."""
        texts = (rule for rule in options.rules if rule.tool != "*")
        if MASK in self._name and (named := next(texts, None)):
            return UNKNOWN, named.text
        doubts: list[tuple[str, str]] = []
        try:
            verdict, rule = self._first_sure(options, doubts)
        except _PredicateFailed as error:
            return UNKNOWN, str(error)
        other = next((text for kind, text in doubts if kind != verdict), None)
        return (verdict, rule) if other is None else (UNKNOWN, other)

    def _first_sure(self, options: Options, doubts: list[tuple[str, str]]) -> tuple[str, str]:
        """Adds the verdicts and rules that may have come before it to `doubts`."""
        rules = options.rules_for(self._name)
        for kind, same in (("block", rules.block), ("ask", rules.ask)):
            results = [*self._results(same, until_match=kind == "block")]
            if sure := [text for text, matches in results if matches]:
                return kind, ", ".join(dict.fromkeys(sure))
            doubts += [(kind, text) for text, matches in results if matches is None]
        for text, matches in self._allow_results(rules.allow):
            if matches:
                return "allow", text
            if matches is None:
                doubts.append(("allow", text))
        return options.otherwise or "allow", OTHERWISE

    def _results(
        self, rules: Sequence[Rule], *, until_match: bool
    ) -> Iterator[tuple[str, bool | None]]:
        for rule in rules:
            matches = self._call.matches(rule) if rule.predicate is None else self._test(rule)
            yield rule.text, matches
            if matches and until_match:
                return

    def _allow_results(self, rules: Sequence[Rule]) -> Iterator[tuple[str, bool | None]]:
        matches, used = self._call.allowed_by([rule for rule in rules if rule.predicate is None])
        yield ", ".join(rule.text for rule in used), matches
        yield from self._results([r for r in rules if r.predicate is not None], until_match=True)

    def _test(self, rule: Rule) -> bool | None:
        assert rule.predicate is not None
        gaps_read: list[bool] = []
        arguments = deepcopy(self._arguments)  # A predicate must not change the history.
        if self._call.has_gaps:
            arguments = TrackedDict(arguments, lambda: gaps_read.append(True))
        try:
            with HookContext():
                matches = bool(run_sync(call(rule.predicate, self._event(arguments))))
        except Exception as error:
            if not gaps_read:
                raise _PredicateFailed(rule.text) from error
            return None
        return None if gaps_read else matches

    def _event(self, arguments: dict[str, Any]) -> ToolStart:
        keys = ("agent", "session_id", "task_id", "tool_name", "tool_call_id")
        same = {key: self._end[key] for key in keys if key in self._end}
        return ToolStart(
            **same, timestamp=time_of(self._end), state=self._state, arguments=arguments
        )
