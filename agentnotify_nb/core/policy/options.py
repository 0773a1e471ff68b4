"""The options of `watch`, `guard` and `configure`, and how each is validated."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, cast

from msgspec import Struct
from msgspec.structs import replace

from ..errors import ConfigError, suggest
from ..events import AgentEvent, ToolStart, type_names
from ..notifications import EventFilter, NotificationBackend
from ..parsing import Duration, as_list, seconds
from ..previews.option import PreviewFunction, Previews, parse_preview
from ..prompts.prompt import Interrupt
from .budgets import Budget, budget_of
from .hooks import Hook, HookChain, flatten, method_of
from .rules import Kind, Rule, RuleKind

_Rule: TypeAlias = str | Callable[[ToolStart], object]
_EventKind: TypeAlias = str | type[AgentEvent]


class OptionArguments(TypedDict, total=False):
    """The options as a caller writes them."""

    block: _Rule | Iterable[_Rule] | bool | None
    ask: _Rule | Iterable[_Rule] | bool | None
    allow: _Rule | Iterable[_Rule] | bool | None
    otherwise: Kind | None
    review: _Rule | Iterable[_Rule] | bool | None
    hooks: Hook | Iterable[Hook] | None
    ask_timeout: Duration | None
    unattended: Literal["deny", "wait"] | None
    responder: Callable[[Interrupt], object] | None
    preview: PreviewFunction | Mapping[str, PreviewFunction] | None
    budget: Budget | Mapping[str, Any] | None
    loop_alarm: int | Literal[False] | None
    stall_alarm: Duration | Literal[False] | None
    notifications: bool | NotificationBackend | Iterable[NotificationBackend | bool] | None
    notification_events: _EventKind | Iterable[_EventKind] | None
    notification_formatter: Callable[[AgentEvent], str] | None
    name: str | None


class Rules(NamedTuple):
    block: list[Rule]
    ask: list[Rule]
    allow: list[Rule]
    # The `block` and `ask` rules, if texts and `otherwise` are all that has a say in a call.
    only_texts: list[Rule] | None


class Options(Struct, frozen=True, eq=False, dict=True):
    """The validated options of one scope. `None` means that the scope does not set the option."""

    block: tuple[Rule, ...] | None = None
    ask: tuple[Rule, ...] | None = None
    allow: tuple[Rule, ...] | None = None
    otherwise: Kind | None = None
    review: tuple[Rule, ...] | None = None
    hooks: HookChain | None = None
    ask_timeout: float | None = None
    unattended: Literal["deny", "wait"] | None = None
    responder: Callable[[Interrupt], object] | None = None
    preview: Previews | None = None
    budget: Budget | None = None
    loop_alarm: int | None = None  # For both alarms, zero is off.
    stall_alarm: float | None = None
    notifications: tuple[NotificationBackend | Literal[True], ...] | Literal[False] | None = None
    notification_events: EventFilter | None = None
    notification_formatter: Callable[[AgentEvent], str] | None = None
    name: str | None = None

    def updated(self, given: Mapping[str, Any]) -> "Options":
        """These options with the named ones replaced. Raises `ConfigError`."""
        parsed: dict[str, Any] = {}
        for key, value in given.items():
            if key not in _PARSERS:
                raise ConfigError(f"There is no option {key!r}.{suggest(key, _PARSERS)}")
            parsed[key] = None if value is None else _PARSERS[key](key, value)
        return replace(self, **parsed)

    def rules_for(self, tool_name: str) -> "Rules":
        """The rules that could apply to a tool. Cached, since options never change."""
        known: dict[str, Rules] = self.__dict__.setdefault("_rules_by_tool", {})
        if (found := known.get(tool_name)) is None:
            if len(known) > 1000:  # A model can invent any number of tool names.
                known.clear()
            found = known[tool_name] = self._covering(tool_name)
        return found

    def _covering(self, tool_name: str) -> Rules:
        kinds = (self.block, self.ask, self.allow)
        block, ask, allow = ([r for r in rules or () if r.covers(tool_name)] for rules in kinds)
        others = (self.review or None, self.hooks, self.responder, self.budget)
        predicates = (rule.predicate for rule in (*block, *ask, *allow))
        is_text = all(each is None for each in (*others, *predicates))
        return Rules(block, ask, allow, block + ask if is_text else None)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return (*(self.block or ()), *(self.ask or ()), *(self.allow or ()), *(self.review or ()))

    @property
    def gates(self) -> bool:
        """Whether anything here could refuse a call, or withhold its result."""
        hooks = flatten([self.hooks]) if self.hooks else []
        deciding = any(method_of(hook, "pre_tool_call") for hook in hooks)
        has_rules = self.block or self.ask or self.review
        return bool(has_rules or deciding or self.otherwise in ("ask", "block"))


def parse_rules(key: Any, value: object, folder: Path | None = None) -> tuple[Rule, ...]:
    """A rule that is already made, as a config's are, keeps its own folder."""
    if isinstance(value, bool):
        value = "*" if value else ()
    return tuple(_rule(key, source, folder) for source in as_list(value))


