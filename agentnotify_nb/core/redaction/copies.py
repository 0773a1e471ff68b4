"""Masked, JSON-safe copies of values, and the truncated copy of an event that backends get."""

import functools
import math
import re
import sys
from collections.abc import Collection, Mapping
from enum import Enum
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar

from msgspec.structs import replace

from ..errors import describe
from ..events import BUILTIN_EVENTS, AgentEvent, GenerationStart, ToolEnd, ToolStart
from ..util.text import encodable
from ..util.values import WELL_KNOWN, parts_of
from .argv import secrets_in_argv
from .on_prompts import is_only_a_value
from .pending_results import is_under_review, without_output
from .secrets import Masker
from .values import MASK, Span

E = TypeVar("E", bound=AgentEvent)

TEXT_LIMIT = 4_000
_FIELD_BUDGET = 16_000
_MEMBER_LIMIT = 100
_PLAIN_LIMIT = 16  # This many short keys and values always fit in `_FIELD_BUDGET`.
_NODE_LIMIT = 1_000
_DEPTH_LIMIT = 10

_ALREADY_CUT = re.compile(r"… \([\d,]+ more characters\)$")
_UNCOPIED = frozenset(
    {"id", "timestamp", "session_id", "task_id", "state", "parent_task_id", "ticket"}
    | {"generation_id", "status", "outcome", "level", "type", "name", "digest", "cause"}
)
_VALUE_KEYS = frozenset({"value", "Value", "ParameterValue"})
_LABEL_KEYS = ("name", "Name", "key", "Key", "ParameterKey", "field")
_FORM_KEYS = ("selector", "element", "label", "placeholder")  # Of a browser's tool.
_LABELLING_KEYS = _VALUE_KEYS.union(_FORM_KEYS)
_TOOL_EVENTS = frozenset({ToolStart, ToolEnd})
_NUMBERS = frozenset({bool, int, float})
_NAMES = frozenset({"agent", "tool_name", "tool_call_id", "model"})


class Unreviewable(Exception):
    """The arguments cannot be shown whole."""


class _NotPlain(Exception):
    """A value is too large or complex for the fast path."""


