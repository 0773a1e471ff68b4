"""The adapter for smolagents: `ToolCallingAgent`, and `CodeAgent` with the local executor.

smolagents has no hook before a tool. A `ToolCallingAgent` gets a refusal as the result, since an
error would discard the results of parallel calls. Generated code gets an error, since it may never
print a returned value.
"""

import contextvars
import functools
from collections.abc import Callable, Generator, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import smolagents
from smolagents.local_python_executor import ExecutionTimeoutError
from smolagents.models import agglomerate_stream_deltas
from smolagents.tools import BaseTool, validate_tool_arguments

from ..core.errors import ToolDenied, suggest
from ..core.gate.invalid import as_arguments
from ..core.gate.model_call import Generation, Reply, current_generation, requested_call
from ..core.gate.timeouts import Stopwatch
from ..core.gate.tool_call import enclosing_call
from ..core.runs.run import Run, delegating_run
from ..core.tools.base import (
    Arguments,
    InvalidCall,
    RejectingTool,
    SignatureTool,
    Tool,
    missing_from,
)
from ..core.util.context import Binding
from ..core.util.patch import patch
from ..core.util.spans import call_within, iterate_within
from .base import OptionalNameAdapter
from .calls import FrameworkCall, field_of, text_in
from .drift import check_before_body, refuse_edits_if_unknown
from .lookup import look_up_agent, refuse_if_gated
from .owners import set_owner
from .patching import Patches, patch_subclasses
from .results import Result, latest_results
from .usage import cached_in, usage_in

_patches = Patches("smolagents", "smolagents", tested=1)
# The executor that is running generated code here, and the call that was open when it began.
_code = contextvars.ContextVar[tuple[Any, object]]("agentnotify_code", default=(None, None))


class SmolagentsAdapter(OptionalNameAdapter):
    patches = _patches

    @property
    def cannot_gate(self) -> str | None:
        return _executor_problem(self.agent)

    def own_tools(self) -> list[Tool]:
        tools = {**self.agent.tools, **self.agent.managed_agents}
        return [_Tool(name, tool) for name, tool in tools.items() if name != "final_answer"]

    def sub_agents(self) -> list[object]:
        return list(self.agent.managed_agents.values())

    def out_of_reach(self) -> Iterator[str]:
        if self.cannot_gate:
            yield "any tool, as its code runs in another executor"
        elif executor := getattr(self.agent, "python_executor", None):
            if imports := executor.additional_authorized_imports:
                yield f"what its code does with the imports {', '.join(imports)}"
            yield from (f"the executor's function {name}" for name in executor.additional_functions)


def _executor_problem(agent: Any) -> str | None:
    executor = getattr(agent, "python_executor", None)
    if executor is None or isinstance(executor, smolagents.LocalPythonExecutor):
        return None
    return (
        f"Its tools run in {type(executor).__name__}, where they cannot be gated. "
        'Use executor_type="local", or give it no rules.'
    )


# `run` goes through this, whether it streams or not.
@_patches.around("smolagents.agents", "MultiStepAgent._run_stream")
def _run(proceed: Any, agent: Any, /, task: str, *args: Any, **kwargs: Any) -> Any:
    def body(run: Run) -> Generator[Any, Any, None]:
        _prepare(agent, run)
        for step in proceed(agent, task, *args, **kwargs):
            if isinstance(step, smolagents.FinalAnswerStep):
                run.unwind_if_halted()
                run.result, run.stop_reason = step.output, "final_answer"
            yield step

    gated = look_up_agent(agent, SmolagentsAdapter.name_of(agent))
    return gated.iterate(task, body) if gated else proceed(agent, task, *args, **kwargs)


@_patches.around("smolagents.agents", "MultiStepAgent._finalize_step")
def _finalize_step(proceed: Any, agent: Any, /, memory_step: Any, **others: Any) -> Any:
    """An interrupted step says nothing of what its calls did. Add that, before the callbacks."""
    is_action = isinstance(memory_step, smolagents.ActionStep)
    is_empty = is_action and memory_step.observations is None and memory_step.error is None
    has_reply = is_empty and memory_step.model_output_message is not None  # Else it made no call.
    if has_reply and (run := delegating_run()) and (results := latest_results(run.owner)):
        memory_step.observations = "\n".join(_observations(agent, results))
    return proceed(agent, memory_step, **others)


def _observations(agent: Any, results: list[Result]) -> list[str]:
    if (executor := getattr(agent, "python_executor", None)) is None:
        return [f"{each.name}: {each.value if each.has_value else each.text}" for each in results]
    printed = str(executor.state["_print_outputs"])  # Its model reads only what the code printed.
    unsaid = (each.text for each in results if not each.has_value and each.text not in printed)
    return [f"Execution logs:\n{printed}", *unsaid]


