"""Running a function, coroutine or generator inside a span: a run, tool call or model call."""

import functools
import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager
from types import CoroutineType
from typing import Any, Protocol, TypeVar, cast

from .steps import Steps, run_async, run_sync

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


class Span(Protocol):
    """Work with a start and one end. If `open` raises, the span has already reported its end."""

    def open(self) -> Steps[None]: ...

    def active(self) -> AbstractContextManager[object]: ...

    def close(self, result: Any, error: BaseException | None) -> Steps[None]: ...


def call_within(span: Span, body: Callable[[], T]) -> T:
    run_sync(span.open())
    try:
        with span.active():
            result = body()
    except BaseException as error:
        run_sync(span.close(None, error))
        raise
    if isinstance(result, CoroutineType):  # As from a sync decorator on an async function.
        return cast(T, _await_and_close(span, lambda: result))
    run_sync(span.close(result, None))
    return result


async def await_within(span: Span, body: Callable[[], Awaitable[T]]) -> T:
    await run_async(span.open())
    return await _await_and_close(span, body)


@asynccontextmanager
async def entered_within(
    span: Span, body: Callable[[], AbstractAsyncContextManager[T]]
) -> AsyncIterator[T]:
    """For a framework whose run is an `async with`. The span is active in the caller's block."""
    await run_async(span.open())
    try:
        with span.active():
            async with body() as value:
                yield value
    except BaseException as error:
        await run_async(span.close(None, error))
        raise
    await run_async(span.close(None, None))


async def _await_and_close(span: Span, body: Callable[[], Awaitable[T]]) -> T:
    try:
        with span.active():
            result = await body()
    except BaseException as error:
        await run_async(span.close(None, error))
        raise
    await run_async(span.close(result, None))
    return result


def iterate_within(
    span: Span, body: Callable[[], Generator[T, Any, Any]]
) -> Generator[T, Any, Any]:
    """Like `yield from`, but the span is active only while the body runs, not its consumer."""
    run_sync(span.open())
    try:
        inner = body()
        resume: Callable[[Any], T] = inner.send
        value: Any = None
        while True:
            with span.active():
                item = resume(value)
            try:
                resume, value = inner.send, (yield item)
            except GeneratorExit:
                with span.active():
                    inner.close()
                raise
            except BaseException as thrown:
                resume, value = inner.throw, thrown
    except StopIteration as end:
        result = end.value
    except BaseException as error:
        run_sync(span.close(None, error))
        raise
    run_sync(span.close(result, None))
    return result


async def aiterate_within(
    span: Span, body: Callable[[], AsyncGenerator[T, Any]]
) -> AsyncGenerator[T, Any]:
    """`iterate_within` for an async generator."""
    await run_async(span.open())
    try:
        inner = body()
        resume: Callable[[Any], Awaitable[T]] = inner.asend
        value: Any = None
        while True:
            with span.active():
                item = await resume(value)
            try:
                resume, value = inner.asend, (yield item)
            except GeneratorExit:
                with span.active():
                    await inner.aclose()
                raise
            except BaseException as thrown:
                resume, value = inner.athrow, thrown
    except StopAsyncIteration:
        pass
    except BaseException as error:
        await run_async(span.close(None, error))
        raise
    await run_async(span.close(None, None))


class Invocation:
    """One call of a decorated function: its span, if any, and how to run the function."""

    def __init__(self, span: Span | None, body: Callable[[], Any]) -> None:
        self.span, self.body = span, body

    def rescue(self, error: Exception) -> Any:
        """What the caller gets in place of `error`."""
        raise error

    def finish(self, result: Any) -> Any:
        """What the caller gets in place of `result`."""
        return result

    def run(self, within: Callable[[Span, Callable[[], Any]], Any]) -> Any:
        return self.body() if self.span is None else within(self.span, self.body)


def decorate(function: F, invoke: Callable[[tuple[Any, ...], dict[str, Any]], Invocation]) -> F:
    """Wrap `function`, keeping it sync, async or a generator, since frameworks inspect that."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        invocation = invoke(args, kwargs)
        try:
            result = invocation.run(call_within)
            return (
                rescued(invocation, result)
                if isinstance(result, CoroutineType)
                else invocation.finish(result)
            )
        except Exception as error:
            return invocation.rescue(error)

    async def rescued(invocation: Invocation, result: Awaitable[Any]) -> Any:
        try:
            return await result
        except Exception as error:
            return invocation.rescue(error)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        invocation = invoke(args, kwargs)
        try:
            return invocation.finish(await invocation.run(await_within))
        except Exception as error:
            return invocation.rescue(error)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        invocation = invoke(args, kwargs)
        try:
            return (yield from invocation.run(iterate_within))
        except Exception as error:
            yield invocation.rescue(error)

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        invocation = invoke(args, kwargs)
        inner = invocation.run(aiterate_within)
        resume, value = inner.asend, None
        try:
            while True:
                item = await resume(value)
                try:
                    resume, value = inner.asend, (yield item)
                except BaseException as thrown:  # GeneratorExit too: it closes `inner`.
                    resume, value = inner.athrow, thrown
        except StopAsyncIteration:
            return
        except Exception as error:
            yield invocation.rescue(error)

    def is_kind(test: Callable[[Any], bool]) -> bool:
        return test(function) or test(type(function).__call__)

    wrapper: Callable[..., Any] = plain
    if is_kind(inspect.isasyncgenfunction):
        wrapper = async_generator
    elif is_kind(inspect.isgeneratorfunction):
        wrapper = generator
    elif is_kind(inspect.iscoroutinefunction):
        wrapper = coroutine
    return cast(F, functools.wraps(function)(wrapper))
