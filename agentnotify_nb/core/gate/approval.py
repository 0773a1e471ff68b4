"""Getting a yes for a tool call that asks, and making sure that it is for the call that will run.

Start at `Approval.get`. A grant or an earlier denial may decide; otherwise a prompt does (ask.py).
"""

import contextvars
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from msgspec.structs import replace

from ..conditions.base import Call
from ..events import ToolStart, signature
from ..policy.evaluate import Evaluation, rule_of_asks
from ..policy.hooks import describe_with_source, source_of
from ..policy.rules import Rule
from ..policy.scopes import Scope, setting
from ..previews.call import CallViews
from ..prompts.details import Views
from ..prompts.granting import Granting, reason_of
from ..prompts.grants import Ask
from ..prompts.prompt import Prompt
from ..redaction.copies import Unreviewable
from ..redaction.review import Review, review
from ..runs.run import Run
from ..tools.base import Arguments, Tool
from ..tools.changes import Receiver, argument_fingerprints
from ..tools.edits import Edit, validate_edit
from ..util.context import HookContext
from ..util.hashing import content_hash, fingerprint, is_same
from ..util.steps import Steps, run_sync
from . import model_text
from .ask import ask_and_wait
from .candidates import Approver
from .details import call_details
from .grant_check import LocalCheck, caller_of
from .new_grants import GRANTED, store_grant

SINGLE_STEP = "step"  # The key of the reason to ask after Step.


class Decision:
    """What is decided about a call so far. `ToolEnd` reports it even if the wait is interrupted."""

    outcome: Any = None
    reason = ""
    rule: str | None = None  # What decided.
    is_approved = False  # Approved for these exact arguments, not by a grant.
    may_retry = False
    response: Any = None  # What a person gave in the tool's place.

    def refuse(self, outcome: str, reason: str = "") -> bool:
        self.outcome, self.reason = outcome, reason
        return False


def call_hash(agent: str | None, tool: Tool, received: Arguments, receiver: object) -> bytes | None:
    """What a replay knows this call by."""
    state = None if isinstance(receiver, type) else getattr(receiver, "__dict__", receiver)
    kind = receiver if isinstance(receiver, type) else type(receiver)
    # A method's `self` is hashed too, since `prod.drop()` is not `test.drop()`.
    whose = () if receiver is None else (kind.__qualname__, state)
    return content_hash("approval", agent, tool.name, received, *whose)


