"""The rules given to `block`, `ask` and `allow`."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from enum import Enum
from typing import Any, Literal

from ..errors import ConfigError, name_of, suggest
from ..events import ToolStart, new_id
from ..tools.base import Tool, refuse_tool
from ..util.values import WELL_KNOWN, parts_of
from .hooks import check_signature

Kind = Literal["block", "ask", "allow"]

_SYNTAX = re.compile(
    r"(?P<tool>[^\s(),=#]+)\s*(?:\(\s*(?P<argument>[^\s=()]+)\s*=(?P<value>.*)\))?", re.DOTALL
)


class Rule:
    """A glob on the tool's name, a glob on one of its arguments, or a predicate."""

    def __init__(self, kind: Kind, source: object) -> None:
        self.kind = kind
        self.predicate: Callable[[ToolStart], Any] | None = None
        self.tool = "*"
        self.argument: str | None = None
        if isinstance(source, str):
            self.label = f'{kind}="{source.strip()}"'
            self._parse(source.strip())
        elif callable(source):
            self.label = f"{kind}={name_of(source)}"
            self.predicate = source
            refuse_tool(source, kind)
            check_signature(source, self.label)
        else:
            raise ConfigError(
                f"{kind} takes globs such as 'delete_*' and functions of the ToolStart event, "
                f"not {type(source).__name__}."
            )
        self._tool = _glob(self.tool)
        self.matches_all = self.tool == "*" and self.argument is None and self.predicate is None
        # Text rules go by their text, so that "Always allow" survives running `watch` again.
        self.identity = self.label if self.predicate is None else new_id("rule")

    def _parse(self, text: str) -> None:
        parsed = _SYNTAX.fullmatch(text)
        if parsed is None:
            raise ConfigError(
                f"{self.label} is not a rule. Write 'delete_*' or 'write_file(path=*.env)', "
                "and give several as a list."
            )
        self.tool, self.argument = parsed["tool"], parsed["argument"]
        if self.argument is None:
            return
        if self.kind == "allow":
            raise ConfigError(
                f"{self.label} cannot be safe, as 'SELECT *' also matches 'SELECT 1; DROP TABLE t'."
                " Allow the tool by name, or give a function that checks the argument."
            )
        value = parsed["value"].strip()
        if value.startswith("=") or self.argument[-1] in "<>!~":
            raise ConfigError(
                f"{self.label} compares, but a rule only matches text. Write one '=' and a glob, "
                "or give a function that checks the argument."
            )
        if re.search(r",\s*\w+\s*=", value):
            raise ConfigError(
                f"{self.label} names more than one argument. Give a function for that, or write "
                "[,] if the comma is part of the value."
            )
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        self._value = _glob(value[1:-1] if quoted else value)

    def covers(self, tool_name: str) -> bool:
        return self._tool(_normalized(tool_name)) is not None

    def matches(self, event: ToolStart) -> bool:
        """Whether a glob rule applies to a call of a tool that it covers."""
        if self.argument is None:
            return True
        if self.argument not in event.arguments:
            return False
        if type(value := event.arguments[self.argument]) is str:
            return self._value(_normalized(value)) is not None
        return any(text is None or self._value(_normalized(text)) for text in _texts(value))

    def check_argument(self, tools: Sequence[Tool]) -> None:
        """Refuse an argument that none of the rule's tools has, as the rule could never match."""
        covered = [tool for tool in tools if self.covers(tool.name)] if self.argument else []
        if self.argument and covered and not any(tool.takes(self.argument) for tool in covered):
            known = {name for tool in covered for name in tool.parameters or ()}
            raise ConfigError(
                f"{self.label}: {covered[0].name} has no argument {self.argument!r}."
                + suggest(self.argument, known)
            )

    @property
    def names_one_tool(self) -> bool:
        return not set("*?[") & set(self.tool)


def rule_warnings(
    own: Sequence[Rule], others: Sequence[Rule], tools: Sequence[Tool]
) -> Iterator[str]:
    """Warnings for `own` rules that cannot affect `tools`, and for likely typos in `others`."""
    names = [tool.name for tool in tools]
    by_name = (rule for rule in (*own, *others) if rule.predicate is None and rule.argument is None)
    stricter = [rule for rule in by_name if rule.kind != "allow"]
    yield from filter(None, (_near_miss(rule, tools) for rule in others))
    for rule in own:
        covered = [name for name in names if rule.covers(name)]
        if not covered and rule.predicate is None:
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
    if rule.predicate is not None or (covered and rule.argument is None):
        return None
    if not covered:
        word = rule.tool.removesuffix("*")
        words = [tool.name if rule.names_one_tool else tool.name[: len(word) + 1] for tool in tools]
    elif any(tool.takes(rule.argument or "") for tool in covered):
        return None
    else:
        word, words = rule.argument or "", [name for t in covered for name in t.parameters or ()]
    if near := get_close_matches(word, words, n=1, cutoff=0.85):
        return f"{rule.label}, from configure, matches nothing here. Did you mean {near[0]!r}?"
    return None


def _normalized(text: str) -> str:
    return " ".join(text.split()).casefold()


def _glob(pattern: str) -> Callable[[str], re.Match[str] | None]:
    return re.compile(fnmatch.translate(_normalized(pattern))).match


def _texts(value: Any) -> Iterator[str | None]:
    """Each text in a value for a glob to match: a list of paths matches if any path does.

    `None` stands for a value that cannot be read. That could be anything, so it always matches.
    """
    todo, seen = [value], {}
    while todo:
        item = todo.pop()
        if isinstance(item, Enum):
            todo += [item.name, item.value]
        elif isinstance(item, bytes | bytearray):
            yield item.decode(errors="replace")
        elif isinstance(item, os.PathLike):
            yield os.fsdecode(item)
        elif isinstance(item, (str, int, float, type(None), *WELL_KNOWN)):
            yield str(item)
            if isinstance(item, float) and item.is_integer():
                yield str(int(item))
        elif hasattr(type(item), "get_secret_value"):
            todo.append(item.get_secret_value())
        elif (parts := parts_of(item)) is None:
            yield None
        elif id(item) not in seen:
            seen[id(item)] = item
            todo += parts.values() if isinstance(parts, Mapping) else parts
            if isinstance(item, list | tuple) and all(isinstance(part, str) for part in item):
                yield " ".join(item)  # A command given as words: ["rm", "-rf", "/"].
