"""The adapter for Microsoft Agent Framework.

The gate and the reports are middleware. Each run gets them, and the gate is kept innermost. So they
also reach an agent's copies and sub-agents, which middleware on one agent object would not.
"""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, nullcontext
from typing import Any

import agent_framework as theirs
from agent_framework.exceptions import UserInputRequiredException

from ..core.gate.invalid import report_invalid
from ..core.gate.model_call import Generation, Reply, requested_call
from ..core.runs.run import delegating_run
from ..core.runs.steering import REQUESTS_TO_WAIT
from ..core.tools.base import (
    Arguments,
    InvalidCall,
    ModelTool,
    RejectingTool,
    SchemaTool,
    SignatureTool,
    Tool,
    validation_errors,
)
from ..core.util.hashing import is_same
from ..core.util.spans import Span, aiterate_within, await_within
from ..core.util.steps import call as call_user
from ..core.util.values import field_names, result_text
from .base import OptionalNameAdapter
from .calls import FrameworkCall, field_of, prompt_text
from .drift import check_before_body
from .lookup import AgentRun, Halted, Stream, look_up_agent, refuse_if_gated
from .owners import set_owner
from .patching import Patches
from .results import result_for
from .usage import cached_in

_patches = Patches("agent-framework-core", "agent_framework", tested=1)
_patches.need(
    "agent_framework", "FunctionTool._prepare_arguments", "FunctionTool._prepare_context_arguments"
)
REQUESTS_TO_WAIT.add(UserInputRequiredException)


class MicrosoftAdapter(OptionalNameAdapter):
    patches = _patches

    @property
    def cannot_gate(self) -> str | None:
        return _client_problem(self.agent)

    def may_have_tool(self, glob: str) -> bool:
        return bool(field_of(self.agent, "mcp_tools"))

    def own_tools(self) -> list[Tool]:
        return [_describe(tool) for tool in self._tools() if isinstance(tool, theirs.FunctionTool)]

    def sub_agents(self) -> list[object]:
        return [field_of(tool, "_wrapped_agent") for tool in self._tools()]

    def out_of_reach(self) -> Iterator[str]:
        if self.cannot_gate:
            yield "any tool, as another program runs them"
        for tool in self._tools():
            if not isinstance(tool, theirs.FunctionTool):
                yield f"the hosted tool {field_of(tool, 'type') or type(tool).__name__}"

    def _tools(self) -> list[Any]:
        return list(field_of(field_of(self.agent, "default_options"), "tools") or ())


def _client_problem(agent: Any) -> str | None:
    if isinstance(agent, theirs.RawAgent) and isinstance(
        agent.client, theirs.FunctionInvocationLayer
    ):
        return None
    return (
        f"{type(agent).__name__} does not run its tools through function middleware, so they "
        "cannot be gated. Use an Agent with a chat client that invokes functions, or no rules."
    )


@_patches.around("agent_framework", "AgentMiddlewareLayer.run")
def _run(proceed: Any, agent: Any, /, messages: Any = None, **options: Any) -> Any:
    if (gated := look_up_agent(agent, MicrosoftAdapter.name_of(agent))) is None:
        return proceed(agent, messages, **options)
    run = gated.new_run(prompt_text(messages))
    refuse_if_gated(run, _client_problem(agent))
    models = _ModelCalls(run)
    # The framework would drop those in `client_kwargs`, now that the run has some of its own.
    given = options.get("middleware"), field_of(options.get("client_kwargs"), "middleware")
    own = (it for each in given if each for it in (each if isinstance(each, Sequence) else [each]))
    options["middleware"] = [*own, models, _Gate(run)]
    if (session := options.get("session")) is not None:
        run.repair = lambda: call_user(_store_last_turn, run, agent, session, messages, models)

    def on_response(response: Any) -> None:
        run.repair = None  # The framework has stored the turn.
        run.is_waiting = bool(field_of(response, "user_input_requests"))

    async def respond() -> Any:
        on_response(response := await proceed(agent, messages, **options))
        return response

    if options.get("stream"):
        return _streamed_within(run, proceed(agent, messages, **options), on_response)
    return await_within(run, respond)


