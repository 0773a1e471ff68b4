"""Showing arguments as editable text fields, and converting and validating a person's edits."""

import json
import re
from collections.abc import Hashable, Mapping
from datetime import timedelta
from typing import Any, Literal

from msgspec import Struct

from ..errors import suggest
from ..redaction.copies import Review, Unreviewable, review
from ..redaction.secrets import MASK, Masker
from ..util.hashing import content_hash, fingerprint
from ..util.values import parts_of
from .base import Arguments, Tool

_DURATION = re.compile(r"(?:(-?\d+) days?, )?(\d+):(\d\d):(\d\d(?:\.\d+)?)")  # As `str` writes it.
_EXAMPLES = {bool: "true or false", int: "a whole number", float: "a number"}
_ABSENT = object()


class Field(Struct, frozen=True):
    """One argument. A `text` field is taken as typed, a `fixed` one cannot be edited."""

    name: str
    text: str
    kind: Literal["text", "boolean", "json", "fixed"]


class Edit(Struct, frozen=True):
    """An edit that passed its checks."""

    given: dict[str, Any]  # To hand to the framework.
    received: dict[str, Any]  # What the tool gets, by name.
    shown: dict[str, Any]  # The changed arguments alone, masked.
    fingerprint: Hashable  # The fingerprint of `given` when it was checked.
    content: bytes | None  # A hash of `received`, for a replay.


def fields_for(shown: Review) -> list[Field]:
    """The arguments as fields. Python writes and parses them, as a page would round big numbers."""
    fields = []
    for name, value in shown.arguments.items():
        if name in shown.opaque:
            fields.append(Field(name, as_text(value), "fixed"))
        elif isinstance(value, str):
            fields.append(Field(name, value, "text"))
        else:
            fields.append(Field(name, as_text(value), "boolean" if type(value) is bool else "json"))
    return fields


def as_text(value: Any) -> str:
    """A JSON-safe value for reading: a string as it is, anything else as JSON."""
    if isinstance(value, str):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else json.dumps(value, ensure_ascii=False, indent=2)


def parse_typed(typed: Mapping[str, str], shown: Review) -> dict[str, Any]:
    """The values that a person typed into fields. Raises `ValueError`, naming the field."""
    return {name: _parse(name, text, shown) for name, text in typed.items()}


def _parse(name: str, text: str, shown: Review) -> Any:
    if name in shown.opaque:
        raise ValueError(f"{name}: this value cannot be edited as text.")
    before = shown.arguments.get(name)
    if isinstance(before, str):
        return text
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except (ValueError, RecursionError) as error:
        if before is None:
            return text  # The type is unknown, so assume text; the tool's schema validates it.
        wanted = _EXAMPLES.get(type(before), f"JSON ({error})")
        raise ValueError(f"{name}: expected {wanted}.") from None


def _real_changes(edited: Mapping[str, Any], shown: Arguments, real: Arguments) -> Arguments:
    """The arguments that changed. Any part left as it was shown, even masked, keeps its value."""
    changes = {}
    for name, value in edited.items():
        new = _restore(name, value, shown.get(name, _ABSENT), real.get(name))
        if name not in real or fingerprint(new) != fingerprint(real[name]):
            changes[name] = new
    return changes


def _restore(name: str, edited: Any, shown: Any, real: Any) -> Any:
    if shown is not _ABSENT and fingerprint(edited) == fingerprint(shown):
        return real
    parts = parts_of(real) if isinstance(shown, dict | list) else None
    if type(edited) is dict:
        before = {}
        if isinstance(shown, dict) and isinstance(parts, Mapping):
            before = dict(zip(shown, parts.items(), strict=False))
        restored = {}
        for key, value in edited.items():
            real_key, real_value = before.get(key) or (_restore(name, key, _ABSENT, None), None)
            old = shown[key] if key in before else _ABSENT
            restored[real_key] = _restore(name, value, old, real_value)
        return restored
    if type(edited) is list:
        known = isinstance(shown, list) and parts is not None
        pairs = _paired(edited, list(zip(shown, parts or (), strict=False)) if known else [])
        return [_restore(name, item, *pair) for item, pair in zip(edited, pairs, strict=True)]
    if isinstance(real, timedelta) and (duration := _DURATION.fullmatch(str(edited).strip())):
        days, hours, minutes, seconds = (float(part or 0) for part in duration.groups())
        return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    if isinstance(edited, str) and MASK in edited:
        raise ValueError(
            f"{name}: {MASK} stands for a secret, and the tool would get that word instead. "
            "Type the whole value, or leave it as it was."
        )
    return edited


