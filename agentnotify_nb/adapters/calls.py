"""Runs a framework's tool call through the gate, and builds the result that the model reads."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..core.errors import Responded, ToolDenied
from ..core.events import MessageAdded
from ..core.gate import model_text
from ..core.gate.tool_call import ToolCall, enclosing_call
from ..core.tools.base import Arguments
from ..core.util.spans import await_within, call_within
from ..core.util.steps import Steps, run_async, run_sync
from ..core.util.values import result_text
from .drift import note_gated
from .registry import patch_new_frameworks
from .results import new_result


class FrameworkCall(ToolCall):
    """Subclasses handle their framework's result type. By default a result is a plain value."""

    source: object = None  # The framework's own object for this call.
    is_answer = False  # True if the result goes to the run's caller, so no model would read a note.
    is_filtered = False  # True if the user's hooks have yet to see the result, and may withhold it.
    _finished: Sequence[Any] = ()  # The result with its notes, once there is one.
    _steering: Sequence[str] = ()

    def read(self, result: Any) -> tuple[Any, BaseException | str | None]:
        """The tool's output, or else its error."""
        return result, None

    def refuse(self, text: str) -> Any:
        """A result that reports a refusal to the model."""
        return text

    def respond(self, value: Any) -> Any:
        """A successful result with a value that a person or a hook gave."""
        return result_text(value)

    def annotate(self, result: Any, note: str) -> Any:
        """The result, prefixed with a note for the model."""
        return f"{note}\n\n{result}"

    def perform(self, invoke: Callable[[Arguments], Any]) -> Any:
        """Gate the call, `invoke` the tool with the admitted arguments, and return the result."""
        try:
            result = call_within(self, lambda: self.finish_result(invoke(self.given)))
        except ToolDenied as denial:
            result = run_sync(self.result_after(denial))
        return result

    async def aperform(self, invoke: Callable[[Arguments], Awaitable[Any]]) -> Any:
        async def body() -> Any:
            return self.finish_result(await invoke(self.given))

        try:
            return await await_within(self, body)
        except ToolDenied as denial:
            return await run_async(self.result_after(denial))

    def open(self) -> Steps[None]:
        patch_new_frameworks()
        note_gated(self.run, self.tool.name)
        self._result = new_result(self.run, self.id, self.tool.name, self.given)
        yield from super().open()
        self._result.text = model_text.cut_short(self.tool.name)

    def finish_result(self, result: Any) -> Any:
        """Record the tool's result, and add any notes for the model to it."""
        if self.recorded is None:
            with suppress(Exception):  # A result in an unknown format must still reach the model.
                self.record(*self.read(result))
        self._finished = [self._with_notes(result)]
        self._result.text = model_text.result_lost(self.tool.name)
        return self._finished[0]

    def _with_notes(self, result: Any) -> Any:
        notes = [] if self.is_answer else [*self.notes, *self._steering_notes()]
        return self.annotate(result, "\n\n".join(notes)) if notes else result

    def _steering_notes(self) -> Sequence[str]:
        """They are kept, since the result that they go with may yet be replaced."""
        self._steering = [*self._steering, *self.take_steering()]
        return self._steering

    def close(self, result: Any, error: BaseException | None) -> Steps[None]:
        yield from super().close(result, error)
        if error is None:
            if self._finished and not self.is_filtered:  # Only now is it known not to be withheld.
                self._result.value, self._result.has_value = self._finished[0], True
            output, failure = self.recorded or (None, None)
            yield from self._report_message(output if failure is None else failure)
        elif isinstance(error, Exception):
            self._result.text = f"{self.tool.name} failed with {type(error).__name__}."

    def result_after(self, denial: ToolDenied) -> Steps[Any]:
        """The result of a call that the gate did not let run, or whose own result it held back."""
        if isinstance(denial, Responded):
            result = self._with_notes(self.respond(denial.value))
            self._result.text = result_text(denial.value)
            self._result.value, self._result.has_value = result, True
            yield from self._report_message(denial.value)
            return result
        # The refusal may come from a guarded function inside the tool. The model gets that too.
        text = "\n\n".join([*self.notes, str(self.refusal or denial), *self._steering_notes()])
        self._result.text = text
        yield from self._report_message(text)
        return self.refuse(text)

    def _report_message(self, value: Any) -> Steps[None]:
        is_text = isinstance(value, str | int | float)
        text = str(value) if is_text else f"<{type(value).__name__}>"  # `ToolEnd` has the value.
        message = MessageAdded(role="tool", content=text, tool_call_id=self.id)
        yield from self.run.report(message)


def is_admitted(source: object, name: str) -> bool:
    """Whether this call is already through the gate, as when an override calls `super()`."""
    call = enclosing_call()
    return isinstance(call, FrameworkCall) and call.source is source and call.tool.name == name


def field_of(thing: Any, name: str) -> Any:
    """Read a key or an attribute, since frameworks accept a message as a dict or as an object."""
    return thing.get(name) if isinstance(thing, Mapping) else getattr(thing, name, None)


def prompt_text(given: Any) -> str:
    """What the user says in a run's input. Nothing, if that ends with a reply or a result."""
    items = given if isinstance(given, list | tuple) else [given]
    if not any(field_of(item, "role") for item in items):
        return text_in(given)
    return text_in(items[-1]) if field_of(items[-1], "role") == "user" else ""


def text_in(content: Any) -> str:
    """The text of a message, of its parts, or of a conversation's last message."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list | tuple):
        parts = content[-1:] if content and field_of(content[-1], "role") else content
        return "\n".join(filter(None, map(text_in, parts)))
    inner = (field_of(content, name) for name in ("text", "content", "parts"))
    return text_in(next((item for item in inner if isinstance(item, str | list | tuple)), None))