@dataclass(kw_only=True, eq=False, repr=False)
class Approval:
    """Asks about one call. It fills in `decision`, and keeps `given` and `received` as approved."""

    run: Run
    tool: Tool
    start: ToolStart
    agent: str | None
    scopes: Sequence[Scope]
    guards: tuple[Scope, ...]
    given: dict[str, Any]
    received: Arguments
    receiver: object
    self_state: Receiver | None
    enclosing_states: Sequence[Receiver | None]  # Those of the calls that wait for this one.
    is_cancelled: Callable[[], bool]
    evaluate: Callable[[ToolStart], Steps[tuple[Evaluation, list[Approver]]]]
    decision: Decision
    notes: list[str] = field(default_factory=list)  # What the model is told of edits.

    def get(self, approver: Approver, allow: Sequence[Rule]) -> Steps[bool]:
        """Whether a grant or an answer approves the call."""
        decision = self.decision
        decision.rule = rule_of_asks(approver.asks)
        needed, grant = self._granting(approver.asks, allow).remaining()
        if not needed:
            decision.outcome, decision.reason, decision.rule = "approved", GRANTED, grant
            decision.is_approved = False
            return True
        decision.rule = rule_of_asks(needed)
        try:
            shown = self._pin_arguments()
        except Unreviewable as cause:
            return decision.refuse("blocked", f"{model_text.UNREVIEWABLE}: {cause}.")
        return (yield from self._ask(approver, shown, self._granting(needed, allow, is_shown=True)))

    def _ask(self, approver: Approver, shown: Review, granting: Granting) -> Steps[bool]:
        decision = self.decision
        repeats, before, who = self.run.owner.repeats, self._fingerprints(), granting.caller
        call = (who.scopes, who.receiver, who.tool, frozenset(before.items()))
        if SINGLE_STEP not in approver.asks and (denial := repeats.denials.get(call)):
            denial.repeats += 1
            return decision.refuse("denied", model_text.repeat_reason(denial.reason))
        with HookContext(), self._watch_self():
            prompt = self._prompt(approver, shown, granting)
            answer = yield from ask_and_wait(prompt, self.run, approver.scopes)
        if answer.outcome == "denied":
            repeats.note_denial(call, signature(self.tool.name, shown.arguments), answer.reason)
        if answer.outcome == "responded":
            decision.response = answer.value
        if answer.outcome not in ("approved", "edited"):
            return decision.refuse(answer.outcome, answer.reason)
        edit = answer.value
        if changed := self._what_changed(before, edit):
            decision.may_retry = True  # A new prompt would show it as it now is.
            return decision.refuse("blocked", changed + model_text.CHANGED)
        decision.outcome, decision.reason = answer.outcome, answer.reason
        decision.is_approved, decision.rule = not answer.is_granted, answer.rule or decision.rule
        if edit:
            self.given, self.received = edit.given, edit.received
            self.notes.append(model_text.edit_note(self.tool.name, edit.shown))
        return True

    def _granting(
        self, asks: dict[str, Ask], allow: Sequence[Rule], *, is_shown: bool = False
    ) -> Granting:
        call = Call(self.tool, self.received, self.receiver)
        caller = caller_of(self.run, self.guards, call)
        check = LocalCheck(call, allow, self.run.masker, is_shown=is_shown)
        return Granting(self.run.session.grants, caller, asks, check)

    def _pin_arguments(self) -> Review:
        """Bind the arguments again, as a hook may have changed its copy, and mask them."""
        self.received = self.tool.bind(self.given)
        shown = review(self.received, self.run.masker)
        for name, again in self.tool.bind(self.given).items():
            value = self.received[name]
            if not is_same(again, value):
                self.given = self.tool.pin(self.given, name, value)  # The default varies (`uuid4`).
        return shown

    def _fingerprints(self) -> dict[str, Hashable]:
        return argument_fingerprints(self.given, self.tool.function)

    def _watch_self(self) -> AbstractContextManager[None]:
        return self.self_state.watched(self.enclosing_states) if self.self_state else nullcontext()

    def _what_changed(self, before: dict[str, Hashable], edit: Edit | None) -> str | None:
        """The part of the call that is no longer as the prompt showed it, if any."""
        if before != self._fingerprints() or (edit and edit.fingerprint != fingerprint(edit.given)):
            return "Its arguments"
        if self.self_state and (name := self.self_state.changed):
            return f"self.{name}"
        return None

    def _prompt(self, approver: Approver, shown: Review, granting: Granting) -> Prompt:
        context = contextvars.copy_context()
        prompt = Prompt(
            self.run.masker.mask(reason_of(granting.asks)),
            agent=self.agent,
            timeout=setting(self.scopes, "ask_timeout"),
            is_cancelled=self.is_cancelled,
            tool_name=self.tool.name,
            tool_call_id=self.start.tool_call_id,
            shown=shown,
            check_edit=lambda new: context.copy().run(self._check_edit, approver, shown, new),
            content=call_hash(self.agent, self.tool, self.received, self.receiver),
            granting=granting,
            details=call_details(self.run, self.tool, self.given, self.start.tool_call_id),
            views=self._views(shown),
        )
        prompt.when_settled(partial(store_grant, prompt, self.run.session))
        return prompt

    def _views(self, shown: Review) -> Views:
        tool, given, received, masker = self.tool, self.given, self.received, self.run.masker
        views = CallViews(
            tool=tool,
            receiver=self.receiver,
            start=replace(self.start, arguments=received),
            shown=shown,
            masker=masker,
            previews=[scope.options.preview for scope in self.scopes],
        )

        def get(changes: Mapping[str, Any], *, may_read_files: bool = True) -> dict[str, Any]:
            # No hook sees these edits, which are sent as a person types.
            with self._masked_errors():
                edit = validate_edit(tool, given, received, shown, changes, masker)
                return views.get(edit, may_read_files=may_read_files)

        return get

    def _check_edit(self, approver: Approver, shown: Review, new: Mapping[str, Any]) -> Edit | None:
        """Runs on the answering thread. Any error rejects the edit and leaves the prompt open."""
        with self._masked_errors():
            edit = validate_edit(self.tool, self.given, self.received, shown, new, self.run.masker)
            if edit is not None:
                self._raise_if_blocked(approver, edit)
            return edit

    @contextmanager
    def _masked_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            plain = type(error) is ValueError and not source_of(error)
            cause = str(error) if plain else describe_with_source(error)
            raise ValueError(self.run.masker.mask(cause)) from None

    def _raise_if_blocked(self, approver: Approver, edit: Edit) -> None:
        event = replace(self.start, arguments=self.tool.bind(edit.given))
        evaluation, approvers = run_sync(self.evaluate(event))
        if evaluation.block is not None:
            raise ValueError(f"The edited call is blocked. {evaluation.block}")
        if not all(each.answers_for(approver.scopes) for each in approvers):
            raise ValueError("Another agent's approval is needed too, so it cannot be edited.")
