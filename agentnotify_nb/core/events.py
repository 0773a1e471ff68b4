"""The events that a run reports, and helpers for describing them."""

import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timezone
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

import msgspec
from msgspec import field

from .errors import describe, suggest
from .outcomes import WAITING, as_words, decided, outcome_words, request_of
from .util.threads import after_fork

Level = Literal["info", "success", "warning", "error"]
_LEVELS = get_args(Level)
_TOOL_LEVELS: dict[str, Level] = {"error": "error", "not_run": "warning"}
RunStatus = Literal["completed", "failed", "stopped", "interrupted", "lost"]
PromptName = Literal["approval", "question", "budget", "result"]
Outcome = Literal[
    "approved",
    "edited",
    "denied",
    "answered",
    "responded",
    "stopped",
    "timed_out",
    "cancelled",
    "unattended",
]

# A separate generator, so that ids and the user's `random.seed` do not affect each other.
_random = random.Random()
after_fork(_random.seed)


def new_id(prefix: str) -> str:
    """A unique, but not secret, identifier."""
    return f"{prefix}_{_random.getrandbits(64).to_bytes(8, 'big').hex()}"


def signature(tool_name: str, arguments: Mapping[str, Any]) -> str:
    """A call as one would type it: `delete_file(path="a.txt")`."""
    values = (
        f"{name}={json.dumps(value, ensure_ascii=False, default=_type_name)}"
        for name, value in arguments.items()
    )
    return f"{tool_name}({', '.join(values)})"


def _type_name(value: object) -> str:
    return f"<{type(value).__name__}>"


class _EventType(msgspec.StructMeta):
    """Gives each subclass keyword-only fields and, unless it has one, a `type` of its own."""

    def __new__(
        mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any
    ) -> "_EventType":
        options.setdefault("kw_only", True)
        made = super().__new__(mcs, name, bases, namespace, **options)
        if getattr(made, "type", None) == "event" and "type" not in namespace:
            made.type = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()  # type: ignore[attr-defined]
        return made


class AgentEvent(msgspec.Struct, metaclass=_EventType, frozen=True, kw_only=True):
    """Base of all events. Subclass it with annotated fields to `emit` events of your own.

    `state` is a dict that the hooks of one run share. It is never sent anywhere.
    """

    type: ClassVar[str] = "event"

    id: str = field(default_factory=partial(new_id, "evt"))
    timestamp: datetime = field(default_factory=partial(datetime.now, timezone.utc))
    agent: str | None = None
    session_id: str | None = None
    task_id: str | None = None
    state: dict[str, Any] = field(default_factory=dict)

    def format_notification(self) -> str:
        """The event as one short message."""
        return self.type.replace("_", " ").capitalize()


class SessionStart(AgentEvent, frozen=True, kw_only=True):
    """This kernel or process began to report."""

    type = "session_started"


class SessionEnd(AgentEvent, frozen=True, kw_only=True):
    """This kernel or process is exiting; `success` is false after an uncaught exception."""

    type = "session_ended"
    success: bool = True

    def format_notification(self) -> str:
        return "Session ended" if self.success else "Session ended with an error"


class AgentInitialized(AgentEvent, frozen=True, kw_only=True):
    """An agent was given to `watch`. `ungated` names what the gate cannot reach."""

    type = "agent_initialized"
    tools: Sequence[str] = ()
    ungated: Sequence[str] = ()

    def format_notification(self) -> str:
        text = f"Watching {self.agent or 'an agent'} (tools: {', '.join(self.tools) or 'none'})"
        return f"{text}; cannot gate: {', '.join(self.ungated)}" if self.ungated else text


class AgentStart(AgentEvent, frozen=True, kw_only=True):
    """An agent's run, a `task` or a `%%agentnotify` cell began."""

    type = "task_started"
    task_name: str = ""
    task_description: str = ""
    parent_task_id: str | None = None

    def format_notification(self) -> str:
        return f"Started: {self.task_name}"