def _rule(kind: RuleKind, source: object, folder: Path | None) -> Rule:
    is_made = isinstance(source, Rule) and source.kind == kind
    return cast(Rule, source) if is_made else Rule(kind, source, folder)


def _one_of(*words: str) -> Callable[[str, object], str]:
    def parse(key: str, value: object) -> str:
        if not isinstance(value, str) or value not in words:
            raise ConfigError(f"{key} is one of {', '.join(map(repr, words))}, not {value!r}.")
        return value

    return parse


def _function(key: str, value: object) -> object:
    if not callable(value):
        raise ConfigError(f"{key} takes a function, not {type(value).__name__}.")
    return value


def _repeats(key: str, value: object) -> int:
    digits = str(value).strip()
    if value is not False and not (digits.isdecimal() and len(digits) < 20 and int(digits) > 1):
        raise ConfigError(f"{key} takes a whole number above 1, or False for no alarm.")
    return 0 if value is False else int(digits)


def _name(key: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ConfigError(f"{key} takes text that is not empty.")
    return value


def _backends(key: str, value: object) -> object:
    if value is False:
        return False
    return tuple(item if item is True else backend(key, item) for item in as_list(value))


def backend(key: str, value: object) -> NotificationBackend:
    if isinstance(value, NotificationBackend):
        return value
    if isinstance(value, type):
        raise ConfigError(f"{key} takes an instance: write {value.__name__}(), with brackets.")
    raise ConfigError(f"{key} takes a NotificationBackend, not {type(value).__name__}.")


def event_filter(key: str, value: object) -> EventFilter:
    """`"all"`, or event classes and type names."""
    classes, names = [], set()
    for item in as_list(value):
        if item == "all":
            classes.append(AgentEvent)
        elif isinstance(item, type) and issubclass(item, AgentEvent):
            classes.append(item)
        elif isinstance(item, str) and item in type_names():
            names.add(item)
        else:
            raise ConfigError(
                f"{key}: {item!r} is neither an event class nor an event type."
                + suggest(str(item), {"all", *type_names()})
            )
    return EventFilter(tuple(classes), frozenset(names))


_PARSERS: dict[str, Callable[[str, Any], object]] = {
    "block": parse_rules,
    "ask": parse_rules,
    "allow": parse_rules,
    "review": parse_rules,
    "otherwise": _one_of("allow", "ask", "block"),
    "hooks": lambda _, value: HookChain(as_list(value)),
    "ask_timeout": seconds,
    "unattended": _one_of("deny", "wait"),
    "responder": _function,
    "preview": parse_preview,
    "budget": budget_of,
    "loop_alarm": _repeats,
    "stall_alarm": lambda key, value: 0.0 if value is False else seconds(key, value),
    "notifications": _backends,
    "notification_events": event_filter,
    "notification_formatter": _function,
    "name": _name,
}
