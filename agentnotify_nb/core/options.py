"""The options of `watch`, `guard` and `configure`, and the scopes that hold them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Literal, TypeAlias, TypedDict

from .errors import ConfigError, suggest
from .events import AgentEvent, ToolStart, type_names
from .hooks import Hook, HookChain, flatten, method_of
from .interrupts import Interrupt
from .notifications import EventFilter, NotificationBackend
from .rules import Kind, Rule

Duration: TypeAlias = float | timedelta | str
_Rule: TypeAlias = str | Callable[[ToolStart], object]
_EventKind: TypeAlias = str | type[AgentEvent]


class OptionArguments(TypedDict, total=False):
    """The options as a caller writes them."""

    block: _Rule | Iterable[_Rule] | bool | None
    ask: _Rule | Iterable[_Rule] | bool | None
    allow: _Rule | Iterable[_Rule] | bool | None
    otherwise: Kind | None
    hooks: Hook | Iterable[Hook] | None
    ask_timeout: Duration | None
    unattended: Literal["deny", "wait"] | None
    responder: Callable[[Interrupt], object] | None
    notifications: bool | NotificationBackend | Iterable[NotificationBackend | bool] | None
    notification_events: _EventKind | Iterable[_EventKind] | None
    notification_formatter: Callable[[AgentEvent], str] | None
    name: str | None


@dataclass(frozen=True)
class Options:
    """The options, checked. `None` is "not set here"."""

    block: tuple[Rule, ...] | None = None
    ask: tuple[Rule, ...] | None = None
    allow: tuple[Rule, ...] | None = None
    otherwise: Kind | None = None
    hooks: HookChain | None = None
    ask_timeout: float | None = None
    unattended: Literal["deny", "wait"] | None = None
    responder: Callable[[Interrupt], object] | None = None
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

    @property
    def rules(self) -> tuple[Rule, ...]:
        return (*(self.block or ()), *(self.ask or ()), *(self.allow or ()))

    @property
    def gates(self) -> bool:
        """Whether anything here could refuse a call."""
        hooks = flatten([self.hooks]) if self.hooks else []
        deciding = any(method_of(hook, "pre_tool_call") for hook in hooks)
        return bool(self.block or self.ask or deciding or self.otherwise in ("ask", "block"))


class Scope:
    """The process, one watched agent or one guarded function, with its options."""

    def __init__(self, default_name: str | None = None) -> None:
        self.options = Options()
        self.grants: set[tuple[Any, ...]] = (
            set()
        )  # "Always allow": the tool's name, then who asked.
        self._default_name = default_name

    @property
    def name(self) -> str | None:
        return self.options.name or self._default_name


def setting(scopes: Sequence[Scope], name: str) -> Any:
    """An option's value in the innermost scope that sets it."""
    for scope in reversed(scopes):
        if (value := getattr(scope.options, name)) is not None:
            return value
    return None


def hooks_in(scopes: Sequence[Scope]) -> list[Hook]:
    return flatten(scope.options.hooks for scope in scopes if scope.options.hooks)


_UNITS = {
    unit: size
    for size, units in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
    }.items()
    for unit in units.split()
}
_AMOUNT = r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+|$)\s*"


def seconds(key: str, value: object) -> float:
    """A duration, given as seconds, a `timedelta` or text such as "1h 30m"."""
    total = math.nan
    if isinstance(value, timedelta):
        total = value.total_seconds()
    elif isinstance(value, int | float) and not isinstance(value, bool):
        total = float(value)
    elif isinstance(value, str) and re.fullmatch(f"(?:{_AMOUNT})+", text := value.strip().lower()):
        amounts = re.findall(_AMOUNT, text)
        bare = 1 if len(amounts) == 1 else math.nan  # "1h30" could mean minutes or seconds.
        total = sum(
            float(n) * (_UNITS.get(unit, math.nan) if unit else bare) for n, unit in amounts
        )
    if not 0 < total < math.inf:
        raise ConfigError(
            f"{key}={value!r} is not a duration above zero. Give seconds, a timedelta or text "
            "such as '90s' or '5m'; None means no limit."
        )
    return total


def as_list(value: Any) -> list[Any]:
    """A list option also takes a single item."""
    single = isinstance(value, str | bytes | Mapping | type) or not isinstance(value, Iterable)
    return [value] if single else list(value)


def _rules(key: Any, value: object) -> tuple[Rule, ...]:
    if isinstance(value, bool):
        value = "*" if value else ()
    return tuple(Rule(key, source) for source in as_list(value))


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
    "block": _rules,
    "ask": _rules,
    "allow": _rules,
    "otherwise": _one_of("allow", "ask", "block"),
    "hooks": lambda _, value: HookChain(as_list(value)),
    "ask_timeout": seconds,
    "unattended": _one_of("deny", "wait"),
    "responder": _function,
    "notifications": _backends,
    "notification_events": event_filter,
    "notification_formatter": _function,
    "name": _name,
}
