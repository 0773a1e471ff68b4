"""Claude Code's tools: their arguments, and the forms of their results."""

import os
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from ...core.tools.base import Arguments, InvalidCall, SchemaTool, Tool
from ...core.util.values import result_text
from ..owners import hints_in

# The SDK does not list them. Any other tool is gated too, with no check of its arguments' names.
_BUILTINS = {
    "Agent": "description prompt subagent_type model effort run_in_background:boolean isolation",
    "Bash": "command timeout:number description run_in_background:boolean "
    "dangerouslyDisableSandbox:boolean",
    "Edit": "file_path old_string new_string replace_all:boolean",
    "Glob": "pattern path",
    "Grep": "pattern path glob output_mode type head_limit:number offset:number context:number "
    "multiline:boolean -A:number -B:number -C:number -i:boolean -n:boolean -o:boolean",
    "Read": "file_path offset:integer limit:integer pages allow_large:boolean",
    "WebFetch": "url prompt offset:integer",
    "WebSearch": "query allowed_domains:array blocked_domains:array",
    "Write": "file_path content",
}
ANSWER_TOOL = "StructuredOutput"  # It only validates the final answer.


def builtin_tools() -> list[Tool]:
    return [_builtin(name) for name in _BUILTINS]


def _builtin(name: str) -> Tool:
    pairs = (word.partition(":") for word in _BUILTINS[name].split())
    properties = {argument: {"type": kind or "string"} for argument, _, kind in pairs}
    return SchemaTool(name, {"properties": properties})


def is_served(data: Mapping[str, Any]) -> bool:
    """Whether a hook's input is about a tool of an MCP server."""
    return bool(data.get("mcp_server")) or data["tool_name"].startswith("mcp__")


class _OwnTool(SchemaTool):
    """The SDK checks the schema of a tool in this process, whether or not there are rules."""

    def bind(self, given: Arguments) -> Arguments:
        if cause := self.mismatch(received := super().bind(given)):
            raise InvalidCall(cause)
        return received


def describe(data: Mapping[str, Any], listed: Mapping[str, Any]) -> Tool:
    """`data` is a hook's input, and `listed` what the tool's MCP server says of it."""
    name = data["tool_name"]
    if is_served(data):
        is_own = (data.get("mcp_server") or {}).get("source") == "sdk"
        tool: Tool = (_OwnTool if is_own else SchemaTool)(name, listed.get("inputSchema") or {})
        tool.description, tool.hints = listed.get("description", ""), hints_in(listed)
        tool.is_remote = not is_own
        return tool
    tool = _builtin(name) if name in _BUILTINS else Tool(name)
    if os.path.realpath(folder := data.get("cwd") or ".") != os.getcwd():
        tool.owner = SimpleNamespace(cwd=folder)  # A relative path starts there.
    return tool


def output_of(data: Mapping[str, Any]) -> Any:
    """A result as text if that is all that the model gets of it, and otherwise whole."""
    name, response = data["tool_name"], data.get("tool_response")
    if name == "Agent" and isinstance(response, dict):
        response = response.get("content", response)
    if isinstance(response, list) and all(_is_text(block) for block in response):
        return "\n".join(block["text"] for block in response)
    if name == "Bash" and isinstance(response, dict) and not response.get("isImage"):
        return "\n".join(filter(None, (response.get("stdout"), response.get("stderr"))))
    if name == "Read" and _is_text(response):
        return data["tool_response"]["file"]["content"]
    return response


def _is_text(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") == "text"


def _file(data: Mapping[str, Any], text: str) -> Any:
    lines = text.count("\n") + 1
    counts = {"numLines": lines, "startLine": 1, "totalLines": lines}
    return {
        "type": "text",
        "file": {"filePath": data["tool_input"]["file_path"], "content": text, **counts},
    }


def _report(data: Mapping[str, Any], text: str) -> Any:
    response = data["tool_response"]
    return (
        {**response, "content": [{"type": "text", "text": text}]} if "content" in response else None
    )


# Claude Code keeps a built-in tool's own result unless its replacement has that tool's form.
_FORMS: dict[str, Callable[[Mapping[str, Any], str], Any]] = {
    "Agent": _report,
    "Bash": lambda data, text: {"stdout": text, "stderr": "", "interrupted": False},
    "Glob": lambda data, text: {
        "filenames": [text],
        "numFiles": 1,
        "durationMs": 0,
        "truncated": False,
    },
    "Grep": lambda data, text: {"mode": "content", "content": text, "numFiles": 0, "filenames": []},
    "Read": _file,
    "WebFetch": lambda data, text: {**data["tool_response"], "result": text},
}


def in_own_form(data: Mapping[str, Any], value: Any) -> Any:
    """What replaces the result in a hook's input, or `None` if nothing can, as for any error."""
    if "tool_response" not in data:
        return None
    text = result_text(value)
    if is_served(data):
        return [{"type": "text", "text": text}]
    form = _FORMS.get(data["tool_name"])
    return form(data, text) if form else None
