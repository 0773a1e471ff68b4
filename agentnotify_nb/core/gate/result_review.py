"""What becomes of a result before the model gets it: hooks, a person's review, then the report.

Start at `ResultReview.report`. Any fault on the way withholds the result.
"""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from msgspec.structs import replace

from ..errors import Responded, ToolDenied, describe, name_of
from ..events import ToolEnd, ToolStart
from ..policy.hooks import Hook, Replace, SendingHook, is_filter, with_result
from ..policy.scopes import Scope, setting
from ..previews.call import CallViews
from ..prompts.prompt import Prompt
from ..redaction.copies import Unreviewable
from ..redaction.review import Review, review
from ..runs.run import Run
from ..tools.base import Tool
from ..tools.edits import Edit, validate_edit
from ..util.context import HookContext
from ..util.hashing import content_hash, fingerprint
from ..util.steps import Steps
from ..util.values import result_text
from . import model_text
from .ask import ask_and_wait, given_value
from .details import call_details

GENERATOR = "It is a generator, whose items cannot be held for review or replaced."
_ITERATOR = "It is a generator or another iterator, which reading would use up."
_CAUSES = {
    "denied": "a person kept it back",
    "timed_out": "nobody reviewed it in time",
    "unattended": "it needs a review and the run is unattended",
    "stopped": "a person stopped the run",
    "cancelled": "its review was cancelled",
}
_UNREVIEWABLE = "nobody can review it"


def is_generator(tool: Tool) -> bool:
    return inspect.isgeneratorfunction(tool.function) or inspect.isasyncgenfunction(tool.function)


def why_unreviewable(tool: Tool) -> str:
    return GENERATOR if is_generator(tool) else tool.unreviewable


def hide_from_tracebacks(withheld: BaseException, *others: BaseException | None) -> None:
    """A traceback shows the error that was being handled, and a notebook saves its tracebacks."""
    for other in others:
        while other is not None and other is not withheld:
            other.__suppress_context__ = True
            other = other.__cause__


@dataclass(kw_only=True, eq=False, repr=False)
class ResultReview:
    """For one call that has run. `end` has the real result at first, and at last the model's."""

    run: Run
    tool: Tool
    given: Mapping[str, Any]
    scopes: Sequence[Scope]
    hooks: Sequence[Hook]
    end: ToolEnd
    reason: str | None  # Why a person must see it, if one must.
    is_cancelled: Callable[[], bool]
    has_yielded: bool = False  # The caller already has a generator's items.
    instead: ToolDenied | None = None

    def report(self) -> Steps[ToolDenied | None]:
        """Returns what the caller gets in the result's place: a `Responded`, or a refusal."""
        own = [hook for hook in self.hooks if not isinstance(hook, SendingHook)]
        self.end = self.run.with_ids(self.end)
        try:
            if not (yield from self.run.call_hooks(own, self.end, self._on_return)):
                if self.reason is not None or any(map(is_filter, own)):
                    self._withhold("a hook failed")
            elif self.reason is not None:
                yield from self._ask(self.reason)
        except Exception as error:
            self._withhold(_UNREVIEWABLE, f"The review failed ({type(error).__name__})")
        except BaseException:
            self._withhold(_CAUSES["cancelled"])
            raise
        finally:
            halt = self.run.halted
            now, stop = datetime.now(timezone.utc), halt is not None and halt.status == "stopped"
            end = self.run.publish(replace(self.end, timestamp=now, stop=stop), self.scopes)
            sending = [hook for hook in self.hooks if isinstance(hook, SendingHook)]
            yield from self.run.call_hooks(sending, end)
        return self.instead

    def _on_return(self, method: object, returned: object) -> ToolEnd:
        if not isinstance(returned, Replace):
            self.run.session.warn(
                f"{name_of(method)} returned {type(returned).__name__}, which changes nothing. "
                "To give the model another result, return Replace(value). Otherwise return None."
            )
        elif self.has_yielded:
            raise TypeError(f"The result of {self.tool.name} cannot be replaced. {GENERATOR}")
        else:
            self._replace(returned.value)
        return self.end

    def _replace(self, value: Any) -> None:
        self.end, self.instead = with_result(self.end, value), Responded(value)

    def _withhold(self, cause: str, reason: str = "") -> None:
        text = model_text.withheld(self.tool.name, cause, self.run.masker.mask(reason))
        output, error = (None, text) if self.end.status == "error" else (text, None)
        self.end, self.instead = replace(self.end, output=output, error=error), ToolDenied(text)

    def _ask(self, reason: str) -> Steps[None]:
        end = self.end
        real = {"error": describe(end.error)} if end.status == "error" else {"result": end.output}
        if isinstance(end.output, Iterator | AsyncIterator):
            return self._withhold(_UNREVIEWABLE, _ITERATOR)
        try:
            prompt = self._prompt(reason, real)
        except Unreviewable as cause:
            return self._withhold(_UNREVIEWABLE, f"Its parts cannot be shown: {cause}")
        before = fingerprint(real)
        with HookContext():
            answer = yield from ask_and_wait(prompt, self.run, self.scopes)
        is_passed_on = answer.outcome == "approved" or isinstance(answer.value, Edit)
        if is_passed_on and fingerprint(real) != before:
            self._withhold("it changed while it was being reviewed")
        elif answer.outcome == "responded":
            self._replace(given_value(prompt, answer))
        elif answer.outcome != "approved":
            is_own = answer.outcome in ("denied", "stopped")
            self._withhold(_CAUSES[answer.outcome], answer.reason if is_own else "")
        return None

    def _prompt(self, reason: str, real: dict[str, Any]) -> Prompt:
        end, masker, plain = self.end, self.run.masker, Tool(self.tool.name, list(real))
        arguments = self._shown_arguments()
        shown = review(real, masker)
        if shown.opaque:  # An object's type alone would not say what the model is to read.
            printed = review({name: result_text(value) for name, value in real.items()}, masker)
            shown = replace(printed, opaque=shown.opaque)
        start = ToolStart(tool_name=end.tool_name, arguments=real)
        views = CallViews(tool=plain, receiver=None, start=start, shown=shown, masker=masker)

        def check_edit(changes: Mapping[str, Any]) -> Edit | None:
            if changes.keys() != real.keys():
                raise ValueError(f"The call has run, so only its {next(iter(real))} can be edited.")
            if shown.opaque:
                raise ValueError("This result cannot be edited as text. Replace all of it.")
            return validate_edit(plain, real, real, shown, changes, masker)

        def get_views(changes: Mapping[str, Any], *, may_read_files: bool = True) -> dict[str, Any]:
            return views.get(check_edit(changes) if changes else None, may_read_files=False)

        return Prompt(
            reason,
            agent=end.agent,
            timeout=setting(self.scopes, "ask_timeout"),
            is_cancelled=self.is_cancelled,
            tool_name=end.tool_name,
            tool_call_id=end.tool_call_id,
            shown=arguments,
            result=shown,
            check_edit=check_edit,
            name="result",
            content=content_hash("result", end.agent, end.tool_name, end.arguments, real),
            details=call_details(self.run, self.tool, self.given, end.tool_call_id),
            views=get_views,
        )

    def _shown_arguments(self) -> Review:
        """They only say which call this is, so the result is reviewed even without them."""
        try:
            return review(self.end.arguments, self.run.masker)
        except Unreviewable:
            return Review({})
