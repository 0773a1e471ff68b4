"""The rules given to `block`, `ask`, `allow` and `review`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..conditions import syntax
from ..conditions.base import NO_DETAIL, Call, Condition, Finding
from ..conditions.build import build
from ..conditions.globs import Glob
from ..conditions.patterns import matcher, normalized
from ..errors import ConfigError, suggest
from ..events import ToolStart, new_id
from ..tools.base import Tool, refuse_tool
from ..util.text import shorten
from .hooks import check_signature
from .source import source_name

if TYPE_CHECKING:
    from ..conditions.shell import Runs

Kind = Literal["block", "ask", "allow"]
RuleKind = Kind | Literal["review"]
RULE_KINDS = ("block", "ask", "allow", "review")


class Rule:
    """A glob on the tool's name with any conditions on its arguments, or a predicate.

    `folder` is where a relative folder in the text starts. It defaults to the working folder.
    """

    def __init__(self, kind: RuleKind, source: object, folder: Path | None = None) -> None:
        self.kind, self.folder = kind, folder or _working_folder()
        self.predicate: Callable[[ToolStart], Any] | None = None
        self.tool = "*"
        self._body: str | None = None  # What is in the brackets.
        self.conditions: tuple[Condition, ...] = ()
        self.arguments: tuple[str, ...] = ()  # Those that the tool must have.
        # In `sql=*a=1 and b=2*`, all after the first `=` may be one glob. Either reading matches.
        self._whole_glob: Glob | None = None
        self._fault: str | None = None  # Why such a text has no other reading.
        if isinstance(source, str):
            self.text = source.strip()
            self.label = f'{kind}="{self.text}"'
            self._parse()
        elif callable(source):
            self.text = source_name(source)
            self.label = f"{kind}={self.text}"
            self.predicate = source
            refuse_tool(source, kind)
            check_signature(source, self.label)
        else:
            raise ConfigError(
                f"{kind} takes globs such as 'delete_*' and functions of the ToolStart event, "
                f"not {type(source).__name__}."
            )
        self._tool = matcher([normalized(self.tool)])
        self.names_one_tool = not set("*?[") & set(self.tool)
        self.matches_all = self.tool == "*" and not self.conditions and self.predicate is None
        # Text rules go by their text, so that "Always allow" survives running `watch` again.
        self.identity = self.label if self.predicate is None else new_id("rule")

    def _parse(self) -> None:
        try:
            self.tool, self._body = syntax.split_rule(self.text)
            if self._body is not None:
                self._read_conditions(self._body)
        except ValueError as error:
            hint = self._claude_code_hint()
            problem = f"is not a rule here, but in Claude Code's syntax. {hint}" if hint else error
            raise ConfigError(f"{shorten(self.label, 300)} {problem}") from None

    def _read_conditions(self, body: str) -> None:
        whole = None if self.kind == "allow" else syntax.as_one_glob(body)
        try:
            self.conditions = self._build(body)
        except ValueError as error:
            if whole is None:
                raise
            self.conditions, self._fault = (Glob(whole.argument, whole.operand),), str(error)
        else:
            if whole is not None and [whole] != syntax.clauses(body):
                self._whole_glob = Glob(whole.argument, whole.operand)
        needed = self.conditions if whole is None else [whole]
        self.arguments = tuple(dict.fromkeys(each.argument for each in needed))

    def _build(self, body: str) -> tuple[Condition, ...]:
        return tuple(build(each, self.kind, self.folder) for each in syntax.clauses(body))

    def _loads(self, body: str) -> bool:
        try:
            return bool(self._build(body))
        except ValueError:
            return False

    def _claude_code_hint(self) -> str | None:
        from ..conditions.hints import claude_code_hint

        return claude_code_hint(self.tool, self._body or "", self.kind, self._loads)

    @cached_property
    def runs(self) -> "Runs | None":
        """Its first `runs` condition, which other allow rules can complete."""
        if not self.conditions:
            return None
        from ..conditions.shell import Runs

        return next((each for each in self.conditions if isinstance(each, Runs)), None)

    def covers(self, tool_name: str) -> bool:
        return self._tool(normalized(tool_name)) is not None

    def match(self, call: Call) -> Finding | None:
        """Why a text other than `allow` applies to a call of a tool that it covers, if it does."""
        found = NO_DETAIL
        for condition in self.conditions:
            is_testable = condition.argument in call.arguments or self._expects(condition, call)
            if not is_testable or (finding := condition.match(call)) is None:
                return self._whole_glob.match(call) if self._whole_glob else None
            if found is NO_DETAIL:
                found = finding
        return found

    def _expects(self, condition: Condition, call: Call) -> bool:
        """Whether an absent argument counts as `None`: `*(amount > 5)` is not about every tool."""
        return self.names_one_tool or condition.argument in (call.tool.parameters or ())

    def objection(self, call: Call, *, skip: Condition | None = None) -> Finding | None:
        """Why an `allow` text does not apply to a call of a tool that it covers, if it does not."""
        for condition in self.conditions:
            if condition is not skip and (finding := condition.objection(call)) is not None:
                return finding
        return None

    def in_words(self) -> str:
        return ", and ".join(condition.in_words() for condition in self.conditions)

    def check_call(self, tool: Tool) -> None:
        """`check_argument` at a call, since the tool or the rule may have come after `watch`."""
        if self.names_one_tool and tool.parameters is not None:
            for argument in self.arguments:
                if argument not in tool.parameters:
                    self.check_argument([tool])

    def check_argument(self, tools: Sequence[Tool]) -> None:
        """Refuse an argument that none of the rule's tools has, as the rule could never match."""
        covered = [tool for tool in tools if self.covers(tool.name)] if self.arguments else []
        if covered and (missing := _first_missing(self.arguments, covered)):
            hint = self._claude_code_hint()  # `Bash(CI=1 make *)` looks like a glob on `CI`.
            more = f" Is it in Claude Code's syntax? {hint}" if hint else ""
            raise ConfigError(self._no_argument(missing, covered) + more)

    def _no_argument(self, name: str, tools: Sequence[Tool]) -> str:
        hint = suggest(name, _parameters(tools))
        return f"{self.label}: {tools[0].name} has no argument {name!r}.{hint}"

    def reading_warnings(self, tools: Sequence[Tool]) -> Iterator[str]:
        """Likely mistakes in a text that loads because all of it can be read as one glob."""
        is_ambiguous = self._whole_glob or self._fault
        if not is_ambiguous or not (covered := [t for t in tools if self.covers(t.name)]):
            return
        if self._fault and syntax.may_be_conditions(self._body or "", _parameters(covered)):
            yield f"{self.label} is read as one glob, since as conditions it {self._fault}"
        elif missing := _first_missing((each.argument for each in self.conditions[1:]), covered):
            yield f"{self._no_argument(missing, covered)} If 'and' is part of the glob, quote it."


