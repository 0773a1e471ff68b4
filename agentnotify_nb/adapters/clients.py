"""The adapter for OpenAI and Anthropic clients. It reports model calls; a client runs no tools."""

import functools
import inspect
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import suppress
from typing import Any

from ..core.events import MessageAdded
from ..core.gate.model_call import Generation
from ..core.policy.scopes import Scope
from ..core.runs.run import Run, SessionProtocol, run_here
from ..core.tools.base import Tool
from ..core.util.patch import patch
from ..core.util.steps import Steps, call, run_async, run_sync
from .base import Adapter, copy_watched, watchers
from .calls import field_of, text_in
from .patching import Patches
from .replies import Reader, reader_for


class ClientAdapter(Adapter):
    patches = Patches("", "", tested=0)  # Empty: `attach` patches the client's own class.

    def __init__(self, agent: Any, session: SessionProtocol) -> None:
        super().__init__(agent, session)
        self.scope = Scope(self.name_of(agent))  # Not an `AgentScope`: a client has no sub-agents.

    @staticmethod
    def name_of(agent: Any) -> str:
        return type(agent).__name__

    @property
    def cannot_gate(self) -> str:
        return (
            f"{self.name_of(self.agent)} is a client and runs no tools, so rules would do nothing. "
            "Watch it without them, and put @guard on the functions that your loop calls."
        )

    def own_tools(self) -> list[Tool]:
        return []

    def attach(self) -> None:
        kind = type(self.agent)
        patch(kind, "request", _request)  # Every endpoint goes through this.
        patch(kind, "copy", copy_watched)
        patch(kind, "with_options", copy_watched)
        self.mark()


def _request(proceed: Any, client: Any, /, cast_to: Any, options: Any, **others: Any) -> Any:
    send = functools.partial(proceed, client, cast_to, options, **others)
    adapters, here = watchers(client), run_here()
    reader = reader_for(options.method, options.url) if adapters else None
    # A watched agent that calls its model through this client reports the call itself.
    if reader is None or (here is not None and here.is_generating() and here.owner.kind == "agent"):
        return send()
    scopes = [adapter.scope for adapter in adapters]
    run = Run(adapters[-1].session, "implicit", scopes[-1], outer=scopes)
    exchange = _Exchange(run, reader, options)
    return exchange.asend(send) if inspect.iscoroutinefunction(proceed) else exchange.send(send)


def _new_prompt(messages: Any) -> str:
    """What the user says at the end of a request. Anthropic sends tools' results in that role."""
    if isinstance(messages, str):
        return messages
    last = messages[-1] if isinstance(messages, list | tuple) and messages else None
    content = field_of(last, "content") if field_of(last, "role") == "user" else None
    if isinstance(content, list | tuple):
        content = [part for part in content if field_of(part, "type") != "tool_result"]
    return text_in(content)


class _Exchange:
    """One model request. A streamed one ends when its stream is exhausted, closed or dropped."""

    def __init__(self, run: Run, reader: Reader, options: Any) -> None:
        body = options.json_data
        self._run, self._reader, self._is_reading = run, reader, False
        self._streams = bool(field_of(body, "stream"))
        # With `with_streaming_response` the caller reads the body, which can be read only once.
        self._is_unread = field_of(options.headers, "X-Stainless-Raw-Response") == "stream"
        messages = field_of(body, "messages") or field_of(body, "input") or ()
        self._generation = Generation(
            run,
            lambda _: reader.reply(),
            model=field_of(body, "model"),
            messages=[messages] if isinstance(messages, str) else messages,
            tools=field_of(body, "tools") or (),
            unwind=lambda _: run.halted.exception(),  # type: ignore[union-attr]
        )
        self._prompt = _new_prompt(messages)
        if self._streams:
            reader.on_text = self._generation.add_text

    def _open(self) -> Steps[None]:
        if self._prompt and not self._run.halted:
            yield from self._run.report(MessageAdded(role="user", content=self._prompt))
        yield from self._generation.open()

    def send(self, request: Any) -> Any:
        run_sync(self._open())
        try:
            result = request()
        except BaseException as error:
            run_sync(self._end(error))
            raise
        if (stream := run_sync(self._receive(result))) is not None:
            stream._iterator = self._follow(stream._iterator)
            next(stream._iterator)
            patch(stream.response, "close", self._close)
        return result

    async def asend(self, request: Any) -> Any:
        await run_async(self._open())
        try:
            result = await request()
        except BaseException as error:
            await run_async(self._end(error))
            raise
        if (stream := await run_async(self._receive(result))) is not None:
            stream._iterator = self._afollow(stream._iterator)
            await anext(stream._iterator)
            patch(stream.response, "aclose", self._aclose)
        return result

    def _receive(self, result: Any) -> Steps[Any]:
        """Return the response's stream if it has one. Otherwise read the reply and end the call."""
        with suppress(Exception):  # The caller gets the same error when parsing the response.
            if hasattr(result, "http_response") and (self._streams or not self._is_unread):
                result = yield from call(result.parse)  # A raw response caches the result.
            if self._streams and hasattr(result, "_iterator"):
                return result
            self._reader.take_whole(result)
        yield from self._end(None)
        return None

    def _follow(self, items: Iterator[Any]) -> Generator[Any, None, None]:
        try:
            yield None  # Primed by `send`, so that dropping the stream unread ends the call.
            self._is_reading = True
            for item in items:
                yield self._seen(item)
                self._is_reading = True
        except BaseException as error:
            run_sync(self._end(error))
            raise
        run_sync(self._end(None))

    async def _afollow(self, items: Any) -> AsyncGenerator[Any, None]:
        try:
            yield None
            self._is_reading = True
            async for item in items:
                yield self._seen(item)
                self._is_reading = True
        except BaseException as error:
            await run_async(self._end(error))
            await items.aclose()
            raise
        await run_async(self._end(None))

    def _seen(self, item: Any) -> Any:
        self._is_reading = False
        with suppress(Exception):  # An event in an unknown format must still reach the caller.
            self._reader.take(item)
        return item

    # The SDK also closes the response during a failing read. That read then ends the call.
    def _close(self, proceed: Any, /, **others: Any) -> None:
        proceed(**others)
        if not self._is_reading:
            run_sync(self._end(None))

    async def _aclose(self, proceed: Any, /, **others: Any) -> None:
        await proceed(**others)
        if not self._is_reading:
            await run_async(self._end(None))

    def _end(self, error: BaseException | None) -> Steps[None]:
        before = self._run.halted
        yield from self._generation.close(None, None if isinstance(error, GeneratorExit) else error)
        if error is None and before is None:
            self._run.raise_if_halted()  # A hook failed on the end event.
