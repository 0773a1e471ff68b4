"""A backend's arguments, as people type them in code and in config files.

No error here repeats a text value, since any might be a secret.
"""

import re
from typing import Any
from urllib.parse import urlsplit

from ..core.durations import seconds
from ..core.errors import ConfigError
from ..core.options import as_list

_FLAGS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


def flag(key: str, value: object) -> bool:
    if isinstance(value, str | int) and (word := str(value).strip().lower()) in _FLAGS:
        return _FLAGS[word]
    raise ConfigError(f"{key} takes true or false.")


def whole(key: str, value: object, least: int, most: int) -> int:
    match = re.fullmatch(r"\+?([0-9]{1,9})(?:\.0{1,2})?", str(value).strip())
    if match is None or not least <= int(match[1]) <= most:
        raise ConfigError(f"{key} takes a whole number from {least} to {most}.")
    return int(match[1])


def pause(key: str, value: object) -> float:
    """A duration that may be zero."""
    return 0.0 if re.fullmatch(r"0(\.0*)? ?s?", str(value).strip()) else seconds(key, value)


def text(key: str, value: object, *, strip: bool = True) -> str:
    """One line of text. A password is not stripped, but for the line break that ends its file."""
    if isinstance(value, int) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise ConfigError(f"{key} takes text, not {type(value).__name__}.")
    value = value.strip(None if strip else "\r\n")
    if not value or re.search(r"[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]", value):
        raise ConfigError(f"{key} takes one line of text that is not empty.")
    return value


def optional(key: str, value: object, *, strip: bool = True) -> str | None:
    return None if value is None or value == "" else text(key, value, strip=strip)


def url(key: str, value: object) -> str:
    address = text(key, value)
    try:
        parts = urlsplit(address)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or re.search(r"\s", address):
        raise ConfigError(f"{key} takes a whole URL with no spaces, such as https://example.com/x.")
    return address


def names(value: Any) -> list[Any]:
    """A list, one item, or names with commas between them."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return [item.strip() if isinstance(item, str) else item for item in as_list(value)]
