"""Builds a `Reply` from an OpenAI or Anthropic response, either whole or from streamed events."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ...core.gate.model_call import Reply, requested_call
from ..calls import field_of, text_in, tokens_in


class Reader(ABC):
    """`on_text` gets each piece of a streamed reply's text."""

    def __init__(self) -> None:
        self.on_text: Callable[[str], object] = str
        self._reply, self._text = Reply(), list[str]()
        self._calls: dict[Any, dict[str, Any]] = defaultdict(lambda: {"text": []})

    @abstractmethod
    def take_whole(self, response: Any) -> None: ...

    @abstractmethod
    def take(self, event: Any) -> None: ...

    def _add_text(self, piece: str) -> None:
        self._text.append(piece)
        self.on_text(piece)

    def reply(self) -> Reply:
        self._reply.content = "".join(self._text)
        self._reply.tool_calls = [
            requested_call(
                call.get("id"), call.get("name"), "".join(call["text"]) or call.get("input")
            )
            for call in self._calls.values()
        ]
        return self._reply


class _ChatCompletions(Reader):
    def take_whole(self, response: Any) -> None:
        self.take(response)

    def take(self, event: Any) -> None:
        if event.usage is not None:
            self._reply.input_tokens = event.usage.prompt_tokens
            self._reply.output_tokens = event.usage.completion_tokens
        for choice in (choice for choice in event.choices if not choice.index):
            message = field_of(choice, "delta") or field_of(choice, "message")
            self._add_text(field_of(message, "content") or field_of(choice, "text") or "")
            self._reply.finish_reason = choice.finish_reason or self._reply.finish_reason
            for at, asked in enumerate(field_of(message, "tool_calls") or ()):
                call = self._calls[at if (index := field_of(asked, "index")) is None else index]
                function = field_of(asked, "function")
                call["id"] = asked.id or call.get("id")
                call["name"] = field_of(function, "name") or call.get("name")
                call["text"].append(field_of(function, "arguments") or "")


class _Responses(Reader):
    def take_whole(self, response: Any) -> None:
        self._reply.input_tokens, self._reply.output_tokens = tokens_in(response.usage)
        self._reply.finish_reason = response.status
        self._reply.error = field_of(response.error, "message")
        self._text = [text_in(item) for item in response.output if item.type == "message"]
        for item in (item for item in response.output if item.type == "function_call"):
            self._calls[item.call_id].update(id=item.call_id, name=item.name, input=item.arguments)

    def take(self, event: Any) -> None:
        if event.type == "response.output_text.delta":
            self._add_text(event.delta)
        elif event.type in ("response.completed", "response.incomplete", "response.failed"):
            self.take_whole(event.response)


class _Messages(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._input: dict[str, int] = {}

    def take_whole(self, response: Any) -> None:
        self._count(response.usage, is_final=True)
        self._reply.finish_reason = response.stop_reason
        for at, block in enumerate(response.content):
            self._begin(at, block)

    def take(self, event: Any) -> None:
        if event.type == "message_start":
            self._count(event.message.usage, is_final=False)
        elif event.type == "message_delta":
            self._count(event.usage, is_final=True)
            self._reply.finish_reason = event.delta.stop_reason
        elif event.type == "content_block_start":
            self._begin(event.index, event.content_block)
        elif event.type == "content_block_delta" and event.index in self._calls:
            self._calls[event.index]["text"].append(event.delta.partial_json)
        elif event.type == "content_block_delta":
            self._add_text(field_of(event.delta, "text") or "")

    def _begin(self, at: int, block: Any) -> None:
        if block.type == "text":
            self._add_text(block.text)
        elif block.type == "tool_use":
            self._calls[at].update(id=block.id, name=block.name, input=block.input)

    def _count(self, usage: Any, *, is_final: bool) -> None:
        # Anthropic leaves cached tokens out of `input_tokens`; the other providers do not.
        for name in ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"):
            self._input[name] = field_of(usage, name) or self._input.get(name, 0)
        self._reply.input_tokens = sum(self._input.values())
        if is_final:  # The count at a stream's start is a placeholder.
            self._reply.output_tokens = field_of(usage, "output_tokens")


_ENDPOINTS: dict[str, type[Reader]] = {
    "/chat/completions": _ChatCompletions,
    "/completions": _ChatCompletions,
    "/responses": _Responses,
    "/v1/messages": _Messages,
}


def reader_for(method: str, url: str) -> Reader | None:
    """`None` for a request that is not a model call."""
    kind = _ENDPOINTS.get(url.partition("?")[0]) if method.lower() == "post" else None
    return kind() if kind else None