def _streamed_within(
    span: Span, inner: Any, on_response: Callable[[Any], object], on_update: Any = None
) -> Any:
    async def body() -> Stream:
        async with inner if hasattr(inner, "__aenter__") else nullcontext():  # An old one has none.
            async for update in inner:
                if on_update is not None:
                    on_update(update)
                yield update
            on_response(await inner.get_final_response())

    async def updates() -> Stream:
        async with aclosing(aiterate_within(span, body)) as items:
            async for item in items:
                yield item

    return theirs.ResponseStream(updates(), finalizer=lambda _: inner.get_final_response())


class _ModelCalls(theirs.ChatMiddleware):  # type: ignore[misc]
    def __init__(self, run: AgentRun) -> None:
        self._run, self._first = run, 0
        self.turn: list[Any] = []  # The messages since the run's input.

    async def process(self, context: Any, call_next: Any) -> None:
        self._first = self._first or len(context.messages)
        self.turn = list(context.messages[self._first :])
        responses: list[Any] = []
        options = context.options or {}
        generation = _Generation(
            self._run,
            lambda _: _reply(responses[-1]),
            model=options.get("model") or field_of(context.client, "model"),
            messages=context.messages,
            tools=options.get("tools") or (),
            unwind=Halted,
        )

        def on_response(response: Any) -> None:
            responses.append(response)
            self.turn += response.messages
            generation.note_unknown_tools(response, options.get("tools") or ())

        async def respond() -> None:
            await call_next()
            on_response(context.result)

        if not context.stream:
            return await await_within(generation, respond)
        await call_next()  # The request is sent when the stream is read.
        context.result = _streamed_within(
            generation, context.result, on_response, lambda update: generation.add_text(update.text)
        )
        return None


class _Generation(Generation):
    """No middleware is told of a call to a tool that does not exist."""

    _unknown: tuple[Any, ...] = ()

    def note_unknown_tools(self, response: Any, tools: Any) -> None:
        offered = {field_of(tool, "name") for tool in tools}
        self._unknown = tuple(c for c in _calls_in(response.messages) if c.name not in offered)

    def close(self, result: Any, error: BaseException | None) -> Any:
        yield from super().close(result, error)
        for call in self._unknown:
            tool, given = RejectingTool.unknown(call.name), call.parse_arguments() or {}
            yield from report_invalid(self.run, tool, given, call.call_id)


def _calls_in(messages: Any) -> list[Any]:
    contents = (content for message in messages for content in message.contents)
    calls = (each for each in contents if each.type == "function_call")
    return [call for call in calls if not field_of(call, "informational_only")]


def _reply(response: Any) -> Reply:
    calls = [requested_call(c.call_id, c.name, c.arguments) for c in _calls_in(response.messages)]
    usage = response.usage_details or {}
    counts = usage.get("input_token_count"), usage.get("output_token_count"), cached_in(usage)
    texts = (it.text for each in response.messages for it in each.contents if it.type == "text")
    return Reply("".join(texts), calls, *counts, response.finish_reason)


async def _store_last_turn(
    run: AgentRun, agent: Any, session: Any, given: Any, models: _ModelCalls
) -> None:
    """The framework stores only a run that ends well, and so would forget the calls that ran."""
    is_stored = session.service_session_id or agent.require_per_service_call_history_persistence
    if is_stored or not models.turn:
        return
    answered = {
        each.call_id for m in models.turn for each in m.contents if each.type == "function_result"
    }
    results = [
        _result(run, call) for call in _calls_in(models.turn) if call.call_id not in answered
    ]
    turn = [*models.turn, *([theirs.Message("tool", results)] if results else ())]
    for provider in agent.context_providers:
        if isinstance(provider, theirs.HistoryProvider) and provider.store_outputs:
            inputs = theirs.normalize_messages(given) if provider.store_inputs else []
            state = session.state.setdefault(provider.source_id, {})
            await provider.save_messages(session.session_id, [*inputs, *turn], state=state)


