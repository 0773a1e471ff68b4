"""The `preview=` option: checking its value, and finding the function for a tool."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from ..conditions.patterns import matcher, normalized
from ..errors import ConfigError, name_of
from ..events import ToolStart
from ..tools.base import refuse_tool
from ..util.context import open_hook_contexts

PreviewFunction: TypeAlias = Callable[[ToolStart], Any]
Previews: TypeAlias = tuple[tuple[str, PreviewFunction], ...]  # Each function after its tool glob.

PREVIEW_CONTEXT = "preview"  # The key of the `HookContext` in which a preview runs.
_TAKES = "takes a function of the ToolStart event, or a dict of them by tool name or glob"


def parse_preview(key: str, value: Any) -> Previews:
    """The option as pairs, which are also accepted. Raises `ConfigError`."""
    if isinstance(value, Mapping):
        pairs = tuple(value.items())
    elif type(value) is tuple and all(type(each) is tuple and len(each) == 2 for each in value):
        pairs = value
    else:
        pairs = () if value is None else (("*", value),)
    for glob, function in pairs:
        _check_glob(key, glob)
        _check_function(key, function)
    return pairs


def _check_glob(key: str, glob: object) -> None:
    if not isinstance(glob, str):
        raise ConfigError(f"{key} {_TAKES}. Give the name of {name_of(glob)} as text.")
    if not glob.strip() or "(" in glob:
        raise ConfigError(
            f"{key} has the key {glob!r}. Give a tool's name or a glob such as 'sql_*', with no "
            "conditions. To show nothing for a call, return None from the function."
        )


def _check_function(key: str, function: Any) -> None:
    try:
        refuse_tool(function, key)
    except ConfigError:  # Its own advice is for rules.
        raise ConfigError(
            f"{key} was given a tool, which would then run before it is approved. It {_TAKES}."
        ) from None
    if not callable(function):
        raise ConfigError(f"{key} {_TAKES}, not {type(function).__name__}.")
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise ConfigError(
            f"{key}={name_of(function)} must take one argument, the ToolStart event. "
            "The call's arguments are in its `arguments`."
        ) from None
    except ValueError:  # Some built-in functions have no signature.
        return


def function_for(tool_name: str, previews: Iterable[Previews | None]) -> PreviewFunction | None:
    """Of the innermost scope that covers the tool: the one under its name, or the first glob's."""
    name = normalized(tool_name)
    for pairs in reversed(list(previews)):
        exact_first = sorted(pairs or (), key=lambda pair: normalized(pair[0]) != name)
        for glob, function in exact_first:
            if matcher([normalized(glob)])(name):
                return function
    return None


def is_in_preview() -> bool:
    """Whether the running code was called by a preview function."""
    return any(context.key == PREVIEW_CONTEXT for context in open_hook_contexts())
