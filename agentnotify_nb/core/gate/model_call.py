"""Checking budgets and Pause before a model call, and reporting the call's start and end."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..errors import RunStopped
from ..events import GenerationEnd, GenerationStart, MessageAdded, new_id
from ..redaction.pending_results import is_under_review
from ..runs.replies import remember_reply
from ..runs.run import Run
from ..util.context import Binding
from ..util.steps import Steps
from ..util.values import parse_json
from .checkpoint import checkpoint
from .tool_call import is_in_tool

current_generation: ContextVar["Generation | None"] = ContextVar("agentnotify_gen", default=None)


@dataclass
class Reply:
    """A model's response. Token counts that it did not report are `None`."""

    content: str = ""
    tool_calls: Sequence[Mapping[str, Any]] = ()
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: Mapping[str, int] | None = None
    finish_reason: str | None = None
    error: BaseException | str | None = None


def requested_call(call_id: str | None, name: str | None, arguments: Any) -> dict[str, Any]:
    """An item for `Reply.tool_calls`. JSON text is parsed, so that masking sees its keys."""
    return {"id": call_id, "name": name, "arguments": parse_json(arguments)}


def before_model_call(run: Run) -> Steps[None]:
    yield from checkpoint(
        run, run.scopes, is_tool=False, is_cancelled=lambda: run.halted is not None
    )


def stream_text(run: Run, generation_id: str | None, piece: object) -> None:
    """Show a piece of a model call's reply as it arrives. It is no event, and is not recorded."""
    if piece and isinstance(piece, str) and not is_under_review():
        run.session.show_text(generation_id, piece, run)


def report_reply(run: Run, end: GenerationEnd) -> Steps[None]:
    """Report the end of a model call, and the message that it adds to the conversation."""
    if end.error is None:
        remember_reply(run, end, is_in_tool=is_in_tool(run))
    yield from run.report(end)
    if end.error is None:
        message = MessageAdded(role="assistant", content=end.content, tool_calls=end.tool_calls)
        yield from run.report(message)


class Generation:
    """One model call, as a `Span`. `read` turns the call's result into a `Reply`.

    A halted run makes no more model calls: `open` raises `unwind(reason)` to exit the framework.
    This is a safe place to exit, because every tool call in the conversation has its result.
    """

    def __init__(
        self,
        run: Run,
        read: Callable[[Any], Reply],
        *,
        model: str | None,
        messages: Sequence[Any] = (),
        tools: Sequence[Any] = (),
        unwind: Callable[[str], BaseException] = RunStopped,
    ) -> None:
        self.run, self._read, self._unwind = run, read, unwind
        self.model = model  # An adapter may learn it only from the reply.
        self._new_start = partial(GenerationStart, model=model, messages=messages, tools=tools)

    def open(self) -> Steps[None]:
        yield from before_model_call(self.run)
        self.unwind_if_halted()
        # Made only now, so that a wait at a budget or at Pause is not part of the call's time.
        self._start = self._new_start(generation_id=new_id("gen"))
        try:
            yield from self.run.report(self._start)
            self.unwind_if_halted()
        except BaseException as error:
            yield from self.close(None, error)
            raise

    def unwind_if_halted(self) -> None:
        if halt := self.run.halted:
            raise self._unwind(halt.reason)

    def active(self) -> Binding:
        return Binding((current_generation, self))

    def add_text(self, piece: object) -> None:
        stream_text(self.run, self._start.generation_id, piece)

    def close(self, result: Any, error: BaseException | None) -> Steps[None]:
        if not self.run.is_generating(self._start):
            return  # The run ended first, and has already reported the end of this call.
        reply = self._reply(result) if error is None else Reply(error=self._cause(error))
        start = self._start
        end = GenerationEnd(generation_id=start.generation_id, model=self.model, **vars(reply))
        yield from report_reply(self.run, end)

    def _cause(self, error: BaseException) -> BaseException | str:
        if halt := self.run.halted:
            return halt.error or halt.reason
        return error if isinstance(error, Exception) else "The call was cancelled."

    def _reply(self, result: Any) -> Reply:
        try:
            reply = self._read(result)
        except Exception:
            return Reply()  # The agent can still use a response that we cannot read.
        if not (reply.input_tokens or reply.output_tokens):  # Frameworks fill in zeros.
            reply.input_tokens = reply.output_tokens = None
        return reply
