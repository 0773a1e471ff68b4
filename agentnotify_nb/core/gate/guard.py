"""The wrapper that `guard` puts around a function, so that each call goes through the gate."""

from collections.abc import Sequence
from typing import Any

from ..errors import Responded, ToolDenied
from ..policy.scopes import Scope
from ..runs.run import Run, SessionProtocol
from ..tools.base import GUARDS, RejectingTool
from ..tools.changes import Receiver
from ..tools.function import FunctionTool
from ..util.spans import F, Invocation, decorate
from ..util.steps import run_sync
from .invalid import report_invalid
from .nested_guards import Guard, guards_of
from .threads.propagation import follow_threads
from .tool_call import ToolCall, enclosing_call


def guarded(
    function: F,
    tool: FunctionTool,
    scope: Scope,
    session: SessionProtocol,
    *,
    outer: Sequence[Scope],
    as_text: bool,
) -> F:
    """Wrap `function`. With `as_text`, a refusal is returned instead of raised."""

    def invoke(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Invocation:
        try:
            arguments, receiver = tool.read_call(args, kwargs)
        except TypeError as error:
            # Positional values are left out: with no name, a secret among them is not masked.
            rejecting = RejectingTool(tool.name, str(error))
            run_sync(report_invalid(Run.current(session, scope), rejecting, kwargs))
            raise
        around = enclosing_call()
        status = around.take_guard_status(scope, arguments) if around else None
        if status == "evaluated":
            return Invocation(None, lambda: function(*args, **kwargs))
        run = Run.current(session)
        call = ToolCall(
            run, tool, arguments, outer=outer, direct=True, receiver=receiver, guard_status=status
        )

        def body() -> Any:
            if not call.notes:
                return function(*args, **kwargs)
            tool.put_back(bound := tool.accept(args, kwargs), call.given)
            return function(*bound.args, **bound.kwargs)

        return (_AsText if as_text else _Guarded)(call, body)

    follow_threads()  # So that Stop cannot hang a pool.
    wrapper = decorate(function, invoke)
    setattr(wrapper, GUARDS, (*guards_of(function), Guard(scope, tool)))
    tool.function, scope.defined_at = wrapper, (wrapper.__module__, wrapper.__qualname__)
    tool.may_be_bound = Receiver.of(wrapper, None) is not None
    return wrapper


class _Guarded(Invocation):
    """Returns what a person or a hook gave in place of the function's result."""

    span: ToolCall

    def rescue(self, error: Exception) -> Any:
        if isinstance(error, Responded) and self.span.refusal is not None:
            return self.finish(error.value)
        raise error


class _AsText(_Guarded):
    """Returns refusals and notes as text, for a framework that has no adapter."""

    def rescue(self, error: Exception) -> Any:
        if type(error) is ToolDenied and self.span.refusal is not None:
            return "\n\n".join([str(self.span.refusal), *self.span.take_steering()])
        return super().rescue(error)

    def finish(self, result: Any) -> Any:
        return with_notes(self.span, result)


def with_notes(call: ToolCall, result: Any) -> Any:
    """A result that is text, after what the model is told of edits and what a person has typed."""
    notes = [*call.notes, *call.take_steering()] if isinstance(result, str) else []
    return "\n\n".join([*notes, result]) if notes else result
