"""The form of a message about a prompt, whether a page, a route or another process sent it."""

from collections.abc import Mapping
from typing import Any

import msgspec

from ..errors import suggest
from ..util.text import shorten

ANSWER_KEYS = ("action", "arguments", "edits", "reason", "value", "covers", "rule", "keep")
_DEPTH_LIMIT = 150  # Above what a prompt can show, and well below Python's own limit.

_Plain = str | int | float | bool | None
_TEXT = (str | None, "text")
_FORMS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("action", "covers", "rule", "keep", "name", "ticket", "by", "via"), _TEXT),
    **dict.fromkeys(("token", "user"), _TEXT),
    "reason": (_Plain, "text"),
    "arguments": (dict | None, 'an object, such as {"amount": 6}'),
    "edits": (
        list[tuple[str, _Plain]] | None,
        'pairs of a field\'s name and its text, such as [["amount", "6"]]',
    ),
}
_KEYS_OF_A_YES = frozenset({*ANSWER_KEYS, "ticket", "request", "by", "via"})


def check_message(message: Mapping[str, Any]) -> None:
    """Raises `ValueError`. Nothing in a yes may go unread, or a call would run without its edit."""
    check_depth(dict(message))
    for key, (form, wanted) in _FORMS.items():
        try:
            msgspec.convert(message.get(key), form)
        except msgspec.ValidationError:
            raise ValueError(f"{key} takes {wanted}.") from None
    if message.get("action") not in ("approve", "always"):
        return
    for key in message.keys() - _KEYS_OF_A_YES:
        raise ValueError(f"There is no key {shorten(key, 60)!r}.{suggest(key, ANSWER_KEYS)}")
    if message.get("value") not in (None, ""):
        raise ValueError("A yes takes no value. Give edits or arguments, or the action respond.")


def check_depth(value: object) -> None:
    """Raises `ValueError` for JSON that Python could read, but may fail to copy or write."""
    level = [value]
    for _ in range(_DEPTH_LIMIT):
        holders = (each for each in level if isinstance(each, dict | list | tuple))
        level = [
            it for each in holders for it in (each.values() if isinstance(each, dict) else each)
        ]
        if not level:
            return
    raise ValueError("A value is nested too deeply. Give a flatter one.")
