"""Stop for a streaming crew. It runs in the background, and only passes on an `Exception`."""

import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing
from typing import Any

from ...core.errors import RunStopped

_streaming: set[int] = set()  # Ids of the crews whose next kickoff feeds a stream.


class _WrappedStop(Exception):
    """Wraps a `RunStopped`, which is not an `Exception`, on its way to the stream's reader."""


def unwrap_stop(crew: object, output: Any) -> Any:
    """Make the stream that `kickoff` returned raise `RunStopped` in place of the wrapper."""

    async def awaited() -> Any:
        return unwrap_stop(crew, await output)

    def chunks(inner: Any) -> Generator[Any, None, None]:
        _streaming.add(id(crew))
        try:
            yield from inner
        except _WrappedStop as wrapped:
            raise wrapped.args[0] from None
        finally:
            _streaming.discard(id(crew))

    async def achunks(inner: Any) -> AsyncGenerator[Any, None]:
        _streaming.add(id(crew))
        try:
            async with aclosing(inner):
                async for chunk in inner:
                    yield chunk
        except _WrappedStop as wrapped:
            raise wrapped.args[0] from None
        finally:
            _streaming.discard(id(crew))

    if inspect.iscoroutine(output):
        return awaited()
    for name, wrap in (("_sync_iterator", chunks), ("_async_iterator", achunks)):
        if (inner := getattr(output, name, None)) is not None:
            setattr(output, name, wrap(inner))
    return output


def wrap_stop(crew: object, kickoff: Callable[[], Any]) -> Any:
    """Call `kickoff`. If it feeds a stream, wrap a `RunStopped` so that the reader receives it."""

    async def awaited(result: Any) -> Any:
        try:
            return await result
        except RunStopped as stop:
            raise _WrappedStop(stop) from None

    if id(crew) not in _streaming:
        return kickoff()
    try:
        result = kickoff()
    except RunStopped as stop:
        raise _WrappedStop(stop) from None
    return awaited(result) if inspect.iscoroutine(result) else result
