"""Expanding `${VARIABLE}` in config values, and rejecting ambiguous values and repeated keys."""

import os
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from ..core.errors import ConfigError

_PREFIX = "AGENTNOTIFY_"
_VARIABLE = re.compile(r"\$\$\{|\$\{([^}]*)(\}?)")
_MAX_DEPTH = 10
_MAX_BITS = 1_000  # A larger integer is no float.


def expand(value: Any, key: str, *, is_found: bool, depth: int = 0) -> Any:
    """A file found by searching is not trusted, so it may read only `AGENTNOTIFY_*` variables."""
    if depth > _MAX_DEPTH:
        raise ConfigError(f"{key} is nested too deeply.")
    expand_item = partial(expand, is_found=is_found, depth=depth + 1)
    if isinstance(value, Mapping):
        refuse_repeats(value, value)
        return {name: expand_item(each, key or str(name)) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [expand_item(each, key) for each in value]
    if isinstance(value, int) and value.bit_length() > _MAX_BITS:
        raise ConfigError(f"{key} holds too large a number. If it is text, put it in quotes.")
    if not isinstance(value, str):
        return value
    if re.search(r"[\b\f]|\S[\t\n\r]+\S", value):
        raise ConfigError(
            f"{key} holds a control character: a backslash before b, f, n, r or t makes one. "
            "Write / or a doubled backslash."
        )
    return _VARIABLE.sub(lambda match: _variable(match, key, is_found), value)


def _variable(match: re.Match[str], key: str, is_found: bool) -> str:
    if match[1] is None:
        return "${"
    name = match[1].strip()
    if not (match[2] and re.fullmatch(r"[A-Za-z_]\w*", name)):
        raise ConfigError(f"{key}: a variable is written ${{NAME}}. For a plain ${{, write $${{.")
    if is_found and not name.startswith(_PREFIX):
        raise ConfigError(
            f"{key} reads ${{{name}}}, but a file that was found may only read {_PREFIX}* "
            "variables. Rename it, or name the file in AGENTNOTIFY_CONFIG."
        )
    if not (value := os.environ.get(name)):
        raise ConfigError(f"{key} needs the environment variable {name}, which is not set. Set it.")
    return value


def refuse_repeats(section: Mapping[str, Any], ours: Any) -> None:
    """`json` silently keeps the last of two equal keys, which could drop a rule."""
    for key in getattr(section, "repeated", ()):
        if key in ours:
            raise ConfigError(f"{key!r} stands twice. Make the two one, with a list if need be.")
