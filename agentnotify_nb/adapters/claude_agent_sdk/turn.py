"""One turn of a Claude Code session as a run: its model calls, sub-agents and open tool calls."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...core.errors import RunStopped
from ...core.events import GenerationEnd, GenerationStart, MessageAdded, new_id
from ...core.gate.model_call import Generation, before_model_call, requested_call
from ...core.policy.scopes import AgentScope, Scope
from ...core.runs.replies import remember_words
from ...core.util.context import Binding
from ...core.util.steps import Steps, run_async
from ..calls import FrameworkCall, text_in
from ..lookup import AgentRun, Halted
from ..replies import Messages
from ..usage import Usage, anthropic_usage, total_of


class Turn:
    def __init__(self, run: AgentRun, model: str | None) -> None:
        self.run, self.model = run, model
        self.counted: dict[str | None, list[Usage]] = defaultdict(list)  # By model.
        self.reply_has_ended = asyncio.Event()
        self.reply_has_ended.set()
        self._generation: Generation | None = None
        self._reader, self._is_streaming = Messages(), False

    def context(self) -> Binding:
        return self.run.active()

    async def before_model_call(self) -> None:
        """Wait at a budget or at Pause, and report the start. Raises `Halted`."""
        if self._generation is None:
            self._reader = reader = Messages()
            generation = Generation(
                self.run, lambda _: reader.reply(), model=self.model, unwind=Halted
            )
            await run_async(generation.open())
            self._generation, reader.on_text = generation, generation.add_text

    async def on_stream_event(self, event: Mapping[str, Any]) -> None:
        if event["type"] == "message_start":
            if self._is_streaming:
                await self._end_model_call(RuntimeError("The reply broke off, and is tried again."))
            self.model, self._is_streaming = event["message"].get("model") or self.model, True
            self.reply_has_ended.clear()
            with suppress(Halted):
                await self.before_model_call()
        self._reader.take(event)
        if event["type"] == "message_stop":
            await self._end_model_call(None)

    async def on_reply(self, frame: Mapping[str, Any]) -> None:
        """It comes for each block of a streamed reply too. Only one with an end is of use here."""
        message = frame["message"]
        if frame.get("error"):
            await self._end_model_call(RuntimeError(text_in(message)))
        elif message.get("stop_reason") and not self._is_streaming and self._generation:
            self._reader.take_whole(message)
            await self._end_model_call(None)

    async def _end_model_call(self, error: Exception | None) -> None:
        generation, self._generation, self._is_streaming = self._generation, None, False
        try:
            if generation is not None:
                generation.model, reply = self.model, self._reader.reply()
                if error is None:
                    usage = Usage(
                        reply.input_tokens, reply.output_tokens, dict(reply.cached_tokens or {})
                    )
                    self.counted[self.model].append(usage)
                await run_async(generation.close(None, error))
        finally:
            self.reply_has_ended.set()

    async def report_other_usage(self, by_model: Mapping[str, Usage]) -> None:
        """Claude Code counts its sub-agents' calls, and its own, only at the end of a turn."""
        own = total_of(usage for each in self.counted.values() for usage in each)
        is_alone = len(by_model) == 1  # Its name for a model may have a suffix that replies lack.
        for model, whole in by_model.items():
            counted = own if is_alone else total_of(self.counted.get(model.partition("[")[0], ()))
            if (rest := minus(whole, counted)).input_tokens:
                await run_async(self._report_usage(model, rest))

    def _report_usage(self, model: str, usage: Usage) -> Steps[None]:
        same: dict[str, Any] = {"generation_id": new_id("gen"), "model": model}
        said = self.run.result, self.run.stop_reason
        yield from self.run.report(GenerationStart(**same))
        end = GenerationEnd(**same, **usage._asdict(), finish_reason="other_calls")
        yield from self.run.report(end)
        self.run.result, self.run.stop_reason = said


def usage_by_model(result: Mapping[str, Any]) -> dict[str, Usage]:
    """From a turn's last message. It counts every call since the last turn's end."""
    return {
        model: anthropic_usage(
            {
                "input_tokens": used.get("inputTokens"),
                "output_tokens": used.get("outputTokens") or 0,
                "cache_read_input_tokens": used.get("cacheReadInputTokens"),
                "cache_creation_input_tokens": used.get("cacheCreationInputTokens"),
                "cache_creation": {
                    "ephemeral_1h_input_tokens": used.get("cacheCreationEphemeral1hInputTokens")
                },
            }
        )
        for model, used in (result.get("model_usage_since_last_result") or {}).items()
    }


def minus(whole: Usage, part: Usage) -> Usage:
    less = part.cached_tokens or {}
    cached = {kind: n - less.get(kind, 0) for kind, n in (whole.cached_tokens or {}).items()}
    counts = (max(0, (a or 0) - (b or 0)) for a, b in zip(whole[:2], part[:2], strict=True))
    return Usage(next(counts), next(counts), {k: n for k, n in cached.items() if n > 0} or None)


class SubAgent:
    """It runs inside the call that started it, and in the background may outlast its turn."""

    def __init__(
        self, parent: AgentRun, call: FrameworkCall | None, kind: str, prompt: str
    ) -> None:
        self._parent, self._call = parent, call
        agents = [scope for scope in parent.scopes if isinstance(scope, AgentScope)]
        with self.context():
            scope = agents[-1].child(kind) if agents else Scope(kind)
            self.run = AgentRun(parent.session, "agent", scope, description=prompt)

    def context(self) -> Binding:
        return (self._call or self._parent).active()

    async def open(self) -> None:
        with self.context(), suppress(Exception, RunStopped):  # Its calls then find it halted.
            await run_async(self.run.open())

    async def before_model_call(self) -> None:
        await run_async(before_model_call(self.run))
        if halt := self.run.halted:
            raise Halted(halt.reason)

    async def on_reply(self, message: Mapping[str, Any]) -> None:
        uses = (block for block in message["content"] if block["type"] == "tool_use")
        calls = [requested_call(use["id"], use["name"], use["input"]) for use in uses]
        text = "".join(block["text"] for block in message["content"] if block["type"] == "text")
        if text:
            self.run.result = text
            remember_words(self.run, text)
        if text or calls:
            with self.context():
                added = MessageAdded(role="assistant", content=text, tool_calls=calls)
                await run_async(self.run.report(added))

    async def close(self, error: BaseException | None = None) -> None:
        if not self.run.is_over:
            with self.context(), suppress(Exception, RunStopped):  # Its parent's run raises it.
                await run_async(self.run.close(None, error))
