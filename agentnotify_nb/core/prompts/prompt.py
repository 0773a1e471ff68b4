"""`Prompt`, which waits for one answer, and `Interrupt`, the public object for answering it."""

import pickle
import secrets
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime, timezone
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ..events import Outcome, PromptName, signature
from ..redaction.review import Review
from ..redaction.secrets import MASK, asks_for_secret
from ..tools.edits import Edit, as_text
from ..util.text import one_line, shorten
from ..util.values import result_text
from ..util.waits import Waitable
from .details import Details, Views
from .granting import Granting, check_grant_arguments
from .grants import ExactCall, Grant, Keep

_HOW_TO_SETTLE = {
    "approval": "This is a tool call: settle it with approve, deny or respond.",
    "question": "This is a question: settle it with answer.",
    "result": "This is a tool's result: settle it with approve, deny or respond.",
    "budget": "This asks for more budget: settle it with a plain approve, or with stop.",
}

answering_via: ContextVar[str] = ContextVar("agentnotify_via", default="code")


class Answer(Struct, frozen=True):
    """How a prompt was settled. For an edit, `value` is the `Edit` that `check_edit` returned."""

    outcome: Outcome
    reason: str = ""
    value: Any = None
    always: bool = False
    grant: Grant | None = None  # The one that this answer makes.
    is_granted: bool = False  # Approved by another call's "Always allow", not by a yes to this one.
    rule: str | None = None  # Then, the grant.
    is_default: bool = (
        False  # The prompt then fills in `value`, as only the asker has the real one.
    )
    by: str | None = None
    via: str | None = None


class Prompt(Waitable):
    """The internal side of an `Interrupt`. It is cancelled once `is_cancelled` returns true."""

    def __init__(
        self,
        reason: str,
        *,
        agent: str | None,
        timeout: float | None,
        is_cancelled: Callable[[], bool],
        tool_name: str | None = None,
        tool_call_id: str | None = None,
        shown: Review | None = None,
        check_edit: Callable[[Mapping[str, Any]], Edit | None] | None = None,
        choices: Mapping[str, Any] | None = None,
        name: PromptName | None = None,
        content: bytes | None = None,
        granting: Granting | None = None,
        details: Details | None = None,
        default: Any = None,
        views: Views | None = None,
        result: Review | None = None,
    ) -> None:
        super().__init__(is_cancelled)
        self.ticket, self.asked = secrets.token_hex(6), datetime.now(timezone.utc)
        self.name: PromptName = name or ("question" if tool_name is None else "approval")
        self.content = content  # A hash of what is asked, by which a replay recognises it.
        self.granting = granting
        self.reason, self.agent, self.timeout = reason, agent, timeout
        self.tool_name, self.tool_call_id = tool_name, tool_call_id
        self.shown, self.check_edit = shown or Review({}), check_edit
        # The one value under review, named "result" or "error". It must reach no event.
        self.result = result
        self.choices = choices  # By their labels.
        self.details, self.views = details or Details(), views
        self._default = default
        self.answer: Answer | None = None
        self._interrupt: Callable[[], Interrupt | None] = type(None)
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._lock = threading.RLock()
        self._is_settled = False  # Only once the callbacks have run.
        self._callbacks: list[Callable[[], object]] = []

    @property
    def interrupt(self) -> "Interrupt":
        """The same one while anyone holds it. With no cycle, a settled prompt is freed at once."""
        with self._lock:
            if (interrupt := self._interrupt()) is None:
                interrupt = Interrupt(self)
                self._interrupt = weakref.ref(interrupt)
            return interrupt

    @property
    def remaining(self) -> float | None:
        return None if self._deadline is None else max(0.0, self._deadline - time.monotonic())

    @property
    def asks_for_secret(self) -> bool:
        """Whether the answer must be hidden as it is typed."""
        is_free_text = self.name == "question" and self.choices is None
        return is_free_text and asks_for_secret(self.reason)

    @property
    def can_grant(self) -> bool:
        return self.granting is not None and self.granting.can_grant

    @property
    def editable(self) -> Review:
        """What a person reads, and may edit: the result if there is one, else the arguments."""
        return self.result or self.shown

    @property
    def revealable(self) -> list[str]:
        """The fields that have a masked part, if `reveal` can get them."""
        arguments = self.editable.arguments if self.editable.unmasked else {}
        return [name for name, value in arguments.items() if MASK in as_text(value)]

    def reveal(self, name: str) -> Any:
        """An argument with nothing masked, for a front end to show and not to keep. May block."""
        if (unmasked := self.editable.unmasked) is None or name not in self.revealable:
            raise ValueError("That argument has nothing to reveal.")
        value = unmasked(name) if self.is_open() else None
        if not self.is_open():
            raise ValueError("The prompt has closed.")
        return value

    def is_open(self) -> bool:
        """Whether an answer would count. Settles the prompt if it is cancelled or has timed out."""
        if self.answer is None and self.is_cancelled():
            self._record(Answer("cancelled"))
        if self.answer is None and self.remaining == 0:
            self._record(Answer("timed_out", f"No answer within {self.timeout:g} s."))
        return self.answer is None

    def settle(self, answer: Answer) -> bool:
        """Record an answer, and return whether it counted. Only the first answer does."""
        return self.is_open() and self._record(answer)

    def settle_with_default(self, by: str | None, via: str) -> bool:
        return self.settle(Answer("answered", is_default=True, by=by, via=via))

    def _record(self, answer: Answer) -> bool:
        with self._lock:
            if self.answer is not None:
                return False
            self.answer = replace(answer, value=self._default) if answer.is_default else answer
        self.views = None  # They may be large, and the `Interrupt` may be kept.
        try:
            for callback in self._callbacks:
                with suppress(Exception):  # A failing front end must not block the waiter.
                    callback()
        finally:
            self._is_settled, self._callbacks = True, []
            self.wake()
        return True

    def when_settled(self, callback: Callable[[], object]) -> None:
        """Call back on the settling thread before the waiter resumes, or now if already settled."""
        with self._lock:
            if self.answer is None:
                self._callbacks.append(callback)
                return
        callback()

    def is_over(self) -> bool:
        return not self.is_open() and self._is_settled

    def time_limit(self) -> float | None:
        return self.remaining if self.answer is None else None


