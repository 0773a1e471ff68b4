"""The two kinds of tool call in a graph: by a `ToolNode`, and by a node's own code."""

from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.types import Command

from ...core.errors import ToolDenied
from ...core.gate.tool_call import enclosing_call
from ...core.runs.run import Run
from ...core.tools.base import Arguments, RejectingTool, Tool
from ...core.util.values import result_text
from ..calls import FrameworkCall
from ..results import has_arguments, was_requested
from .callbacks import UNPARSED, text_of
from .tools import SingleInput, describe


def is_admitted(run: Run, tool: Any, given: Any) -> bool:
    """Whether this very call has passed the gate, as in a `ToolNode` or behind a proxy tool."""
    call = enclosing_call()
    if call is None or call.run.owner is not run.owner or call.tool.name != tool.name:
        return False
    if isinstance(given, str):
        given = dict.fromkeys(list(call.given)[:1], given)
    return has_arguments(given, call.given)


class _Call(FrameworkCall):
    source: Any  # The LangChain tool.

    def __init__(self, run: Run, tool: Tool, given: Arguments, call_id: str | None) -> None:
        if UNPARSED in given:
            tool = RejectingTool.unparsed(tool.name)
        given = tool.named(given) if isinstance(tool, SingleInput) else given
        super().__init__(run, tool, given, call_id=call_id)

    def read(self, result: Any) -> tuple[Any, str | None]:
        for message in list(_tool_messages(result))[-1:]:
            if message.status == "error":
                return None, text_of(message)
            blocks = message.content if isinstance(message.content, list) else ()
            is_text = all(isinstance(it, str) or it.get("type") == "text" for it in blocks)
            return text_of(message) if is_text else blocks, None
        return result, None

    def refuse(self, text: str) -> Any:
        text = self._own_error_text() or text
        return ToolMessage(text, name=self.tool.name, tool_call_id=self.id, status="error")

    def respond(self, value: Any) -> Any:
        return ToolMessage(result_text(value), name=self.tool.name, tool_call_id=self.id)

    def _own_error_text(self) -> str | None:
        """What the tool's `handle_validation_error` says, if it is text or a function."""
        error = self.invalid and self.invalid.__cause__
        handler = self.source.handle_validation_error if hasattr(error, "errors") else None
        text = handler(error) if callable(handler) else handler
        return text if isinstance(text, str) else None

    def annotate(self, result: Any, note: str) -> Any:
        for message in list(_tool_messages(result))[-1:]:
            if isinstance(message.content, str):
                message.content = super().annotate(message.content, note)
            else:
                message.content = [{"type": "text", "text": note}, *message.content]
        return super().annotate(result, note) if isinstance(result, str) else result


class NodeCall(_Call):
    def __init__(self, run: Run, node: Any, request: Any) -> None:
        self._request, asked = request, request.tool_call

        def injected(given: Arguments) -> Any:
            call = {**asked, "args": given}
            return node._inject_tool_args(call, request.runtime, request.tool)["args"]

        if request.tool is None:
            tool: Tool = RejectingTool.unknown(asked["name"], node.tools_by_name)
        else:
            tool = describe(request.tool, injected, asked.get("id"))
        super().__init__(run, tool, asked["args"], asked.get("id"))
        self.source = request.tool
        self.is_filtered = bool(node._wrap_tool_call or node._awrap_tool_call)

    def admitted(self, given: Arguments) -> Any:
        return self._request.override(tool_call={**self._request.tool_call, "args": given})


class DirectCall(_Call):
    """A call of `tool.invoke` or the like, with a model's whole tool call, a dict or one string."""

    def __init__(self, run: Run, tool: Any, given: Any, call_id: str | None) -> None:
        self._text = given if isinstance(given, str) else None
        whole = given if isinstance(given, Mapping) else {}
        visible = tool._filter_injected_args(whole)
        self._injected = {name: whole[name] for name in whole.keys() - visible.keys()}
        described = describe(tool, lambda given: {**given, **self._injected}, call_id)
        if self._text is not None:
            visible = {next(iter(described.parameters or ()), "input"): self._text}
        super().__init__(run, described, visible, call_id)
        self._has_id = call_id is not None
        # Otherwise the result is data for the user's code, and must not be mistaken for a success.
        self._is_for_model = self._has_id or was_requested(run, tool.name)
        self.source = tool
        self.is_answer = not self._is_for_model

    def admitted(self, given: Arguments) -> Any:
        is_same_text = self._text is not None and list(given.values()) == [self._text]
        return self._text if is_same_text else {**given, **self._injected}

    def refuse(self, text: str) -> Any:
        if self._has_id:
            return super().refuse(text)
        if self._is_for_model or (self.invalid and self.source.handle_validation_error):
            return self._own_error_text() or text
        raise (self.invalid and self.invalid.__cause__) or ToolDenied(text)

    def respond(self, value: Any) -> Any:
        return super().respond(value) if self._has_id else value


def _tool_messages(result: Any) -> Iterator[ToolMessage]:
    if isinstance(result, ToolMessage):
        yield result
    elif isinstance(result, Command):
        yield from _tool_messages(result.update)
    elif isinstance(result, Mapping | list):
        for item in result.values() if isinstance(result, Mapping) else result:
            yield from _tool_messages(item)