class Copier:
    """Copies a value recursively, masking secrets. Subclasses define the size limits."""

    review = False
    members_limit = sys.maxsize

    def __init__(self, masker: Masker, *, learn: bool) -> None:
        self.masker, self.learn = masker, learn
        self.opaque = False  # Whether the copy of some value is only a description of it.
        self._within: list[int] = []

    def text(self, text: str) -> str:
        raise NotImplementedError

    def may_enter(self, depth: int, size: int) -> bool:
        raise NotImplementedError

    def copy(self, value: Any, secret: bool = False) -> Any:
        if value is None or value is True or value is False:
            return value
        try:
            return self._copy(value, secret)
        except Unreviewable:
            raise
        except Exception as error:  # A custom container, or one that another thread is changing.
            if self.review:
                raise Unreviewable(f"they could not be read ({type(error).__name__})") from error
            return f"<{type(value).__name__}>"

    def _copy(self, value: Any, secret: bool) -> Any:
        if (kind := type(value)) is str:  # JSON data is spared the slower tests below.
            return self._leaf(value, secret)
        if kind is dict or kind is list:
            return self._container(value, value, secret)
        if kind is int or kind is float:
            return self._number(value, secret)
        return self._copy_any(value, secret)

    def _copy_any(self, value: Any, secret: bool) -> Any:
        if isinstance(value, Enum):
            return self.copy(value.value, secret)
        if isinstance(value, str):
            return self._leaf(str.__str__(value), secret)
        if isinstance(value, int | float):
            return self._number(value, secret)
        if isinstance(value, WELL_KNOWN):
            return self._leaf(str(value), secret)
        if isinstance(value, BaseException):
            return self._leaf(describe(value), secret)
        if isinstance(value, bytes | bytearray):
            return self._bytes(value, secret)
        if (parts := parts_of(value)) is not None:
            return self._container(value, parts, secret)
        if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
            return self.copy(value.item(), secret)
        self.opaque = True
        if hasattr(type(value), "get_secret_value"):  # pydantic's SecretStr
            return self.copy(value.get_secret_value(), True)
        return MASK if secret else _placeholder(value)

    def _leaf(self, text: str, secret: bool) -> str:
        if secret and text:
            if self.learn:
                self.masker.learn(text)
            return MASK
        text = self.text(text)
        return text if text.isascii() else text.encode(errors="backslashreplace").decode()

    def _number(self, value: int | float, secret: bool) -> int | float | str:
        number = int(value) if isinstance(value, int) else float(value)
        if isinstance(number, int) and number.bit_length() > 4096:
            # Huge ints cannot be printed in decimal (https://github.com/python/cpython/issues/95778).
            return self._leaf(hex(number), secret)
        if secret or (isinstance(number, float) and not math.isfinite(number)):
            return self._leaf(str(number), secret)
        return number

    def _bytes(self, value: bytes | bytearray, secret: bool) -> str:
        self.opaque = True
        if secret:
            return self._leaf(value.decode(errors="replace"), secret)
        if not self.review:
            return f"<{len(value):,} bytes>"
        self.may_enter(0, len(value))
        return self._leaf(repr(bytes(value)), secret)

    def _container(self, value: Any, parts: Collection[Any], secret: bool) -> Any:
        if id(value) in self._within or not self.may_enter(len(self._within), len(parts)):
            self.opaque = True
            return f"<{type(value).__name__} of {len(parts):,}>"
        left_out = len(parts) - self.members_limit
        self._within.append(id(value))
        try:
            if isinstance(parts, Mapping):
                entries = self._entries(parts, secret)
                more = _more(left_out, parts.get("…") if left_out == 1 else None)
                return {**entries, "…": more} if left_out > 0 else entries
            items = self._items(parts, secret)
            more = _more(left_out, parts[-1] if left_out == 1 and type(parts) is list else None)
            return [*items, f"… {more}"] if left_out > 0 else items
        finally:
            self._within.pop()

    def _items(self, parts: Collection[Any], secret: bool) -> list[Any]:
        items = list(islice(parts, self.members_limit))
        if secret:
            return [self.copy(item, True) for item in items]
        if _is_pair(parts) and self.masker.is_secret(items[0], items[1]):
            return [self.copy(items[0]), self.copy(items[1], True)]
        in_argv = secrets_in_argv(items, self.masker, review=self.review)
        return [
            self._word(item, in_argv[at]) if at in in_argv else self.copy(item)
            for at, item in enumerate(items)
        ]

    def _word(self, word: str, secrets: list[Span]) -> Any:
        """One word of a command, such as `-pPASSWORD`."""
        if secrets == [(0, len(word))]:
            return self.copy(word, True)
        for start, end in reversed(secrets):
            word = word[:start] + self._leaf(word[start:end], True) + word[end:]
        return self.copy(word)

    def _entries(self, parts: Mapping[Any, Any], secret: bool) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for key, item in islice(parts.items(), self.members_limit):
            name = self._leaf(key, False) if type(key) is str else str(self.copy(key))
            hide = secret or self.hides(parts, key if isinstance(key, str) else name, item)
            if name in entries:  # Keys such as 1 and "1" must not overwrite each other.
                name = f"{name} ({len(entries) + 1})"
            entries[name] = self.copy(item, hide)
        return entries

    def hides(self, parts: Mapping[Any, Any], name: str, item: Any) -> bool:
        """Whether a member is secret by its name, or by a label beside it."""
        if self.masker.is_secret(name, item):
            return True
        if name not in _VALUE_KEYS and not (name == "text" and any(k in parts for k in _FORM_KEYS)):
            return False
        # The model chooses the label, so on a prompt it masks no more than it would in a text.
        if self.review and isinstance(item, str) and not is_only_a_value(item):
            return False
        return any(self.masker.is_secret(label, item) for label in _labels(parts))