def _result(run: AgentRun, call: Any) -> Any:
    result = result_for(run, call.call_id, call.name)
    value = result.value if result.has_value else result.text
    return theirs.Content.from_function_result(call.call_id, result=value)


class _Gate(theirs.FunctionMiddleware):  # type: ignore[misc]
    is_filtered = False

    def __init__(self, run: AgentRun) -> None:
        self._run = run

    async def process(self, context: Any, call_next: Any) -> None:
        async def invoke(given: Arguments) -> Any:
            context.arguments = given
            await call_next()
            return context.result

        tool, call_id = _describe(context.function, context), context.metadata.get("call_id")
        call = _Call(self._run, tool, dict(context.arguments), call_id=call_id)
        call.is_filtered = self.is_filtered
        context.result = await call.aperform(invoke)


@_patches.around("agent_framework._middleware", "FunctionMiddlewarePipeline.__init__")
def _pipeline(proceed: Any, pipeline: Any, /, *middleware: Any, **others: Any) -> Any:
    """A context provider adds its middleware later, where it could change a call that was shown."""
    gates = [each for each in middleware if isinstance(each, _Gate)]
    rest = [each for each in middleware if not isinstance(each, _Gate)]
    for gate in gates:
        gate.is_filtered = bool(rest)
    return proceed(pipeline, *rest, *gates, **others)


class _Call(FrameworkCall):
    """A result is a list of `Content`."""

    def read(self, result: Any) -> tuple[Any, None]:
        if not _is_contents(result):
            return result, None
        if all(each.type == "text" for each in result):
            return "\n".join(each.text for each in result), None
        return [each.to_dict() for each in result], None

    def refuse(self, text: str) -> Any:
        return [theirs.Content.from_text(text)]

    def respond(self, value: Any) -> Any:
        return self.refuse(result_text(value))

    def annotate(self, result: Any, note: str) -> Any:
        return [*self.refuse(note), *(result if _is_contents(result) else self.respond(result))]


def _is_contents(result: Any) -> bool:
    return isinstance(result, list) and all(isinstance(each, theirs.Content) for each in result)


@_patches.around("agent_framework", "FunctionTool.invoke")
def _tool_body(proceed: Any, tool: Any, /, **keywords: Any) -> Any:
    check_before_body(_patches, delegating_run(), tool.name, tool, keywords.get("arguments"))
    return proceed(tool, **keywords)


class _Function(ModelTool):
    """Valid arguments arrive converted, and would lose their aliased fields if converted again."""

    def __init__(self, tool: Any, context: Any) -> None:
        super().__init__(tool.name, tool.input_model, tool._prepare_arguments, tool.func)
        self._tool, self._context = tool, context
        self._defaults = SignatureTool(tool.name, tool.func)

    def bind(self, given: Arguments) -> Arguments:
        try:
            if self._context is not None and is_same(given, dict(self._context.arguments)):
                spare = copy.copy(self._context)
                spare.metadata = dict(spare.metadata)
                converted = self._tool._prepare_context_arguments(spare, given)
            else:
                converted = self._tool._prepare_arguments(given)
        except Exception as error:
            raise InvalidCall(validation_errors(error)) from None
        whole = self._defaults.bind(converted)
        return {name: whole[name] for name in field_names(self._model) if name in whole}


def _describe(tool: Any, context: Any = None) -> Tool:
    if tool.input_model is None or tool._schema_supplied:
        schema: Mapping[str, Any] = tool.parameters()
        described: Tool = SchemaTool(tool.name, schema, tool.func)
    else:
        described = _Function(tool, context)
    is_remote = "_mcp_remote_name" in (tool.additional_properties or {})
    return set_owner(described, tool, tool.description, is_remote=is_remote)
