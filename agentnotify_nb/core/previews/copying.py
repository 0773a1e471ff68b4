"""Copying an argument for a preview or a drawing, which must leave the real one as it is."""

import copy
import gc
from collections.abc import Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

_NEVER_ENTERED = (type, ModuleType, FunctionType, FrameType)  # `deepcopy` does not either.


def copy_of(value: Any) -> Any:
    """A deep copy. What cannot be copied is replaced by a text that names its type."""
    try:
        return copy.deepcopy(value, {id(each): _type_text(each) for each in _with_cleanup(value)})
    except Exception:
        return _type_text(value)


def _type_text(value: object) -> str:
    return f"<{type(value).__name__} that cannot be copied>"


def _with_cleanup(value: object) -> Iterator[object]:
    """Parts with a `__del__`. That of a copy would close or delete what the original still uses."""
    seen: dict[int, object] = {}
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if id(each) in seen or issubclass(type(each), _NEVER_ENTERED):
            continue
        seen[id(each)] = each
        if isinstance(getattr(type(each), "__del__", None), FunctionType):
            yield each
        else:
            waiting += filter(gc.is_tracked, gc.get_referents(each))