def _paired(edited: list[Any], before: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """For each edited item, its shown and real value before the edit. Items may have moved."""
    unused: dict[Any, list[int]] = {}
    for at, (shown, _) in enumerate(before):
        unused.setdefault(fingerprint(shown), []).append(at)
    found = [same.pop(0) if (same := unused.get(fingerprint(item))) else None for item in edited]
    left = {at for same in unused.values() for at in same}
    if len(edited) == len(before):  # Only then pair by position, or a secret could move.
        found = [at if was is None and at in left else was for at, was in enumerate(found)]
    return [(_ABSENT, None) if at is None else before[at] for at in found]


def _check_applied(changes: Mapping[str, Any], before: Any, after: Mapping[str, Any]) -> None:
    """Reject an edit if the tool would get anything other than what the person saw and typed."""
    for name in {**before, **changes}:
        _compare(name, changes.get(name, before.get(name)), before.get(name, _ABSENT), after)


def _compare(
    path: str, wanted: Any, before: Any, holder: Mapping[Any, Any], key: Any = None
) -> None:
    after = holder.get(path if key is None else key, _ABSENT)
    if after is _ABSENT:
        raise ValueError(f"{path}: the tool has no such field, and would drop it.")
    if before is not _ABSENT and (wanted is before or fingerprint(wanted) == fingerprint(before)):
        if after is not before and fingerprint(after) != fingerprint(before):
            raise ValueError(f"{path}: this edit would change it as well. Edit it too, or deny.")
        return
    old, new = parts_of(before), parts_of(after)
    if type(wanted) is dict and isinstance(old, Mapping) and isinstance(new, Mapping):
        for inner, item in wanted.items():
            if inner in old or not isinstance(after, Mapping) or len(new) < len(wanted):
                _compare(f"{path}.{inner}", item, old.get(inner, _ABSENT), new, inner)


def validate_edit(
    tool: Tool,
    given: Arguments,
    received: Arguments,
    shown: Review,
    edited: Mapping[str, Any],
    masker: Masker,
) -> Edit | None:
    """The edit, or `None` if it changes nothing. Raises `ValueError` if it does not fit."""
    for name in edited:
        if name not in received and not tool.takes(name):
            hint = suggest(str(name), tool.parameters or ())
            raise ValueError(f"{tool.name} has no argument {name!r}.{hint}")
    changes = _real_changes(edited, shown.arguments, received)
    if not changes:
        return None
    _masked(changes, masker)  # First, so that the tool's own errors cannot show a new secret.
    changes, given = _fit(tool, given, received, changes)
    after = tool.bind(given)
    _check_applied(changes, received, after)
    return Edit(given, after, _masked(changes, masker), fingerprint(given), content_hash(after))


def _masked(changes: Arguments, masker: Masker) -> Arguments:
    try:
        return review(changes, masker).arguments
    except Unreviewable as cause:
        raise ValueError(f"The edited arguments cannot be used: {cause}.") from None


def _fit(
    tool: Tool, given: Arguments, received: Arguments, changes: Arguments
) -> tuple[Arguments, Arguments]:
    try:
        return changes, tool.edit(given, changes)
    except ValueError as error:
        # For an argument that had no value, 12345 may have been meant as text, so try that too.
        numbers = (name for name, new in changes.items() if type(new) is int)
        texts = {name: json.dumps(changes[name]) for name in numbers if received.get(name) is None}
        try:
            return {**changes, **texts}, tool.edit(given, {**changes, **texts})
        except ValueError:
            raise error from None