def _working_folder() -> Path | None:
    try:
        return Path.cwd()
    except OSError:  # It has been deleted.
        return None


def _first_missing(arguments: Iterable[str], tools: Sequence[Tool]) -> str | None:
    return next((name for name in arguments if not any(tool.takes(name) for tool in tools)), None)


def _parameters(tools: Sequence[Tool]) -> set[str]:
    return {name for tool in tools for name in tool.parameters or ()}


def rule_warnings(
    own: Sequence[Rule],
    others: Sequence[Rule],
    tools: Sequence[Tool],
    may_have: Callable[[str], bool] = lambda glob: False,
) -> Iterator[str]:
    """Warnings for `own` rules that cannot affect `tools`, and for likely typos in `others`.

    `may_have` says whether a glob could match a tool that is known only once a server is asked.
    """
    names = [tool.name for tool in tools]
    by_name = (rule for rule in (*own, *others) if rule.predicate is None and not rule.conditions)
    stricter = [rule for rule in by_name if rule.kind in ("block", "ask")]
    yield from filter(None, (_near_miss(rule, tools) for rule in others))
    for rule in dict.fromkeys((*own, *others)):
        yield from rule.reading_warnings(tools)
    for rule in own:
        covered = [name for name in names if rule.covers(name)]
        if not covered and rule.predicate is None:
            near = get_close_matches(rule.tool, names, n=1, cutoff=0.75)
            if near or not may_have(rule.tool):
                yield f"{rule.label} matches no tool.{suggest(rule.tool, names)}"
        elif rule.kind == "allow":
            winners = [next((r for r in stricter if r.covers(name)), None) for name in covered]
            if winners and all(winners) and winners[0]:
                yield (
                    f"{rule.label} can never apply, because {winners[0].label} is stricter. "
                    'To ask about all other tools, use otherwise="ask".'
                )


def _near_miss(rule: Rule, tools: Sequence[Tool]) -> str | None:
    """A process-wide rule may be meant for another agent, so only a likely typo is reported."""
    covered = [tool for tool in tools if rule.covers(tool.name)]
    if rule.predicate is not None or (covered and not rule.conditions):
        return None
    if not covered:
        word = rule.tool.removesuffix("*")
        words = [tool.name if rule.names_one_tool else tool.name[: len(word) + 1] for tool in tools]
    elif (missing := _first_missing(rule.arguments, covered)) is None:
        return None
    else:
        word, words = missing, list(_parameters(covered))
    if near := get_close_matches(word, words, n=1, cutoff=0.85):
        return f"{rule.label}, from configure, matches nothing here. Did you mean {near[0]!r}?"
    return None