class AgentEnd(AgentEvent, frozen=True, kw_only=True):
    """A run ended. The totals include the runs inside it; `tokens` is `None` if unknown.

    If it is `waiting`, it stopped for its framework's own approval, and has yet to be resumed.
    """

    task_name: str = ""
    task_description: str = ""
    parent_task_id: str | None = None
    status: RunStatus = "completed"
    stop_reason: str | None = None
    result: Any = None
    error: BaseException | str | None = None
    steps: int = 0
    tokens: int | None = None
    cost: float | None = None
    denials: int = 0
    edits: int = 0
    duration_seconds: float = 0.0
    waiting: bool = False

    if not TYPE_CHECKING:

        @property
        def type(self) -> str:
            return "task_completed" if self.status == "completed" else "task_failed"

    def format_notification(self) -> str:
        tokens = "unknown" if self.tokens is None else self.tokens
        totals = f" (steps: {self.steps}, tokens: {tokens})" if self.steps or self.tokens else ""
        if self.waiting:
            return f"⏸ {WAITING.capitalize()}: {self.task_name}{totals}"
        if self.status == "completed":
            return f"✅ Finished: {self.stop_reason or self.task_name}{totals}"
        return f"❌ Failed: {describe(self.error or self.stop_reason or self.status)}{totals}"


class GenerationStart(AgentEvent, frozen=True, kw_only=True):
    """A model call began. Only hooks get `messages` and `tools`, in the framework's own form."""

    type = "generation_started"
    generation_id: str | None = None
    model: str | None = None
    messages: Sequence[Any] = ()
    tools: Sequence[Any] = ()

    def format_notification(self) -> str:
        return f"Calling model: {self.model}" if self.model else "Calling model"


class GenerationEnd(AgentEvent, frozen=True, kw_only=True):
    """A model call ended. Each of `tool_calls` has an `id`, a `name` and `arguments`.

    `cached_tokens` counts those of the input that were a cache `read`, or a `write`. Of the writes,
    `write_1h` are kept for an hour.
    """

    type = "generation_ended"
    generation_id: str | None = None
    model: str | None = None
    content: str = ""
    tool_calls: Sequence[Mapping[str, Any]] = ()
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    finish_reason: str | None = None
    error: BaseException | str | None = None
    cached_tokens: Mapping[str, int] | None = None

    def format_notification(self) -> str:
        if self.error is not None:
            return f"Generation failed: {describe(self.error)}"
        tokens = tokens_of(self)
        return f"Generation complete ({'tokens unknown' if tokens is None else f'{tokens} tokens'})"


class MessageAdded(AgentEvent, frozen=True, kw_only=True):
    """The conversation grew by one message."""

    type = "message_added"
    role: str = "user"
    content: str = ""
    tool_calls: Sequence[Mapping[str, Any]] = ()
    tool_call_id: str | None = None

    def format_notification(self) -> str:
        return f"Message added: {self.role}"


class ToolStart(AgentEvent, frozen=True, kw_only=True):
    """A tool call reached the gate. It has not run, and may never."""

    type = "tool_started"
    tool_name: str
    tool_call_id: str = field(default_factory=partial(new_id, "call"))
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def format_notification(self) -> str:
        return f"Starting tool: {self.tool_name}"


class ToolEnd(AgentEvent, frozen=True, kw_only=True):
    """A tool call ended. `outcome` is `None` if it ran with no need to ask.

    `rule` is what decided: a rule's text, a hook's name, a grant, or "otherwise".
    If a person `responded` in the tool's place, `output` is what they gave. If the result was
    replaced or withheld, `output` or `error` is what the model got instead.
    """

    type = "tool_ended"
    tool_name: str
    tool_call_id: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    status: Literal["ok", "error", "not_run"] = "ok"
    outcome: Outcome | Literal["blocked", "invalid"] | None = None
    reason: str = ""
    output: Any = None
    error: BaseException | str | None = None
    elapsed_ms: float = 0.0
    stop: bool = False
    rule: str | None = None

    def format_notification(self) -> str:
        text = f"Finished tool: {self.tool_name}"
        if self.status == "not_run":
            return f"{text} (not run: {as_words(self.outcome or 'refused')})"
        if self.stop:
            return f"{text} (requesting stop)"
        return f"{text} (failed: {describe(self.error)})" if self.status == "error" else text


class AgentError(AgentEvent, frozen=True, kw_only=True):
    """An error ended a run. It is reported once, however many runs it unwinds."""

    type = "agent_error"
    error: BaseException | str

    def format_notification(self) -> str:
        return f"Error: {describe(self.error)}"


