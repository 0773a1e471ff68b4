"""Gates the OpenAI Agents tools that run locally but are not functions: shell, patch and custom."""

import copy
import dataclasses
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import agents

from ...core.runs.run import Run
from ...core.tools.base import Arguments, SchemaTool, Tool
from ...core.util.steps import call as call_user
from ...core.util.steps import run_async
from ...core.util.values import result_text
from ..calls import FrameworkCall, field_of
from ..drift import note_gated
from ..lookup import look_up_agent
from ..owners import set_owner

ACTIONS = [f"{kind}Action.execute" for kind in ("Shell", "LocalShell", "ApplyPatch", "CustomTool")]
_TEXT = {"type": "string"}
_WORDS = {"type": "array", "items": _TEXT}
_MAYBE = {"type": ["string", "null"]}
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "ShellTool": {"commands": _WORDS},
    "LocalShellTool": {"command": _WORDS, "env": {}, "working_directory": _MAYBE, "user": _MAYBE},
    "ApplyPatchTool": {"type": _TEXT, "path": _TEXT, "diff": _MAYBE, "move_to": _MAYBE},
    "CustomTool": {"input": _TEXT},
}
_OPERATIONS = ("create_file", "update_file", "delete_file")


def describe(tool: Any) -> Tool | None:
    """`None` for a tool of another kind, or a shell that is hosted."""
    for kind, properties in _ARGUMENTS.items():
        if isinstance(tool, getattr(agents, kind)) and getattr(tool, "executor", True):
            worker = getattr(tool, "editor", None) or getattr(tool, "executor", tool)
            described = SchemaTool(tool.name, {"properties": properties})
            owner = getattr(worker, "__self__", worker)
            return set_owner(described, owner, field_of(tool, "description"))
    return None


def execute(proceed: Any, action: Any, /, *, agent: Any, call: Any, **others: Any) -> Any:
    """Run the action on a copy of the tool, whose executor goes through the gate first."""
    field = next(name for name in vars(call) if name.endswith("_tool"))
    tool = getattr(call, field)
    if (gated := look_up_agent(agent, agent.name)) and (described := describe(tool)):
        note_gated(run := gated.run(), tool.name)  # The SDK may reject it before the executor.
        gate = _Gate(run, tool, described, field_of(call.tool_call, "call_id"))
        call = copy.copy(call)
        setattr(call, field, gate.gated_tool())
    return proceed(action, agent=agent, call=call, **others)


class _Call(FrameworkCall):
    def annotate(self, result: Any, note: str) -> Any:
        if isinstance(result, agents.ShellResult):
            noted = [agents.ShellCommandOutput(stdout=note), *result.output]
            return dataclasses.replace(result, output=noted)
        if isinstance(result, agents.ApplyPatchResult | dict):
            output = super().annotate(field_of(result, "output") or "", note)
            return agents.ApplyPatchResult(status=field_of(result, "status"), output=output)
        return super().annotate(result or "", note)


class _FailingCall(_Call):
    """For tools whose errors the SDK reports to the model. Returned text would count as success."""

    def refuse(self, text: str) -> Any:
        raise RuntimeError(text)


class _ShellCall(_FailingCall):
    def respond(self, value: Any) -> Any:
        outcome = agents.ShellCallOutcome(type="exit", exit_code=0)
        return agents.ShellResult([agents.ShellCommandOutput(result_text(value), outcome=outcome)])


class _PatchCall(_FailingCall):
    def respond(self, value: Any) -> Any:
        return agents.ApplyPatchResult(status="completed", output=result_text(value))


@dataclasses.dataclass
class _Gate:
    run: Run
    tool: Any
    described: Tool
    call_id: str | None

    def gated_tool(self) -> Any:
        tool = copy.copy(self.tool)
        if isinstance(tool, agents.ApplyPatchTool):
            tool.editor = SimpleNamespace(**dict.fromkeys(_OPERATIONS, self._patch))
        elif isinstance(tool, agents.CustomTool):
            tool.on_invoke_tool = self._custom
        else:
            tool.executor = self._shell
        return tool

    async def _shell(self, request: Any) -> Any:
        def invoke(given: Arguments) -> Any:
            data = _with(request.data, {"action": _with(request.data.action, given)})
            return self.tool.executor(_with(request, {"data": data}))

        kind = _ShellCall if isinstance(self.tool, agents.ShellTool) else _Call
        return await self._perform(kind, request.data.action, invoke)

    async def _patch(self, operation: Any) -> Any:
        def invoke(given: Arguments) -> Any:
            method = _OPERATIONS[_OPERATIONS.index(given["type"])]
            return getattr(self.tool.editor, method)(_with(operation, given))

        return await self._perform(_PatchCall, operation, invoke)

    async def _custom(self, context: Any, text: str) -> Any:
        def invoke(given: Arguments) -> Any:
            return self.tool.on_invoke_tool(context, given["input"])

        return await self._perform(_Call, {"input": text}, invoke)

    async def _perform(
        self, kind: type[_Call], source: Any, invoke: Callable[[Arguments], Any]
    ) -> Any:
        asked = {name: field_of(source, name) for name in self.described.parameters or ()}
        call = kind(self.run, self.described, asked, call_id=self.call_id)
        return await call.aperform(lambda given: run_async(call_user(invoke, given)))


def _with(thing: Any, changes: Arguments) -> Any:
    changed = copy.copy(thing)
    for name, value in changes.items():
        setattr(changed, name, value)
    return changed