class _Bounded(Copier):
    members_limit = _MEMBER_LIMIT
    _characters, _nodes = _FIELD_BUDGET, _NODE_LIMIT

    def text(self, text: str) -> str:
        limit = max(80, min(TEXT_LIMIT, self._characters))
        self._characters -= min(len(text), limit)
        if len(text) > limit and _ALREADY_CUT.search(text, limit - 200, limit + 200):
            limit += 200  # Keep the suffix with which another process truncated the text.
        masked = self.masker.mask(text, limit, learn=self.learn)
        cut = len(text) - limit
        return f"{masked}… ({cut:,} more characters)" if cut > 0 else masked

    def may_enter(self, depth: int, size: int) -> bool:
        self._nodes -= min(size, _MEMBER_LIMIT)
        return depth < _DEPTH_LIMIT and self._nodes >= 0


def _more(left_out: int, last: object) -> str:
    """`3 more`. If `last` is such a count, from another process's copy, that count is kept."""
    earlier = type(last) is str and re.fullmatch(r"(?:… )?([\d,]{1,20} more)", last)
    return earlier[1] if earlier else f"{left_out:,} more"


def _is_pair(parts: Any) -> bool:
    """A header and its value. A list such as ["token", "users"] is more often two words."""
    if not isinstance(parts, tuple | list) or len(parts) != 2 or not isinstance(parts[0], str):
        return False
    is_header = isinstance(parts, tuple) or parts[0][:1].isupper()
    return is_header and _is_name(parts[0])


def _labels(parts: Mapping[Any, Any]) -> list[str]:
    """The name in a dict such as {"name": "Cookie", "value": ...}."""
    labels = [parts.get(key) for key in _LABEL_KEYS] if type(parts) is dict else []
    names = [each for each in labels if isinstance(each, str) and _is_name(each.lstrip("#"))]
    fields = [parts.get(key) for key in _FORM_KEYS] if type(parts) is dict else []
    # The words for a form's field, such as `input[name=password]`, less those that any field has.
    texts = [each for each in fields if isinstance(each, str) and len(each) < 80]
    return names + [re.sub(r"(?i)\b(?:field|box|input|textbox)\b", "", each) for each in texts]


def _is_name(text: str) -> bool:
    return len(text) < 60 and re.sub(r"[-./]", "_", text).isidentifier() and text[0] != "-"


def _placeholder(value: Any) -> str:
    kind = type(value)
    if kind.__module__.partition(".")[0] in ("numpy", "pandas", "polars", "torch"):
        shape = getattr(value, "shape", None)
        if isinstance(shape, tuple):
            return f"<{kind.__name__} of shape {tuple(shape)}>"
    return f"<{kind.__name__}>"


def redact(event: E, masker: Masker) -> E:
    """The copy of an event that backends and formatters get."""
    if is_under_review():
        event = without_output(event)
    if type(event) in _TOOL_EVENTS and (arguments := _flat_arguments(event, masker)) is not None:
        return replace(event, state={}, arguments=arguments)
    if (changes := _copy_if_plain(event, masker)) is not None:
        return replace(event, **changes)
    known = masker.known
    changes = _copy_fields(event, masker)
    if masker.known is not known:  # A secret learned from a later field may be in an earlier one.
        changes = _copy_fields(event, masker)
    return replace(event, **changes)


def plain_text(text: str, masker: Masker) -> str:
    """A message that the user wrote: masked, truncated and safe to encode."""
    more = f"… ({len(text) - _FIELD_BUDGET:,} more characters)" if len(text) > _FIELD_BUDGET else ""
    return encodable(masker.mask(text, _FIELD_BUDGET)) + more


