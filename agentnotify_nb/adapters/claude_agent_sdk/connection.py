"""One Claude Code process, followed through the messages that it sends."""

import asyncio
import contextvars
from collections.abc import Callable, Mapping
from contextlib import aclosing, nullcontext, suppress
from typing import Any

from ...core.errors import AgentNotifyError, RunStopped, describe
from ...core.gate.invalid import report_invalid
from ...core.policy.scopes import is_gated
from ...core.runs.steering import INTERRUPTED
from ...core.tools.base import RejectingTool
from ...core.util.steps import run_async
from ..calls import FrameworkCall, text_in
from ..drift import report_bypass
from ..lookup import AgentRun, GatedAgent, Stream, refuse_if_gated
from ..patching import Patches
from .tools import ANSWER_TOOL
from .turn import SubAgent, Turn, usage_by_model

Frame = Mapping[str, Any]
_NOT_GRANTED = (
    "Claude Code's own permissions refused {tool}, which agentnotify had let through. To leave the "
    'decision to agentnotify, add "{tool}" to allowed_tools.'
)


class Connection:
    """The SDK reads messages and calls hooks in tasks of its own, so each names its run."""

    cannot_gate: str | None = None
    query: Any = None  # The SDK's own end of the connection.

    def __init__(
        self, look_up: Callable[[], GatedAgent | None], options: Any, patches: Patches
    ) -> None:
        self._look_up, self._patches, self._model = look_up, patches, options.model
        self._wants_partials = options.include_partial_messages
        self._context = contextvars.copy_context()  # That of whoever sent the latest prompt.
        self.turn: Turn | None = None
        self.sub_agents: dict[str, SubAgent] = {}
        self.admitted: dict[str, FrameworkCall] = {}  # By id, until their results come.
        self.seen: set[str] = set()  # The ids of the calls that have reached the gate.
        self.listed: dict[str, Frame] = {}  # The tools of MCP servers, by their full names.
        self.results_held = 0
        self._requested: dict[str, Frame] = {}
        self._ending: dict[str | None, BaseException] = {}  # By the id of a turn's last message.
        self._killed_for: BaseException | None = None

    async def begin(self, prompt: object) -> None:
        """Start a run for a prompt, unless it joins a turn that is under way."""
        self._context = contextvars.copy_context()
        await self.current_turn(prompt, may_raise=True)

    async def current_turn(self, prompt: object = None, *, may_raise: bool = False) -> Turn | None:
        """`None` if it is not watched now. Claude Code also starts turns by itself."""
        if self.turn is None and (gated := self._context.copy().run(self._look_up)):
            run = self._context.copy().run(gated.new_run, prompt)
            refuse_if_gated(run, self.cannot_gate)
            self.turn = Turn(run, self._model)
            try:
                await run_async(run.open())
            except (Exception, RunStopped):
                if may_raise:
                    self.turn = None
                    raise
        return self.turn

    async def follow(self, proceed: Any, /, **others: Any) -> Stream:
        async with aclosing(proceed(**others)) as frames:
            try:
                async for frame in frames:
                    await self._take(frame)
                    if self._wants_partials or not _is_partial(frame):
                        yield frame
            except Exception as error:
                await self.close(error)
                raise

    async def _take(self, frame: Frame) -> None:
        kind, turn = frame.get("type"), self.turn
        sub_agent = self.sub_agents.get(frame.get("agent_id") or frame.get("task_id") or "")
        is_own = frame.get("parent_tool_use_id") is None
        try:
            if kind == "stream_event" and is_own and (turn := await self.current_turn()):
                await turn.on_stream_event(frame["event"])
            elif kind == "assistant":
                uses = (b for b in frame["message"]["content"] if b["type"] == "tool_use")
                self._requested.update((use["id"], use) for use in uses)
                if sub_agent is not None:
                    await sub_agent.on_reply(frame["message"])
                elif is_own and turn is not None:
                    await turn.on_reply(frame)
            elif kind == "user" and isinstance(blocks := frame["message"]["content"], list):
                for block in (each for each in blocks if each["type"] == "tool_result"):
                    await self._on_result(block, sub_agent or turn)
            elif kind == "system":
                await self._on_notice(frame, sub_agent)
            elif kind == "result" and turn is not None:
                await self._on_end(frame, turn)
        except Exception as error:  # The caller still gets a message that we cannot read.
            if turn is not None and not turn.run.halted:
                turn.run.session.warn(
                    f"A message from Claude Code was not read ({describe(error)})."
                )

    async def _on_notice(self, frame: Frame, sub_agent: SubAgent | None) -> None:
        subtype = frame.get("subtype")
        if subtype == "init":
            self._model = frame.get("model") or self._model
        elif subtype == "task_started" and frame.get("task_type") == "local_agent":
            call = self.admitted.get(frame.get("tool_use_id") or "")
            await self.sub_agent(
                frame["task_id"], frame.get("subagent_type"), call, frame.get("prompt")
            )
        elif subtype == "task_notification" and sub_agent is not None:
            del self.sub_agents[frame["task_id"]]
            failed = frame.get("status") == "failed"
            await sub_agent.close(RuntimeError(frame.get("summary")) if failed else None)
        elif subtype == "permission_denied":
            call = self.admitted.get(frame["tool_use_id"])
            if call and is_gated(call.scopes):
                call.run.session.warn(_NOT_GRANTED.format(tool=call.tool.name))

    async def sub_agent(
        self,
        id: str,
        kind: str | None,
        call: FrameworkCall | None = None,
        prompt: str | None = None,
    ) -> SubAgent | None:
        if id not in self.sub_agents and (turn := await self.current_turn()):
            parent = call.run if call and isinstance(call.run, AgentRun) else turn.run
            self.sub_agents[id] = made = SubAgent(parent, call, kind or "sub-agent", prompt or "")
            await made.open()
        return self.sub_agents.get(id)

    async def _on_result(self, block: Frame, owner: Turn | SubAgent | None) -> None:
        """The hooks have ended every call that ran, so one that is still open did not."""
        id, text = block["tool_use_id"], text_in(block.get("content"))
        use, was_seen = self._requested.pop(id, None), id in self.seen
        self.seen.discard(id)
        if (call := self.admitted.pop(id, None)) is not None:
            if block.get("is_error"):
                outcome = "cancelled" if call.run.halted else "blocked"
                await run_async(call.close_unrun(outcome, f"Claude Code did not run it: {text}"))
            elif call.is_under_review:
                self.kill(call, "its result did not pass the hook that holds it for review")
                await run_async(call.close(None, asyncio.CancelledError()))
            else:
                await run_async(call.close(text, None))
        elif use is not None and owner is not None and not was_seen and use["name"] != ANSWER_TOOL:
            if not block.get("is_error"):
                report_bypass(self._patches, owner.run, use["name"])
            elif "<tool_use_error>" in text:
                cause = text.replace("<tool_use_error>", "").replace("</tool_use_error>", "")
                tool = RejectingTool(use["name"], cause)
                await run_async(report_invalid(owner.run, tool, use["input"], id))

    async def _on_end(self, frame: Frame, turn: Turn) -> None:
        run, self.turn = turn.run, None
        turn.reply_has_ended.set()
        await turn.report_other_usage(usage_by_model(frame))
        run.is_waiting = bool(frame.get("deferred_tool_use"))
        if str(frame.get("terminal_reason")).startswith("aborted"):
            run.halt(INTERRUPTED)
        elif frame.get("is_error"):
            errors = "; ".join(map(str, frame.get("errors") or ()))
            run.failure = RuntimeError(frame.get("result") or errors or frame.get("subtype"))
        await self._close_calls(run)
        if (error := await _closed(run, None)) and run.halted is not INTERRUPTED:
            self._ending[frame.get("uuid")] = error

    async def _close_calls(self, run: AgentRun | None) -> None:
        for id, call in list(self.admitted.items()):
            if run in (None, call.run):
                del self.admitted[id]
                await run_async(call.close(None, asyncio.CancelledError()))

    async def close(self, error: BaseException | None) -> None:
        """The process has ended, or is about to."""
        turn, self.turn = self.turn, None
        if turn is not None:
            turn.reply_has_ended.set()
            if not isinstance(error, Exception):
                turn.run.halt(INTERRUPTED)
        sub_agents, self.sub_agents = self.sub_agents, {}
        for each in sub_agents.values():
            each.run.halt(INTERRUPTED)
        await asyncio.sleep(0)  # Lets the hooks that were waiting report their calls first.
        await self._close_calls(None)
        for each in reversed(sub_agents.values()):
            await each.close(asyncio.CancelledError())
        if turn is not None:
            await _closed(turn.run, error or asyncio.CancelledError())

    def interrupt(self) -> None:
        """The reader has been interrupted, so no later yes counts."""
        if self.turn is not None:
            self.turn.run.halt(INTERRUPTED)

    def raise_for(self, message_id: str | None) -> None:
        self.raise_if_killed()
        if (error := self._ending.pop(message_id, None)) is not None:
            raise error

    def raise_if_killed(self) -> None:
        if self._killed_for is not None:
            raise self._killed_for from None

    def kill(self, call: FrameworkCall, cause: str) -> None:
        """The one way to keep a result from the model if it cannot be replaced."""
        error = AgentNotifyError(
            f"Claude Code was ended, so that its model would not get the result of "
            f"{call.tool.name}: {cause}. Start a new session, or resume this one."
        )
        if (halt := call.run.halted) is None:
            call.run.fail(error)
            if self.turn is not None:
                self.turn.run.fail(error)
        self._killed_for = self._killed_for or (halt.exception() if halt else error)
        self._kill_process()

    def _kill_process(self) -> None:
        with suppress(AttributeError, ProcessLookupError):  # A custom transport has no process.
            self.query.transport._process.kill()

    def close_query(self, proceed: Any, /, **others: Any) -> Any:
        """Once its input is closed, Claude Code goes on without the answers of its hooks."""
        if self.results_held:
            self._kill_process()
        return proceed(**others)

    async def serve(self, proceed: Any, /, server: str, message: Frame, **others: Any) -> Any:
        """For a server in this process: its tools run inside their calls, and its list is kept."""
        meta = (message.get("params") or {}).get("_meta") or {}
        call = self.admitted.get(meta.get("claudecode/toolUseId", ""))
        with call.active() if call else nullcontext():
            response = await proceed(server, message, **others)
        if message.get("method") == "tools/list":
            self.note_tools(server, ((response or {}).get("result") or {}).get("tools"))
        return response

    def note_tools(self, server: str, tools: list[Frame] | None) -> None:
        for tool in tools or ():
            self.listed.setdefault(f"{server}/{tool['name']}", tool)

    async def listing_of(self, data: Frame) -> Frame:
        """What a tool's MCP server says of it. For one in another process, that is only hints."""
        server = (data.get("mcp_server") or {}).get("name", "")
        key = f"{server}/{data['tool_name'].removeprefix('mcp__').split('__', 1)[-1]}"
        if key not in self.listed:
            with suppress(Exception):
                for each in (await self.query.get_mcp_status())["mcpServers"]:
                    self.note_tools(each["name"], each.get("tools"))
        return self.listed.setdefault(key, {})


def _is_partial(frame: Frame) -> bool:
    is_status = frame.get("subtype") == "status" and frame.get("status") == "requesting"
    return is_status or frame.get("type") == "stream_event"


async def _closed(run: AgentRun, error: BaseException | None) -> BaseException | None:
    """Close a run, and return what its caller is to get."""
    try:
        if run.is_over:  # It was halted as it began.
            run.raise_if_halted()
        else:
            await run_async(run.close(None, error))
    except (Exception, RunStopped) as raised:
        return raised
    return None
