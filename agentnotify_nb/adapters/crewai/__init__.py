"""The adapter for a CrewAI crew or a single CrewAI agent.

CrewAI's hooks are process-wide, and the tool runs if one fails, so the gate goes around the
functions that the executor calls. CrewAI retries on most errors, and loses a `BaseException` in its
threads, so a halted run exits by raising CrewAI's own `HookAborted`.
"""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any

from crewai import Crew
from crewai.tools import BaseTool
from crewai.tools.structured_tool import strip_composite_description_prefix
from crewai.tools.tool_failure import ToolFailure
from crewai.utilities.agent_utils import is_inside_event_loop
from crewai.utilities.string_utils import sanitize_tool_name

from ...core.gate.invalid import as_arguments, report_invalid
from ...core.gate.tool_call import is_in_tool
from ...core.runs.run import Run, delegating_run, run_here
from ...core.tools.base import Arguments, ModelTool, RejectingTool, SignatureTool, Tool
from ...core.util.spans import await_within, call_within
from ...core.util.steps import run_sync
from ...core.util.values import parse_json, result_text
from ..base import Adapter, copy_watched
from ..calls import FrameworkCall, field_of, prompt_text
from ..drift import check_before_body
from ..lookup import AgentRun, GatedAgent, look_up_agent
from ..owners import set_owner
from ..patching import Patches, patch_subclasses
from . import models, streams

_patches = Patches("crewai", "crewai", tested=1)
_patches.around("crewai.crew", "Crew.copy")(copy_watched)  # `kickoff_for_each` calls this.
_patches.around("crewai.agent.core", "Agent.copy")(copy_watched)
_patches.around("crewai.llms.base_llm", "BaseLLM._track_token_usage_internal")(models.count)


class CrewAIAdapter(Adapter):
    patches = _patches
    default_name = "crew"

    @staticmethod
    def name_of(agent: Any) -> str:
        return str((agent.name or "crew") if isinstance(agent, Crew) else agent.role).strip()

    def own_tools(self) -> list[Tool]:
        owners = self.agent.tasks if isinstance(self.agent, Crew) else [self.agent]
        return [_describe(tool) for holder in owners for tool in holder.tools or ()]

    def sub_agents(self) -> list[object]:
        return _members(self.agent)

    def parts(self) -> list[object]:
        return list(self.agent.tasks) if isinstance(self.agent, Crew) else []

    def out_of_reach(self) -> Iterator[str]:
        for member in _members(self.agent):
            if not hasattr(member, "kickoff_async") or not hasattr(member, "executor_class"):
                yield f"the tools of {member.role}, which is not a crewai.Agent"


def _members(crew: Any) -> list[Any]:
    if not isinstance(crew, Crew):
        return []
    members = [*crew.agents, crew.manager_agent, *(task.agent for task in crew.tasks)]
    return [member for member in members if member is not None]


def _look_up(agent: Any, task: object = None) -> GatedAgent | None:
    gated = look_up_agent(agent, CrewAIAdapter.name_of(agent), above=[task], below=_members(agent))
    if gated is not None:
        models.patch_all()
        patch_subclasses(BaseTool, _tool_body, "run", "arun", "_run", "_arun")
    return gated


def _crewai_run() -> AgentRun | None:
    """The current run, if a CrewAI patch started it. `None` in a tool, which may start another."""
    run = run_here()
    owner = run.owner if run else None
    if not isinstance(owner, AgentRun) or owner.starter is None:
        return None
    return None if is_in_tool(owner) else owner