class AgentStalled(AgentEvent, frozen=True, kw_only=True):
    """An agent makes no progress. `cause` names the alarm; `None` means the framework noticed."""

    type = "agent_stalled"
    reason: str = ""
    cause: Literal["repeats", "silence"] | None = None

    def format_notification(self) -> str:
        return f"Agent stalled: {self.reason}"


class HumanIntervention(AgentEvent, frozen=True, kw_only=True):
    """A person is being asked: about a call or its result if there is a `tool_name`."""

    type = "human_intervention"
    name: PromptName = "approval"
    ticket: str = ""
    reason: str = ""
    tool_name: str | None = None
    tool_call_id: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    choices: Sequence[str] | None = None

    def format_notification(self) -> str:
        if self.tool_name is not None:
            return f"{request_of(self.name)}: {signature(self.tool_name, self.arguments)}"
        if self.name == "budget":
            return self.reason
        choices = f" ({' / '.join(self.choices)})" if self.choices else ""
        return f"Question: {self.reason}{choices}"


class InterventionResolved(AgentEvent, frozen=True, kw_only=True):
    """A prompt was settled. After an edit, `edited_arguments` holds all that the tool gets."""

    type = "intervention_resolved"
    name: PromptName = "approval"
    ticket: str = ""
    outcome: Outcome
    by: str | None = None
    via: str | None = None
    reason: str = ""
    tool_name: str | None = None
    tool_call_id: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    edited_arguments: Mapping[str, Any] | None = None
    question: str | None = None
    response: Any = None
    digest: str | None = None
    always: bool = False
    cell: Sequence[int] | None = None

    def format_notification(self) -> str:
        outcome = outcome_words(self.name, self.outcome).capitalize()
        text = f"{outcome}: {self.tool_name or self.question}"
        return f"{text} ({self.reason})" if self.reason else text


class Notice(AgentEvent, frozen=True, kw_only=True):
    """Free text, as sent by `emit`."""

    type = "notice"
    text: str
    level: Level = "info"

    def __post_init__(self) -> None:
        if self.level not in _LEVELS:
            raise ValueError(f"{self.level!r} is not a level.{suggest(str(self.level), _LEVELS)}")

    def format_notification(self) -> str:
        return self.text


# `__module__` cannot identify these: it is the package's name, and a plug-in's may be similar.
BUILTIN_EVENTS: frozenset[type[AgentEvent]] = frozenset({AgentEvent, *AgentEvent.__subclasses__()})


def decision_text(event: InterventionResolved) -> str:
    return decided(event.outcome, event.by, event.via, event.reason, name=event.name)


def calls_without_arguments(reply: "GenerationEnd | MessageAdded") -> list[dict[str, Any]]:
    return [{**call, "arguments": {}} for call in reply.tool_calls if isinstance(call, Mapping)]


def tokens_of(event: GenerationEnd) -> int | None:
    """Input plus output tokens, if both are known."""
    if event.input_tokens is None or event.output_tokens is None:
        return None
    return event.input_tokens + event.output_tokens


def level_of(event: AgentEvent) -> Level:
    """The severity with which a front end should show an event."""
    if isinstance(event, Notice):
        return event.level
    if isinstance(event, AgentEnd):
        if event.status == "completed":
            return "warning" if event.waiting else "success"
        return "warning" if event.status in ("stopped", "interrupted") else "error"
    if isinstance(event, ToolEnd):
        return "info" if event.outcome == "responded" else _TOOL_LEVELS.get(event.status, "info")
    if isinstance(event, AgentError):
        return "error"
    if isinstance(event, GenerationEnd) and event.error is not None:
        return "warning"  # The framework may try again; if not, the run's failure is the error.
    return "warning" if isinstance(event, HumanIntervention | AgentStalled) else "info"


def type_names(base: type[AgentEvent] = AgentEvent) -> Iterator[str]:
    """The `type` of every event class defined so far, the user's included."""
    for cls in base.__subclasses__():
        if cls is AgentEnd:
            yield from ("task_completed", "task_failed")
        elif isinstance(cls.type, str):
            yield cls.type
        yield from type_names(cls)


def fields_of(event: AgentEvent) -> dict[str, Any]:
    """An event as a dict with its `type`; JSON-safe if the event is the copy that backends get."""
    fields = {"type": event.type, **msgspec.structs.asdict(event)}
    del fields["state"]
    return {**fields, "timestamp": event.timestamp.isoformat()}
