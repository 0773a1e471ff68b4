"""Builds a `Reply` from an OpenAI or Anthropic response, either whole or from streamed events."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ..core.gate.model_call import Reply, requested_call
from .calls import field_of, text_in
from .usage import Usage, anthropic_usage, usage_in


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

    def _count(self, usage: Usage) -> None:
        vars(self._reply).update(usage._asdict())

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
            self._count(usage_in(event.usage))
        for choice in (choice for choice in event.choices if not choice.index):
            message = field_of(choice, "delta") or field_of(choice, "message")
            self._add_text(field_of(message, "content") or field_of(choice, "text") or "")
            self._reply.finish_reason = choice.finish_reason or self._reply.finish_reason
            for at, asked in enumerate(field_of(message, "tool_calls") or ()):
                call = self._calls[at if (index := field_of(asked, "index")) is None else index]
                function, custom = field_of(asked, "function"), field_of(asked, "custom")
                call["id"] = asked.id or call.get("id")
                call["name"] = field_of(function or custom, "name") or call.get("name")
                if custom is not None:
                    so_far = call.setdefault("input", {"input": ""})
                    so_far["input"] += field_of(custom, "input") or ""
                call["text"].append(field_of(function, "arguments") or "")


class _Responses(Reader):
    def take_whole(self, response: Any) -> None:
        self._count(usage_in(response.usage))
        self._reply.finish_reason = response.status
        self._reply.error = field_of(response.error, "message")
        self._text = [text_in(item) for item in response.output if item.type == "message"]
        for item in response.output:
            if item.type in ("function_call", "custom_tool_call"):
                given = item.arguments if item.type == "function_call" else {"input": item.input}
                self._calls[item.call_id].update(id=item.call_id, name=item.name, input=given)

    def take(self, event: Any) -> None:
        if event.type == "response.output_text.delta":
            self._add_text(event.delta)
        elif event.type in ("response.completed", "response.incomplete", "response.failed"):
            self.take_whole(event.response)


class _Compaction(_Responses):
    """Its output is the conversation made shorter, and no reply."""

    def take_whole(self, response: Any) -> None:
        self._count(usage_in(response.usage))
        self._reply.finish_reason = "compaction"


class Messages(Reader):
    """Anthropic's. It takes objects or dicts."""

    def __init__(self) -> None:
        super().__init__()
        self._usage: dict[str, Any] = {}

    def take_whole(self, response: Any) -> None:
        self._update_usage(field_of(response, "usage"), is_final=True)
        self._reply.finish_reason = field_of(response, "stop_reason")
        for at, block in enumerate(field_of(response, "content")):
            self._begin(at, block)

    def take(self, event: Any) -> None:
        kind, index, delta = (field_of(event, name) for name in ("type", "index", "delta"))
        if kind == "message_start":
            self._update_usage(field_of(field_of(event, "message"), "usage"), is_final=False)
        elif kind == "message_delta":
            self._update_usage(field_of(event, "usage"), is_final=True)
            self._reply.finish_reason = field_of(delta, "stop_reason")
        elif kind == "content_block_start":
            self._begin(index, field_of(event, "content_block"))
        elif kind == "content_block_delta" and index in self._calls:
            self._calls[index]["text"].append(field_of(delta, "partial_json") or "")
        elif kind == "content_block_delta":
            self._add_text(field_of(delta, "text") or "")

    def _begin(self, at: int, block: Any) -> None:
        if field_of(block, "type") == "text":
            self._add_text(field_of(block, "text"))
        elif field_of(block, "type") == "tool_use":
            self._calls[at].update({key: field_of(block, key) for key in ("id", "name", "input")})

    def _update_usage(self, usage: Any, *, is_final: bool) -> None:
        """A stream's last usage has only what has changed. Its first output is a placeholder."""
        self._usage.update((name, value) for name, value in dict(usage or {}).items() if value)
        counted = anthropic_usage(self._usage)
        self._count(counted if is_final else counted._replace(output_tokens=None))


_ENDPOINTS: dict[str, type[Reader]] = {
    "/chat/completions": _ChatCompletions,
    "/completions": _ChatCompletions,
    "/responses": _Responses,
    "/responses/compact": _Compaction,
    "/v1/messages": Messages,
}


def reader_for(method: str, url: str) -> Reader | None:
    """`None` for a request that is not a model call."""
    kind = _ENDPOINTS.get(url.partition("?")[0]) if method.lower() == "post" else None
    return kind() if kind else None