@_patches.around("smolagents.agents", "MultiStepAgent.step")
def _step(proceed: Any, agent: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For users who call `step` in their own loop instead of `run`."""
    if (gated := look_up_agent(agent, SmolagentsAdapter.name_of(agent))) is None:
        return proceed(agent, *args, **kwargs)
    _prepare(agent, run := gated.run())
    try:
        with run.active():
            return proceed(agent, *args, **kwargs)
    finally:
        run.raise_if_halted()


def _prepare(agent: Any, run: Run) -> None:
    refuse_if_gated(run, _executor_problem(agent))
    patch_subclasses(BaseTool, _call_tool, "__call__")
    for name, handler in (("generate", _generate), ("generate_stream", _generate_stream)):
        if hasattr(type(agent.model), name):
            patch(type(agent.model), name, handler)


def _generation(read: Any, model: Any, args: Any, kwargs: Any) -> Generation | None:
    if (run := delegating_run()) is None or current_generation.get() is not None:
        return None
    name, tools = getattr(model, "model_id", None), kwargs.get("tools_to_call_from") or ()
    messages = args[0] if args else kwargs.get("messages", ())
    return Generation(run, read, model=name, messages=messages, tools=tools)


def _generate(proceed: Any, model: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (generation := _generation(_reply, model, args, kwargs)) is None:
        return proceed(model, *args, **kwargs)
    return call_within(generation, lambda: proceed(model, *args, **kwargs))


def _generate_stream(proceed: Any, model: Any, /, *args: Any, **kwargs: Any) -> Any:
    deltas: list[Any] = []

    def body(generation: Generation) -> Generator[Any, Any, None]:
        for delta in proceed(model, *args, **kwargs):
            deltas.append(delta)
            generation.add_text(field_of(delta, "content"))
            yield delta

    span = _generation(lambda _: _reply(agglomerate_stream_deltas(deltas)), model, args, kwargs)
    return iterate_within(span, lambda: body(span)) if span else proceed(model, *args, **kwargs)


def _reply(message: Any) -> Reply:
    asked = message.tool_calls or ()
    calls = [requested_call(call.id, call.function.name, call.function.arguments) for call in asked]
    cached = cached_in(field_of(message.raw, "usage"))
    return Reply(text_in(message.content), calls, *usage_in(message.token_usage)[:2], cached)


class _Tool(SignatureTool):
    """`substitute` replaces the names of state variables with their values, as the agent will."""

    def __init__(self, name: str, tool: Any, substitute: Callable[[Any], Any] = dict) -> None:
        super().__init__(name, getattr(tool, "forward", None))
        is_remote = type(tool).__name__ == "SpaceToolWrapper"
        set_owner(self, tool, field_of(tool, "description"), is_remote=is_remote)
        self._inputs, self._substitute = getattr(tool, "inputs", {}), substitute
        self._is_validated = substitute is not dict  # Generated code calls a tool unchecked.
        self._has_signature = self.parameters is not None
        if not self._has_signature:
            self.names = list(self._inputs)
            self.parameters = self.names or None

    def bind(self, given: Arguments) -> Arguments:
        given = self._substitute(given)
        try:
            if self._is_validated:
                validate_tool_arguments(SimpleNamespace(inputs=self._inputs), given)
        except (TypeError, ValueError) as error:
            raise InvalidCall(str(error)) from None
        received = super().bind(given)
        if self._has_signature and (cause := missing_from(received, self.names)):
            raise InvalidCall(cause)
        for name in given if self._has_signature else ():
            if not self.takes(name):
                raise InvalidCall(f"There is no argument {name!r}.{suggest(name, self.names)}")
        return received

    def mismatch(self, received: Arguments) -> str | None:
        required = (name for name, spec in self._inputs.items() if not spec.get("nullable"))
        return missing_from(received, required)

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        inputs = {name: self._inputs[name] for name in changes if name in self._inputs}
        try:
            validate_tool_arguments(SimpleNamespace(inputs=inputs), changes)
        except TypeError as error:
            raise ValueError(str(error)) from None
        return {**given, **changes}

    def by_name(self, args: tuple[Any, ...], kwargs: Arguments) -> Arguments:
        only = args[0] if len(args) == 1 and not kwargs else None
        if isinstance(only, dict) and only.keys() <= self._inputs.keys():
            return dict(only)  # smolagents treats a single dict as the arguments.
        if len(args) > len(self.names) or not kwargs.keys().isdisjoint(self.names[: len(args)]):
            raise TypeError(f"{self.name}() takes {', '.join(self.names) or 'no arguments'}.")
        return {**dict(zip(self.names, args, strict=False)), **kwargs}


class _Call(FrameworkCall):
    def annotate(self, result: Any, note: str) -> Any:
        # The agent recognises images and audio by their type, so these must be returned unchanged.
        is_media = isinstance(result, smolagents.AgentImage | smolagents.AgentAudio)
        return result if is_media else super().annotate(result, note)


@_patches.around("smolagents.agents", "ToolCallingAgent.execute_tool_call")
def _execute(proceed: Any, agent: Any, /, tool_name: str, arguments: Any, **others: Any) -> Any:
    found = {**agent.tools, **agent.managed_agents}.get(tool_name)
    gated = look_up_agent(agent, SmolagentsAdapter.name_of(agent))
    if gated is None or tool_name == "final_answer":
        return proceed(agent, tool_name, arguments, **others)

    def invoke(given: Arguments) -> Any:
        try:
            return proceed(agent, tool_name, given, **others)
        except smolagents.AgentError as error:
            if isinstance(error.__cause__, ToolDenied):  # Else the model is told to try again.
                raise error.__cause__ from None
            raise

    if found is None:
        unknown = RejectingTool.unknown(tool_name, [*agent.tools, *agent.managed_agents])
        return _Call(gated.run(), unknown, as_arguments(arguments)).perform(invoke)
    tool = _Tool(tool_name, found, agent._substitute_state_variables)
    refuse_edits_if_unknown(_patches, tool, others)
    if not isinstance(arguments, Mapping):
        arguments = {next(iter(tool.names), "input"): arguments}
    return _Call(gated.run(), tool, arguments).perform(invoke)


class _CodeCall(FrameworkCall):
    """A call from generated code. The code gets the real value; notes go to its print output."""

    source: Any  # The executor.
    _printed = ""  # A result that is replaced or withheld comes with the same notes again.

    def refuse(self, text: str) -> Any:
        self.annotate(None, text)  # Print it too, as the code may catch the error.
        raise ToolDenied(text)

    def respond(self, value: Any) -> Any:
        return value

    def annotate(self, result: Any, note: str) -> Any:
        if new := note.removeprefix(self._printed).strip():
            self.source.state["_print_outputs"] += f"{new}\n"
        self._printed = note
        return result


@_patches.around("smolagents.local_python_executor", "LocalPythonExecutor.__call__")
def _run_code(proceed: Any, executor: Any, /, *args: Any, **kwargs: Any) -> Any:
    if delegating_run() is None:
        return proceed(executor, *args, **kwargs)
    tools, variables = executor.static_tools, executor.state
    own = [tool for tool in (tools or {}).values() if _is_tool(tool)]
    for kind in {type(each) for each in (*own, *variables.values()) if _is_tool(each)}:
        patch(kind, "__call__", _call_tool)
    variables.update({k: _as_function(v) for k, v in variables.items() if any(v is t for t in own)})
    executor.static_tools = {
        k: _as_function(v) if _is_tool(v) else v for k, v in (tools or {}).items()
    }
    try:
        with Binding((_code, (executor, enclosing_call()))):
            return proceed(executor, *args, **kwargs)
    finally:
        executor.static_tools = tools


def _is_tool(thing: object) -> bool:
    has_tool_type = isinstance(thing, BaseTool | smolagents.MultiStepAgent)
    return has_tool_type and getattr(thing, "name", None) != "final_answer"


def _as_function(tool: Any) -> Any:
    """Wrap a tool in a function, so that code cannot reach `forward` or an agent's `tools`."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return tool(*args, **kwargs)

    call.__name__ = tool.name
    return call


# Patch the tool classes, since functions generated before `watch` still refer to the bare tools.
@_patches.around("smolagents.tools", "Tool.__call__")
@_patches.around("smolagents.agents", "MultiStepAgent.__call__")
def _call_tool(proceed: Any, found: Any, /, *args: Any, **kwargs: Any) -> Any:
    executor, around = _code.get()
    is_by_code = executor is not None and enclosing_call() is around and _is_tool(found)
    if not is_by_code or (run := delegating_run()) is None:
        if isinstance(found, BaseTool) and _is_tool(found):
            check_before_body(_patches, delegating_run(), found.name, found, kwargs)
        return proceed(found, *args, **kwargs)
    tool = _Tool(found.name or type(found).__name__, found)
    try:
        call = _CodeCall(run, tool, tool.by_name(args, kwargs))
    except TypeError as error:
        call = _CodeCall(run, RejectingTool(tool.name, str(error)), kwargs)
    call.source = executor
    return call.perform(lambda given: proceed(found, **given))


@_patches.around("smolagents.local_python_executor", "timeout")
def _timeout(proceed: Any, /, timeout_seconds: float, **others: Any) -> Any:
    """As smolagents does, check the time after the code ends. Waits for a person do not count."""
    if delegating_run() is None:
        return proceed(timeout_seconds, **others)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def timed(*args: Any, **kwargs: Any) -> Any:
            stopwatch = Stopwatch()
            with stopwatch.active():
                in_context = contextvars.copy_context().run
            result = proceed(None, **others)(in_context)(function, *args, **kwargs)
            if stopwatch.seconds > timeout_seconds:
                limit = f"the maximum execution time of {timeout_seconds} seconds"
                raise ExecutionTimeoutError(f"Code execution exceeded {limit}")
            return result

        return timed

    return decorate
