"""The hooks that follow a tool: they report its result, and replace or withhold it."""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

from ...core.errors import AgentNotifyError, ToolDenied
from ...core.policy.scopes import is_gated
from ...core.tools.base import Arguments
from ...core.util.steps import run_async
from ...core.util.values import result_text
from ..calls import FrameworkCall
from . import tools
from .connection import Connection, Frame
from .hook_output import Output, context_of, output_for, specific_of
from .other_hooks import OtherHooks

_COMMON = 5  # A line of so few characters may be in any text.
_START = 200  # Of a long text, at least so much reaches the model.


class HookedCall(FrameworkCall):
    """Its result stays in Claude Code, and notes for the model go beside it."""

    note = ""
    asked: Mapping[str, Any] = {}  # The arguments before any edit.

    def annotate(self, result: Any, note: str) -> Any:
        self.note = note
        return result


class _Replacement(NamedTuple):
    call: HookedCall
    old: str
    new: str

    def is_in(self, told: str) -> bool:
        """Claude Code may number the lines and cut a long text, so no two are compared whole."""
        kept = {line.strip() for line in self.new.splitlines()}
        removed = {line.strip() for line in self.old.splitlines()} - kept
        telling = (line for line in removed if len(line) > _COMMON and line not in self.new)
        first = self.new.strip().partition("\n")[0].strip()[:_START]
        return first in told and not any(line in told for line in telling)


class ResultHooks:
    def __init__(self, connection: Connection, others: OtherHooks) -> None:
        self._connection, self._others = connection, others
        self._held: set[str] = set()  # The ids of calls whose results may yet be replaced.
        self._replaced: dict[str, _Replacement] = {}

    def expect(self, call: HookedCall) -> None:
        if call.may_be_withheld:
            self._held.add(call.id)

    async def check_told(self, id: str, told: str) -> None:
        """`told` is what the model is about to read of this call."""
        self._held.discard(id)
        replaced = self._replaced.pop(id, None)
        if replaced and not replaced.is_in(told):
            await self._keep_from_model(replaced.call, "it did not take the replacement")

    async def their_hook(self, callback: Any, data: Frame, *args: Any) -> Any:
        """If the result may be replaced, the gate's hook answers for this one, and so is last."""
        if (id := data["tool_use_id"]) not in self._held:
            output = await callback(data, *args)
            return {} if id in self._replaced else output
        await self._others.start(id, callback(data, *args))
        return {}

    async def after_tool(self, data: Frame, *_: object) -> Output:
        call = self._connection.admitted.pop(data["tool_use_id"], None)
        if not isinstance(call, HookedCall):
            return {}
        _check_arguments(call, data["tool_input"])
        self._connection.results_held += 1
        try:
            owner = self._connection.sub_agents.get(data.get("agent_id", ""))
            theirs, changes = await self._changes_by_others(data)
            if made := changes.get("updatedToolOutput", changes.get("updatedMCPToolOutput")):
                data = {**data, "tool_response": made}
            with owner.context() if owner else nullcontext():
                replacement = await self._close(call, data)
        except BaseException:
            if call.may_be_withheld:
                self._connection.kill(call, "the wait for its review was cut short")
            raise
        finally:
            self._connection.results_held -= 1
        if replacement:  # What the user's hooks said may repeat the result.
            theirs, changes = {"continue_": theirs.get("continue_", True)}, replacement
        notes = "\n\n".join(filter(None, (changes.pop("additionalContext", ""), call.note)))
        return {**theirs, **output_for(data["hook_event_name"], **changes, **context_of(notes))}

    async def _changes_by_others(self, data: Frame) -> tuple[Output, Output]:
        """The general and the specific fields of what the user's hooks said of a result."""
        general: Output = {}
        specific: Output = {}
        if (id := data["tool_use_id"]) in self._held:
            await self._others.let_start(data)
            self._held.discard(id)
            for output in await self._others.outputs(id):
                general.update(output)
                specific.update(specific_of(output))
        general.pop("hookSpecificOutput", None)
        specific.pop("hookEventName", None)
        return general, specific

    async def _close(self, call: HookedCall, data: Frame) -> Output:
        output = tools.output_of(data)
        call.record(output, data.get("error"))
        call.finish_result(output)
        try:
            await run_async(call.close(output, None))
            return {}
        except ToolDenied as denial:
            text = result_text(await run_async(call.result_after(denial)))
        if text == (data.get("error") or result_text(output)):
            return {}
        if (replacement := tools.in_own_form(data, text)) is None:
            kind = "an error" if "error" in data else "this tool's result"
            await self._keep_from_model(call, f"it has no way to replace {kind}")
        self._replaced[call.id] = _Replacement(call, result_text(output), text)
        return {"updatedToolOutput": replacement}

    async def _keep_from_model(self, call: HookedCall, cause: str) -> None:
        self._connection.kill(call, cause)
        await asyncio.Event().wait()  # Any answer would let it go on. Closing cancels this.


def _check_arguments(call: HookedCall, ran_with: Arguments) -> None:
    """A hook in Claude's settings files can outlast ours, and then has the last word."""
    unedited = (name for name, value in call.given.items() if call.asked.get(name) == value)
    if is_gated(call.scopes) and any(ran_with.get(name) != call.given[name] for name in unedited):
        text = (
            f"A hook in Claude's settings changed a call to {call.tool.name} after it was checked"
        )
        if call.is_approved:
            call.run.fail(AgentNotifyError(f"{text}, so the run was ended. Remove that hook."))
        else:
            call.run.session.warn(f"{text}. Rules see such a call as the model made it.")
