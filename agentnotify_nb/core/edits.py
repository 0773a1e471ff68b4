"""Arguments as fields of text that a person can change, and the way back to real values."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .masking import MASK
from .redaction import Review
from .values import fingerprint, parts_of

_EXAMPLES = {bool: "true or false", int: "a whole number", float: "a number"}


@dataclass(frozen=True)
class Field:
    """One argument. A `text` field is taken as typed, a `fixed` one cannot be edited."""

    name: str
    text: str
    kind: Literal["text", "boolean", "json", "fixed"]


def fields_for(shown: Review) -> list[Field]:
    """Text made here and parsed here, so that no page rounds a large number on the way."""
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
            return text  # Nothing says that it is not text; the tool's schema has the last word.
        wanted = _EXAMPLES.get(type(before), f"JSON ({error})")
        raise ValueError(f"{name}: expected {wanted}.") from None


def real_changes(
    edited: Mapping[str, Any], shown: Mapping[str, Any], real: Mapping[str, Any]
) -> dict[str, Any]:
    """What truly changes. Whatever was left as it was shown, masks included, keeps its value."""
    changes = {}
    for name, value in edited.items():
        new = _restore(name, value, shown.get(name, _ABSENT), real.get(name))
        if name not in real or fingerprint(new) != fingerprint(real[name]):
            changes[name] = new
    return changes


_ABSENT = object()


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
        if isinstance(shown, list) and parts is not None and len(shown) == len(edited):
            return [_restore(name, *each) for each in zip(edited, shown, parts, strict=False)]
        return [_restore(name, item, _ABSENT, None) for item in edited]
    if isinstance(edited, str) and MASK in edited:
        raise ValueError(
            f"{name}: {MASK} stands for a secret, and the tool would get that word instead. "
            "Type the whole value, or leave it as it was."
        )
    return edited
