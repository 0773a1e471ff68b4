"""Stop, for a crew that streams. It works apart, and only an `Exception` reaches its reader."""

import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing
from typing import Any

from ...core.errors import RunStopped

_streaming: set[int] = set()  # The crews whose next kickoff is a stream's own.


class _Carrier(Exception):
    """Holds a `RunStopped`."""


def opened(crew: object, output: Any) -> Any:
    """The stream that `kickoff` returned, made to raise `RunStopped`."""

    async def awaited() -> Any:
        return opened(crew, await output)

    def chunks(inner: Any) -> Generator[Any, None, None]:
        _streaming.add(id(crew))
        try:
            yield from inner
        except _Carrier as carrier:
            raise carrier.args[0] from None
        finally:
            _streaming.discard(id(crew))

    async def achunks(inner: Any) -> AsyncGenerator[Any, None]:
        _streaming.add(id(crew))
        try:
            async with aclosing(inner):
                async for chunk in inner:
                    yield chunk
        except _Carrier as carrier:
            raise carrier.args[0] from None
        finally:
            _streaming.discard(id(crew))

    if inspect.iscoroutine(output):
        return awaited()
    for name, wrap in (("_sync_iterator", chunks), ("_async_iterator", achunks)):
        if (inner := getattr(output, name, None)) is not None:
            setattr(output, name, wrap(inner))
    return output


def carried(crew: object, kickoff: Callable[[], Any]) -> Any:
    """Call `kickoff`. If a stream's reader is waiting for it, a stop leaves as an `Exception`."""

    async def awaited(result: Any) -> Any:
        try:
            return await result
        except RunStopped as stop:
            raise _Carrier(stop) from None

    if id(crew) not in _streaming:
        return kickoff()
    try:
        result = kickoff()
    except RunStopped as stop:
        raise _Carrier(stop) from None
    return awaited(result) if inspect.iscoroutine(result) else result