def _as_run(gated: GatedAgent, text: str, proceed: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    run = gated.new_run(text)
    run.starter = agent
    within: Any = await_within if inspect.iscoroutinefunction(proceed) else call_within
    return within(run, lambda: proceed(agent, *args, **kwargs))


@_patches.around(
    "crewai.crew", "Crew.kickoff", "Crew.kickoff_async", "Crew.akickoff", "Crew.replay"
)
def _kickoff(proceed: Any, crew: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (gated := _look_up(crew)) is None or field_of(_crewai_run(), "starter") is crew:
        return proceed(crew, *args, **kwargs)
    if crew.stream and proceed.__name__ != "replay":  # CrewAI calls this again, in the background.
        return streams.unwrap_stop(crew, proceed(crew, *args, **kwargs))
    inputs = args[0] if args else kwargs.get("inputs")
    prompt = "\n".join(_filled(task, inputs) for task in crew.tasks)
    return streams.wrap_stop(crew, lambda: _as_run(gated, prompt, proceed, crew, args, kwargs))


def _filled(task: Any, inputs: Any) -> str:
    text = str(task._original_description or task.description)
    for name, value in inputs.items() if isinstance(inputs, Mapping) else ():
        text = text.replace(f"{{{name}}}", value) if isinstance(value, str) else text
    return text


@_patches.around("crewai.agent.core", "Agent.kickoff", "Agent.kickoff_async")
def _kickoff_alone(proceed: Any, agent: Any, /, *args: Any, **kwargs: Any) -> Any:
    # In a running loop, `kickoff` only returns the coroutine of `kickoff_async`.
    is_relay = is_inside_event_loop() and not inspect.iscoroutinefunction(proceed)
    if (
        is_relay
        or (gated := _look_up(agent)) is None
        or field_of(_crewai_run(), "starter") is agent
    ):
        return proceed(agent, *args, **kwargs)
    prompt = prompt_text(args[0] if args else kwargs.get("messages"))
    return _as_run(gated, prompt, proceed, agent, args, kwargs)


@_patches.around("crewai.agent.core", "Agent.execute_task", "Agent.aexecute_task")
def _execute_task(proceed: Any, agent: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Run a task as a turn in the crew's run, or else (as when delegated) as its own run."""
    task = args[0] if args else kwargs.get("task")
    if (gated := _look_up(agent, task)) is None:
        return proceed(agent, *args, **kwargs)
    if _crewai_run() is None:
        return _as_run(gated, field_of(task, "description"), proceed, agent, args, kwargs)

    async def in_turn() -> Any:
        with gated.run().active():
            return await proceed(agent, *args, **kwargs)

    if inspect.iscoroutinefunction(proceed):
        return in_turn()
    with gated.run().active():
        return proceed(agent, *args, **kwargs)


class _Call(FrameworkCall):
    def __init__(self, run: Run, tool: Any, arguments: object, /, **keywords: Any) -> None:
        is_object, name = isinstance(arguments, Mapping), _name_of(tool)
        described = _describe(tool, keywords) if is_object else RejectingTool.unparsed(name)
        super().__init__(run, described, {**as_arguments(arguments), **keywords})
        self.is_answer = getattr(tool, "result_as_answer", False)

    def read(self, result: Any) -> tuple[Any, str | None]:
        return (None, result.message) if isinstance(result, ToolFailure) else (result, None)

    def refuse(self, text: str) -> Any:
        return ToolFailure(message=text)  # Plain text could be cached, or be the final answer.

    def respond(self, value: Any) -> Any:
        return _Uncached(result_text(value))

    def finish_result(self, result: Any) -> Any:
        result = super().finish_result(result)
        if not (self.is_answer and self.notes):
            return result
        is_failure = isinstance(
            result, ToolFailure
        )  # Then it is no answer, and the model reads it.
        return self.annotate(result, "\n\n".join(self.notes)) if is_failure else _Uncached(result)

    def annotate(self, result: Any, note: str) -> Any:
        if isinstance(result, ToolFailure):
            return result.model_copy(update={"message": super().annotate(result.message, note)})
        return _Uncached(super().annotate(result, note))


class _Uncached(str):
    """A result that a person wrote, edited or added a note to. That holds for one call only."""


@_patches.around("crewai.agents.cache.cache_handler", "CacheHandler.add")
def _cache(proceed: Any, cache: Any, /, tool: str, input: str, output: Any, **others: Any) -> Any:
    return None if isinstance(output, _Uncached) else proceed(cache, tool, input, output, **others)


# For models that call tools natively.
@_patches.around("crewai.utilities.agent_utils", "convert_tools_to_openai_schema")
def _offer_tools(proceed: Any, /, *args: Any, **kwargs: Any) -> Any:
    schemas, functions, tools = proceed(*args, **kwargs)
    if delegating_run() is not None:
        functions = {name: partial(_run_tool, tools[name], f) for name, f in functions.items()}
    return schemas, functions, tools


def _run_tool(tool: Any, function: Callable[..., Any], /, **arguments: Any) -> Any:
    if (run := delegating_run()) is None:
        return function(**arguments)
    return _Call(run, tool, arguments).perform(lambda given: function(**given))


# For models that ask for a tool in their text.
@_patches.around(
    "crewai.tools.structured_tool", "CrewStructuredTool.invoke", "CrewStructuredTool.ainvoke"
)
def _invoke(proceed: Any, tool: Any, /, input: Any, config: Any = None, **keywords: Any) -> Any:
    """`keywords` reach the tool's function beside its input, so they are arguments of the call."""

    def invoke(given: Arguments) -> Any:
        in_schema, beside = _split(given, keywords)
        return proceed(tool, in_schema, config, **beside)

    if (run := delegating_run()) is None:
        return proceed(tool, input, config, **keywords)
    call = _Call(run, tool, parse_json(input), **keywords)
    return call.aperform(invoke) if inspect.iscoroutinefunction(proceed) else call.perform(invoke)


def _split(given: Arguments, keywords: Collection[str]) -> tuple[Arguments, Arguments]:
    in_schema = {name: value for name, value in given.items() if name not in keywords}
    return in_schema, {name: given[name] for name in keywords}


@_patches.around("crewai.tools.tool_usage", "ToolUsage.parse_tool_calling")
def _parse_action(proceed: Any, usage: Any, /, *args: Any, **kwargs: Any) -> Any:
    parsed = proceed(usage, *args, **kwargs)
    if isinstance(parsed, Exception) and (run := delegating_run()) is not None:
        name, known = sanitize_tool_name(usage.action.tool), list(map(_name_of, usage.tools))
        tool = RejectingTool.unparsed(name) if name in known else RejectingTool.unknown(name)
        run_sync(report_invalid(run, tool, parse_json(usage.action.tool_input)))
    return parsed


def _tool_body(proceed: Any, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    check_before_body(_patches, delegating_run(), _name_of(tool), tool, kwargs)
    return proceed(tool, *args, **kwargs)


def _name_of(tool: Any) -> str:
    """The name that the model sees."""
    return str(sanitize_tool_name(tool.name))


def _describe(tool: Any, keywords: Collection[str] = ()) -> Tool:
    def validate(given: Arguments) -> Arguments:
        in_schema, beside = _split(given, keywords)
        return {**model.model_validate(in_schema).model_dump(), **beside}

    source = getattr(tool, "_original_tool", None) or tool
    function = getattr(source, "func", None) or source._run
    name, model = _name_of(tool), tool.args_schema
    description = strip_composite_description_prefix(tool.description or "")
    if model is None or not model.model_fields:
        return set_owner(SignatureTool(name, function), source, description)
    checked = ModelTool(name, model, validate, function)
    checked.parameters = [*(checked.parameters or ()), *keywords]
    return set_owner(checked, source, description)
