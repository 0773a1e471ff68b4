"""The gate, as Claude Code's hooks.

They never answer "allow", which would skip the user's own permission checks. A call runs only if
those let it through too.
"""

import dataclasses
from collections.abc import Mapping
from functools import partial
from typing import Any

from claude_agent_sdk import HookMatcher, PermissionResultDeny

from ...core.errors import Responded, ToolDenied
from ...core.gate import model_text
from ...core.policy.hooks import is_filter
from ...core.policy.scopes import hooks_in, is_gated
from ...core.runs.run import Run
from ...core.tools.base import Arguments
from ...core.util.steps import run_async
from ..calls import field_of, text_in
from ..lookup import Halted
from . import tools
from .connection import Connection, Frame
from .hook_output import Output, denial, output_for, specific_of
from .other_hooks import OtherHooks
from .results import HookedCall, ResultHooks
from .turn import SubAgent, Turn

_NO_TIMEOUT = 2_000_000  # Seconds. About the most that Claude Code's timers can hold.
_IN_BACKGROUND = "It would run in the background, where its output is no result."
_LATE = "Another hook changed the call after it had been checked, so it did not run."


class Hooks:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._others = OtherHooks()
        self._results = ResultHooks(connection, self._others)
        self._inputs: dict[str, Frame] = {}  # What the first hook was told of each call.

    @staticmethod
    def connection_of(hooks: Mapping[str, Any]) -> Connection | None:
        """From the hooks as the SDK keeps them."""
        callbacks = (each for matcher in hooks.get("PreToolUse", ()) for each in matcher["hooks"])
        owners = (getattr(each, "__self__", None) for each in callbacks)
        return next((it._connection for it in owners if isinstance(it, Hooks)), None)

    def add_to(self, options: Any) -> None:
        hooks = {event: list(matchers) for event, matchers in (options.hooks or {}).items()}
        self._others.events = {event for event, matchers in hooks.items() if matchers}
        for event, wrapper in (
            ("PreToolUse", self._their_hook),
            ("PermissionRequest", self._their_permission_hook),
            ("PostToolUse", self._results.their_hook),
            ("PostToolUseFailure", self._results.their_hook),
        ):
            hooks[event] = [
                dataclasses.replace(it, hooks=[partial(wrapper, each) for each in it.hooks])
                for it in hooks.get(event, ())
            ]
        ours = {
            "UserPromptSubmit": self._before_turn,
            "PreToolUse": self._before_tool,
            "PostToolUse": self._results.after_tool,
            "PostToolUseFailure": self._results.after_tool,
            "PostToolBatch": self._after_batch,
        }
        for event, hook in ours.items():
            matcher = HookMatcher(hooks=[hook], timeout=_NO_TIMEOUT, on_failure="block")
            hooks.setdefault(event, []).append(matcher)
        options.hooks = hooks
        if options.can_use_tool is not None:
            options.can_use_tool = partial(self._can_use_tool, options.can_use_tool)

    async def _owner(self, data: Frame) -> Turn | SubAgent | None:
        if id := data.get("agent_id"):
            return await self._connection.sub_agent(id, data.get("agent_type"))
        return await self._connection.current_turn(data.get("prompt"))

    async def _before_turn(self, data: Frame, *_: object) -> Output:
        stop = await self._before_model_call(data)
        return {"decision": "block", "reason": stop["stopReason"]} if stop else {}

    async def _before_model_call(self, data: Frame) -> Output:
        if (owner := await self._owner(data)) is None:
            return {}
        try:
            await owner.before_model_call()
        except Halted:
            return _stop(owner.run)
        return {}

    async def _after_batch(self, data: Frame, *_: object) -> Output:
        for each in data.get("tool_calls") or ():
            self._inputs.pop(id := each["tool_use_id"], None)
            await self._results.check_told(id, text_in(each.get("tool_response")))
        return await self._before_model_call(data)

    async def _their_hook(self, callback: Any, data: Frame, *args: Any) -> Any:
        """A `PreToolUse` hook of the user's. The gate waits for it, and sees what it made."""
        id = data["tool_use_id"]
        if id in self._connection.seen:
            output = await callback(data, *args)
            return denial(_LATE) if "updatedInput" in specific_of(output) else output
        return await self._others.start(id, callback(data, *args))

    async def _before_tool(self, data: Frame, *_: object) -> Output:
        id, given = data["tool_use_id"], data["tool_input"]
        await self._others.let_start(data)
        self._connection.seen.add(id)
        for output in await self._others.outputs(id):
            said = specific_of(output)
            if said.get("permissionDecision") in ("deny", "defer"):
                return {"hookSpecificOutput": said}
            given = said.get("updatedInput", given)
        if data["tool_name"] == tools.ANSWER_TOOL and not tools.is_served(data):
            return {}
        self._inputs[id] = data
        call = await self._admit(data, given)
        if not isinstance(call, HookedCall):
            return call
        # Of several hooks that change a call, the last to answer wins.
        is_pinned = call.is_approved or call.given != data["tool_input"]
        return output_for("PreToolUse", updatedInput=call.given) if is_pinned else {}

    async def _admit(self, data: Frame, given: Arguments) -> "HookedCall | Output":
        """The call if it may run, and otherwise the hook's answer."""
        if (owner := await self._owner(data)) is None:
            return {}
        if isinstance(owner, Turn):
            await owner.reply_has_ended.wait()
        listed = await self._connection.listing_of(data) if tools.is_served(data) else {}
        tool = tools.describe(data, listed)
        if tool.name == "Agent" and _has_say_over(tool.name, owner.run):
            given = {**given, "run_in_background": False}  # Else its report is no tool's result.
        elif given.get("run_in_background") and not tools.is_served(data):
            tool.unreviewable = _IN_BACKGROUND
        call = HookedCall(owner.run, tool, given, call_id=data["tool_use_id"])
        call.asked = given
        with owner.context():
            try:
                await run_async(call.open())
            except ToolDenied as refusal:
                text = await run_async(call.result_after(refusal))
                if isinstance(refusal, Responded):
                    text = model_text.given_as_error(call.tool.name, text)
                return denial("\n\n".join(filter(None, (call.note, text))))
        self._connection.admitted[call.id] = call
        self._results.expect(call)
        return call

    async def _can_use_tool(self, callback: Any, name: str, given: Arguments, context: Any) -> Any:
        result = await callback(name, given, context)
        changed = field_of(result, "updated_input")
        answer = await self._admit_again(context.tool_use_id, given, changed)
        if isinstance(answer, str):
            return PermissionResultDeny(message=answer)
        return result if answer is changed else dataclasses.replace(result, updated_input=answer)

    async def _their_permission_hook(self, callback: Any, data: Frame, *args: Any) -> Any:
        """Its input has no call id, so a call that it changes cannot be checked again."""
        output = await callback(data, *args)
        changed = (specific_of(output).get("decision") or {}).get("updatedInput")
        calls = self._connection.admitted.values()
        if changed not in (None, data["tool_input"]) and any(is_gated(c.scopes) for c in calls):
            return output_for("PermissionRequest", decision={"behavior": "deny", "message": _LATE})
        return output

    async def _admit_again(self, id: str, given: Arguments, changed: Arguments | None) -> Any:
        """A call that is changed after the gate passes it again. Text is a refusal."""
        if changed in (None, given) or (first := self._connection.admitted.pop(id, None)) is None:
            return changed
        await run_async(first.close_unrun("cancelled", "can_use_tool changed the call."))
        call = await self._admit(self._inputs[id], changed)
        if isinstance(call, HookedCall):
            return call.given
        return specific_of(call).get("permissionDecisionReason", changed)


def _has_say_over(tool_name: str, run: Run) -> bool:
    """Whether a review or a hook could apply to this tool's result."""
    rules = (rule for scope in run.scopes for rule in scope.options.review or ())
    is_named = any(rule.predicate or rule.covers(tool_name) for rule in rules)
    return is_named or any(map(is_filter, hooks_in(run.scopes)))


def _stop(run: Run) -> Output:
    return {"continue_": False, "stopReason": run.halted.reason if run.halted else "Stopped."}
