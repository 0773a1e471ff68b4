"""A `tools/call` request at the gate, on either side of MCP.

Messages are read and made by their names on the wire, which both major versions of `mcp` know.
"""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from mcp.types import CallToolResult

from ...core.errors import RunStopped, ToolDenied
from ...core.gate import model_text
from ...core.gate.tool_call import ToolCall, enclosing_call
from ...core.policy.scopes import Scope, hooks_in, is_gated
from ...core.runs.run import SessionProtocol
from ...core.tools.base import Arguments, SchemaTool, Tool, schema_errors
from ...core.util.values import parse_json, result_text
from ..base import Adapter
from ..calls import FrameworkCall
from ..lookup import GatedAgent
from ..owners import hints_in
from ..results import has_arguments

Invoke = Callable[[Arguments], Awaitable[Any]]
_TAKEN = "_agentnotify_mcp_scopes"
_USED = "_agentnotify_mcp_approval_used"


class MCPAdapter(Adapter):
    def __init__(self, agent: Any, session: SessionProtocol) -> None:
        super().__init__(agent, session)
        own_name = self.scope.own_name
        self.scope = Scope(self.name_of(agent))  # Not an `AgentScope`: it has no sub-agents.
        self.scope.own_name = own_name

    def own_tools(self) -> list[Tool]:
        return []

    def may_have_tool(self, glob: str) -> bool:
        return True


class ServerAdapter(MCPAdapter):
    def attach(self) -> None:
        """A server seldom has a terminal, so by default its prompts wait for the inbox."""
        if not any(each.options.unattended for each in (self.scope, self.session.scope)):
            self.scope.options = self.scope.options.updated({"unattended": "wait"})
        super().attach()


def on_the_wire(message: Any) -> dict[str, Any]:
    return dict(message.model_dump(mode="json", by_alias=True, exclude_none=True))


def described(listed: Mapping[str, Any], tool: Tool | None = None) -> Tool:
    """The tool of an entry of `tools/list`. `tool` is given if more is known of its arguments."""
    tool = tool or SchemaTool(listed["name"], listed.get("inputSchema") or {})
    tool.description, tool.hints = listed.get("description", ""), hints_in(listed)
    return tool


class Call(FrameworkCall):
    """Its results are `CallToolResult`s."""

    output_schema: Mapping[str, Any] | None = None
    is_checked = False  # Whether the receiver refuses a success that does not fit that schema.

    def read(self, result: Any) -> tuple[Any, str | None]:
        sent = on_the_wire(result)
        blocks, structured = sent.pop("content"), sent.get("structuredContent")
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        if sent.get("isError") and structured is None:
            return None, text or "The tool failed."
        is_text = all(block["type"] == "text" for block in blocks)
        copies = (None, parse_json(text), {"result": text}, {"result": parse_json(text)})
        if is_text and structured in copies:
            return text, None
        whole = {"content": blocks, **({} if structured is None else {"data": structured})}
        return (None, result_text(whole)) if sent.get("isError") else (whole, None)

    def refuse(self, text: str) -> Any:
        return error_result(text)

    def respond(self, value: Any) -> Any:
        text, schema = result_text(value), self.output_schema
        data = parse_json(text)
        forms = (data, {"result": text if isinstance(value, str) else data}, {"result": data})
        objects = [form for form in forms if isinstance(form, dict)]
        fitting = (
            next((it for it in objects if not any(schema_errors(schema, it))), None)
            if schema
            else None
        )
        if schema and fitting is None and self.is_checked:
            return error_result(model_text.given_as_error(self.tool.name, text))
        return _result(text, structuredContent=fitting)

    def annotate(self, result: Any, note: str) -> Any:
        if not hasattr(result, "content"):  # The server asks for input first.
            return result
        return result.model_copy(update={"content": [*_result(note).content, *result.content]})


def _result(text: str, **more: Any) -> Any:
    return CallToolResult.model_validate({"content": [{"type": "text", "text": text}], **more})


def error_result(text: str) -> Any:
    return _result(text, isError=True)


async def gate(
    adapters: list[Adapter],
    tool: Tool,
    listed: Mapping[str, Any],
    given: Arguments,
    invoke: Invoke,
    kind: type[Call] = Call,
) -> Any:
    """Gate the call under the rules of `adapters`. One that has passed another gate asks once."""
    scopes = [adapter.scope for adapter in adapters]
    outer = _same_call(tool.name, given, scopes[-1])
    has_same_name = outer is not None and outer.tool.name == tool.name
    if has_same_name and not is_gated(scopes) and not hooks_in(scopes):
        return await invoke(given)
    run = GatedAgent(adapters[-1].session, scopes[-1], scopes).run()
    status: Any = outer and ("approved" if _take_approval(outer) else "unasked")
    call = kind(run, tool, given, guard_status=status)
    if outer is not None:
        call.limit_rules_to(scopes if has_same_name else [*run.session.scopes(), *scopes])
    call.output_schema = listed.get("outputSchema")
    return await call.aperform(invoke)


def _same_call(name: str, given: Arguments, scope: Scope) -> ToolCall | None:
    """The enclosing call, if this is the request that carries it out. That is true of only one."""
    call = enclosing_call()
    if call is None or not call.is_running:
        return None
    # A framework may put the server's name before that of a tool that it serves.
    is_prefixed = call.tool.is_remote and re.fullmatch(rf".+[\W_]{re.escape(name)}", call.tool.name)
    if not (is_prefixed or call.tool.name == name):
        return None
    sent = {key: value for key, value in call.given.items() if value is not None or key in given}
    is_same = has_arguments(given, sent) and has_arguments({**call.received, **sent}, given)
    taken = vars(call).setdefault(_TAKEN, set())
    if not is_same or scope in taken:
        return None
    taken.add(scope)
    return call


def _take_approval(call: ToolCall) -> bool:
    """One yes sends one request, to one server."""
    is_first, vars(call)[_USED] = _USED not in vars(call), True
    return is_first and call.is_approved


async def gate_on_server(work: Awaitable[Any], name: str, kind: Callable[[str], Any]) -> Any:
    """Stop ends the call, and must not end the server."""
    try:
        return await work
    except RunStopped:
        return kind(model_text.refusal(name, "stopped", ""))
    except ToolDenied as refusal:
        return kind(str(refusal))