def prompt_of(interrupt: "Interrupt") -> Prompt:
    return interrupt._prompt


class Interrupt:
    """A request for a person's decision, as given to a `responder` and listed by `pending()`.

    Any thread may settle it. The first answer counts and returns `True`; all later ones return
    `False`. `by` and `via` go on record as who answered, and through what.
    """

    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt

    @property
    def ticket(self) -> str:
        """A token that is unique to this prompt. Use it to say which prompt you answer."""
        return self._prompt.ticket

    @property
    def id(self) -> str:
        """For a tool call, the same in every process. Not unique, since models reuse call ids."""
        name = uuid.uuid5(uuid.NAMESPACE_OID, self.name)
        if self._prompt.tool_name is None:
            return f"v1:{self.name}:{self.ticket}:{name}"
        return f"v1:before_tool_call:{self._prompt.tool_call_id}:{name}"

    @property
    def name(self) -> PromptName:
        return self._prompt.name

    @property
    def agent(self) -> str | None:
        return self._prompt.agent

    @property
    def reason(self) -> str:
        """Why approval is needed, or the question."""
        return self._prompt.reason

    @property
    def tool_name(self) -> str | None:
        return self._prompt.tool_name

    @property
    def arguments(self) -> dict[str, Any]:
        """What a person sees: a masked, uncut, JSON-safe copy."""
        return dict(_copied(self._prompt.shown.arguments))

    @property
    def result(self) -> Any:
        """Under review, the tool's result or its error's text: masked, uncut and JSON-safe."""
        result = self._prompt.result
        return None if result is None else _copied(*result.arguments.values())

    @property
    def description(self) -> str:
        """The tool's own description, masked. It is empty if there is none."""
        return self._prompt.details.description

    @property
    def context(self) -> str:
        """What the model said just before the call, masked. It is a claim, and may be false."""
        return self._prompt.details.context

    @property
    def origin(self) -> dict[str, str | None]:
        """Where it asks: `source` (a notebook or script), `folder`, `host`, `user` and `task`."""
        return dict(self._prompt.details.origin)

    @property
    def choices(self) -> Sequence[Any] | None:
        return None if self._prompt.choices is None else list(self._prompt.choices.values())

    @property
    def suggestions(self) -> list[str]:
        """Allow rules to give as `approve(grant=...)`, narrowest first. There may be none."""
        granting = self._prompt.granting
        if granting is None or (granting.check.is_remote and not self._prompt.is_open()):
            return []
        return granting.suggestions()

    @property
    def outcome(self) -> Outcome | None:
        """`None` while the prompt is open."""
        self._prompt.is_open()
        return self._prompt.answer.outcome if self._prompt.answer else None

    @property
    def response(self) -> Any:
        """The value given to `answer` or `respond`, an edit's changed arguments, or the reason."""
        answer = self._prompt.answer
        if answer is not None and self.name == "result" and isinstance(answer.value, Edit):
            return next(iter(answer.value.shown.values()))
        if answer is None or answer.outcome in ("answered", "responded"):
            return answer and answer.value
        return answer.value.shown if answer.outcome == "edited" else answer.reason or None

    def approve(
        self,
        arguments: Mapping[str, Any] | None = None,
        always: bool = False,
        *,
        grant: str | ExactCall | None = None,
        keep: Keep = "session",
        reason: str = "",
        by: str | None = None,
        via: str | None = None,
    ) -> bool:
        """Let the tool run, with `arguments` in place of those of the same names; or allow more.

        `grant` also allows later calls: `EXACT_CALL`, or an allow rule that covers this one.
        `always` allows any call of the tool. `keep` is "run", "session" or "project".
        A bad or blocked edit, or a bad grant, raises `ValueError`, and the prompt stays open.
        For a result, this passes the real value on to the model.
        """
        check_grant_arguments(grant, keep, always=bool(always))
        reason = str(reason or "").strip()
        if self.name == "budget" and not arguments and grant is None:
            return self._settle("approved", by, via, reason=reason)
        if self._prompt.check_edit is None:
            raise ValueError(_HOW_TO_SETTLE[self.name])
        if arguments is not None and not isinstance(arguments, Mapping):
            raise ValueError("approve takes the changed arguments as a dict, by name.")
        if self.name == "result" and grant is not None:
            raise ValueError("No grant can answer for a result. Change the review rule instead.")
        edit = self._prompt.check_edit(arguments) if arguments and self._prompt.is_open() else None
        if self.name == "result":
            how: Outcome = "approved" if edit is None else "responded"
            return self._settle(how, by, via, value=edit, reason=reason)
        outcome: Outcome = "approved" if edit is None else "edited"
        granting, made = self._prompt.granting, None
        is_wanted = grant is not None or (always and self._prompt.can_grant)
        if is_wanted and granting is not None and self._prompt.is_open():
            made = granting.make(grant, keep, edit)
        details = {"value": edit, "always": bool(always or made), "grant": made, "reason": reason}
        return self._settle(outcome, by, via, **details)

    def deny(self, reason: str = "", *, by: str | None = None, via: str | None = None) -> bool:
        """Refuse the call, withhold the result or decline the question.

        The run goes on, unless its budget is spent.
        """
        return self._settle("denied", by, via, reason=str(reason or "").strip())

    def respond(self, value: Any, *, by: str | None = None, via: str | None = None) -> bool:
        """Answer in the tool's place. It does not run, and the model gets `value` as its result.

        For a result, `value` replaces it. Masked parts that `value` keeps get their real text back.
        """
        if self.name not in ("approval", "result"):
            raise ValueError(_HOW_TO_SETTLE[self.name])
        if (result := self._prompt.result) is not None and MASK in result_text(value):
            return self.approve(dict.fromkeys(result.arguments, value), by=by, via=via)
        return self._settle("responded", by, via, value=value)

    def answer(self, value: Any, *, by: str | None = None, via: str | None = None) -> bool:
        """Answer a question. If it has choices, `value` is one of them or its text."""
        if self.name != "question":
            raise ValueError(_HOW_TO_SETTLE[self.name])
        choices = self._prompt.choices
        if choices is not None and self._prompt.is_open():
            label = next((key for key, choice in choices.items() if choice is value), str(value))
            matching = [key for key, choice in choices.items() if label in (key, str(choice))]
            if not matching:
                raise ValueError(f"The answer must be one of: {', '.join(choices)}.")
            value = choices[label if label in choices else matching[0]]
        return self._settle("answered", by, via, value=value)

    def stop(self, reason: str = "", *, by: str | None = None, via: str | None = None) -> bool:
        """End the run: its other prompts are withdrawn, and its caller gets `RunStopped`."""
        return self._settle("stopped", by, via, reason=str(reason or "").strip())

    def _settle(self, outcome: Outcome, by: str | None, via: str | None, **details: Any) -> bool:
        answer = Answer(outcome, by=by, via=via or answering_via.get(), **details)
        return self._prompt.settle(answer)

    def __repr__(self) -> str:
        prompt = self._prompt
        about = signature(prompt.tool_name, prompt.shown.arguments) if prompt.tool_name else None
        text = one_line(shorten(about or self.reason, 120))
        return f"<Interrupt {self.ticket} {self.outcome or 'open'}: {text}>"


def _copied(data: Any) -> Any:
    """A deep copy of JSON data, many times faster than `deepcopy`."""
    return pickle.loads(pickle.dumps(data))
