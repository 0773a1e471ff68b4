"""Monkey-patching another library's function. Repeating a patch has no effect."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any

# Takes the original function, then the arguments that it was called with.
Handler = Callable[..., Any]
_HANDLER = "__agentnotify_patch__"
_lock = threading.RLock()


def patch(owner: Any, name: str, handler: Handler) -> None:
    """Wrap a function of a module, class or object in `handler`, unless that is already done."""
    with _lock:
        stored = inspect.getattr_static(owner, name) if inspect.isclass(owner) else None
        if isinstance(stored, classmethod | staticmethod):
            original, kind = stored.__func__, type(stored)
        else:  # By `getattr`: a tracing library's wrapper is a descriptor, and has to be bound.
            original, kind = getattr(owner, name), None
        if not _is_patched(original, handler):
            patched = _wrapper(original, handler)
            setattr(owner, name, kind(patched) if kind else patched)


def _is_patched(function: Any, handler: Handler) -> bool:
    def is_ours(layer: Any) -> bool:
        return getattr(layer, _HANDLER, None) is handler

    return is_ours(inspect.unwrap(function, stop=is_ours))


def _wrapper(original: Callable[..., Any], handler: Handler) -> Callable[..., Any]:
    def plain(*args: Any, **kwargs: Any) -> Any:
        return handler(original, *args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await handler(original, *args, **kwargs)

    wrapper = coroutine if inspect.iscoroutinefunction(original) else plain
    functools.update_wrapper(wrapper, original)
    setattr(wrapper, _HANDLER, handler)
    return wrapper