@functools.lru_cache(maxsize=256)
def _fields_to_copy(kind: Any) -> tuple[bool, tuple[str, ...]]:
    """Whether the event class is built in, and which of its fields may contain an agent's data."""
    is_builtin = kind in BUILTIN_EVENTS
    kept = _UNCOPIED if is_builtin else _UNCOPIED.intersection(AgentEvent.__struct_fields__)
    kept |= {"messages", "tools"} if issubclass(kind, GenerationStart) else set()
    return is_builtin, tuple(name for name in kind.__struct_fields__ if name not in kept)


_END_FIELDS = attrgetter(*{*_fields_to_copy(ToolEnd)[1]}.difference(_fields_to_copy(ToolStart)[1]))


def _copy_fields(event: AgentEvent, masker: Masker) -> dict[str, Any]:
    changes = _emptied(event)
    is_builtin, names = _fields_to_copy(type(event))
    for name in names:
        value = getattr(event, name)
        if name in _NAMES and type(value) is str and len(value) < 200 and value.isascii():
            changes[name] = masker.mask_name(value)
        elif value is not None:
            copier = _Bounded(masker, learn=True)
            changes[name] = copier.copy(value, not is_builtin and masker.is_secret(name, value))
    return changes


def _emptied(event: AgentEvent) -> dict[str, Any]:
    is_generation = isinstance(event, GenerationStart)
    return {"state": {}, "messages": (), "tools": ()} if is_generation else {"state": {}}


def is_plain_notice(notice: Any, masker: Masker) -> bool:
    """For `emit`: whether `redact` would change nothing in a `Notice` but its state."""
    if (agent := notice.agent) is None:
        return type(notice.text) is str and masker.finds_nothing((notice.text,))
    return type(notice.text) is str is type(agent) and masker.finds_nothing((notice.text, agent))


def _flat_arguments(event: Any, masker: Masker) -> dict[str, Any] | None:
    """The fastest copy, for a tool event that holds only short texts and numbers, and no secret."""
    if type(given := event.arguments) is not dict or len(arguments := given.copy()) > _PLAIN_LIMIT:
        return None
    values = [event.agent, event.tool_name, event.tool_call_id, *arguments.values()]
    if type(event) is ToolEnd:
        values += _END_FIELDS(event)
    texts = []
    for name in arguments:
        if type(name) is not str or name in _LABELLING_KEYS:
            return None
        texts.append(name)
    for value in values:
        if (kind := type(value)) is str:
            texts.append(value)
        elif value is not None and not (kind in _NUMBERS and -1e300 < value < 1e300):
            return None
    return arguments if masker.finds_nothing(texts, arguments) else None


def _copy_if_plain(event: AgentEvent, masker: Masker) -> dict[str, Any] | None:
    """A fast `_copy_fields` for a small event with no secret. `None` for any other event."""
    is_builtin, fields = _fields_to_copy(type(event))
    changes = _emptied(event)
    texts: list[str] = []
    names: list[str] = []
    try:
        for field in fields:
            if type(value := getattr(event, field)) is str:
                texts.append(value)
            elif value is not None:
                changes[field] = _plain(value, texts, names, 0)
    except _NotPlain:
        return None
    return changes if is_builtin and masker.finds_nothing(texts + names, names) else None


def _plain(value: Any, texts: list[str], names: list[str], depth: int) -> Any:
    """Copy simple data, collecting its strings in `texts` and its keys in `names` for one check."""
    kind = type(value)
    if kind is bool or value is None or (kind in (int, float) and -1e300 < value < 1e300):
        return value
    if kind not in (dict, list, tuple) or len(value) + len(names) > _PLAIN_LIMIT or depth > 3:
        raise _NotPlain
    if kind is not dict:  # Text in a list may be a flag, and what follows it a secret.
        names += [""] * len(value)
        return [_plain(item, texts, names, depth + 1) for item in tuple(value)]
    copy = dict(value)
    names += copy
    for name, item in copy.items():
        if type(name) is not str or name in _LABELLING_KEYS:
            raise _NotPlain
        if type(item) is str:
            texts.append(item)
        else:
            copy[name] = _plain(item, texts, names, depth + 1)
    return copy
