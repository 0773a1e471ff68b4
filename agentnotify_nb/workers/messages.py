"""The messages between a parent process and a child. They are pickled, and keep their order."""

from typing import Any, Literal

from msgspec import Struct

from ..core.events import Outcome
from ..core.prompts.card import Card
from ..core.prompts.grants import Ask as Reason
from ..core.prompts.grants import Caller
from ..core.prompts.prompt import Answer
from ..core.redaction.secrets import RedactRules
from ..core.runs.notes import Note, NoteState
from ..core.runs.steering import Command, Halt, HeldCall
from ..core.tools.edits import Edit
from .imported_guards import GuardPath


class Source(Struct, frozen=True):
    """Where in the child an event or a prompt arose."""

    scope_ids: tuple[str, ...] = ()  # The parent looks up their backends and responders.
    is_silent: bool = False  # `notifications=False` applies.
    waits: bool = False  # `unattended="wait"` applies.
    job: object = None  # The parent's id for the work, such as a Dask task's key.


class Event(Struct):
    line: bytes  # The redacted event, as a journal line.
    source: Source


class Ask(Struct):
    card: Card
    tool_call_id: str | None
    content: bytes | None
    granting: tuple[Caller, dict[str, GuardPath], dict[str, Reason]] | None
    task_id: str | None
    source: Source
    can_reveal: bool = False


class Settled(Struct):
    ticket: str
    outcome: Outcome
    reason: str


class Held(Struct):
    """A call has begun (1) or ceased (-1) to wait for Resume."""

    call: HeldCall
    change: int
    job: object


class NoteChanged(Struct):
    """It goes either way."""

    id: str
    state: NoteState


class Response(Struct):
    """The reply to the request with this number. -1 only announces a new child."""

    number: int = -1
    error: str | None = None
    edit: Edit | None = None
    value: Any = None


class Rules(Struct):
    pickled_scopes: bytes
    redact: RedactRules


class Changed(Struct):
    """Follows a change that must hold for the child's next job. See changes.py."""

    counter: str
    number: int


class Ping(Struct):
    number: int


class CheckEdit(Struct):
    number: int
    ticket: str
    changes: dict[str, Any]


class Reveal(Struct):
    number: int
    ticket: str
    argument: str


class CheckGrants(Struct):
    """Calls a method of the prompt's `GrantCheck`."""

    number: int
    ticket: str
    method: Literal["remaining", "suggestions", "coverage"]
    arguments: dict[str, Any]  # An `edit` is the number of its `CheckEdit`.


class GetViews(Struct):
    number: int
    ticket: str
    changes: dict[str, Any]
    may_read_files: bool


class CheckedEdit(Struct):
    """Stands for an edit that the child has kept, by the number of its `CheckEdit`."""

    number: Any


class Answered(Struct):
    ticket: str
    answer: Answer  # For an edit, its `value` is a `CheckedEdit`.


class Steer(Struct):
    command: Command
    text: str = ""


class HaltRun(Struct):
    task_id: str | None
    halt: Halt


class StopRun(Struct):
    task_id: str | None
    reason: str


class LeaveNote(Struct):
    note: Note


class LiftStop(Struct):
    """Ends the effect of `Steer("stop")`, so that the child can start new runs."""


ToParent = Event | Ask | Settled | Held | NoteChanged | Response
AboutPrompt = CheckEdit | Reveal | CheckGrants | GetViews
Control = Steer | HaltRun | StopRun | LiftStop | LeaveNote | NoteChanged
ToChild = Rules | Changed | Ping | AboutPrompt | Answered | Control
