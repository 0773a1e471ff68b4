"""The controls for a cell's runs (Pause, Step, Resume, Stop and notes), and why a run halts."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from ..errors import RunStopped
from ..events import RunStatus
from ..util.event_loops import is_cancellation
from ..util.waits import wake_waiters
from .notes import Note, Notes

Command = Literal["pause", "step", "resume", "stop", "note"]
# On a `RunStopped`. A waiting call may notice an interrupt before `KeyboardInterrupt` reaches it.
_IS_INTERRUPT = "_is_interrupt"
# The exceptions with which frameworks suspend a run for their own approval. Adapters add to it.
REQUESTS_TO_WAIT: set[type[BaseException]] = set()


class HeldCall(Struct, frozen=True):
    """A call that waits for Resume. A model call has no id yet."""

    run_id: str | None
    tool_call_id: str | None


class Steering:
    def __init__(self, notes: Notes) -> None:
        self.is_paused = False
        self.stop_reason: str | None = None
        self.notes = notes
        self.on_wait: Callable[[HeldCall, int], object] = lambda call, change: None
        # Callbacks that forward each command to other processes, by owner.
        self.listeners: dict[object, Callable[[Command, str], object]] = {}
        self._held: Counter[HeldCall] = Counter()  # In this process and in its workers.
        self._may_step = False
        self._lock = threading.Lock()

    @property
    def held(self) -> list[HeldCall]:
        with self._lock:
            return list(self._held.elements())

    @property
    def paused_calls(self) -> int:
        return len(self.held)

    def apply(self, command: Command, text: str = "") -> None:
        if command == "note":
            self.notes.leave(Note(text.strip()))
            return
        with self._lock:
            if command == "stop":
                self.stop_reason = self.stop_reason or text or "A person stopped the run."
            else:
                self.is_paused, self._may_step = command != "resume", command == "step"
        wake_waiters(self)
        for follow in list(self.listeners.values()):
            follow(command, text)

    def admit(self, is_tool: bool) -> Literal["go", "step"] | None:
        """`None` means wait. Step admits model calls up to the next tool call, which then asks."""
        with self._lock:
            if not self.is_paused or (self._may_step and not is_tool):
                return "go"
            stepping, self._may_step = self._may_step, False
        return "step" if stepping else None

    def count_waiting(self, call: HeldCall, change: int) -> None:
        with self._lock:
            self._held[call] += change
            if self._held[call] <= 0:
                del self._held[call]
        self.on_wait(call, change)


class Halt(Struct, frozen=True):
    """Why a run may start nothing more."""

    status: RunStatus
    reason: str
    error: BaseException | None = None

    def exception(self) -> BaseException:
        if self.error is not None:
            return self.error
        stop = RunStopped(self.reason)
        setattr(stop, _IS_INTERRUPT, self.status == "interrupted")
        return stop


INTERRUPTED = Halt("interrupted", "The run was interrupted.")


def halt_for(error: BaseException | None) -> Halt | None:
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return None
    if isinstance(error, RunStopped):
        return INTERRUPTED if getattr(error, _IS_INTERRUPT, False) else Halt("stopped", str(error))
    if _is_interruption(error):
        return INTERRUPTED
    return Halt("failed", "The run failed.", error)


def _is_interruption(error: BaseException) -> bool:
    if not isinstance(error, Exception) and (members := getattr(error, "exceptions", None)):
        return all(map(_is_interruption, members))  # A trio nursery raises groups.
    return isinstance(error, KeyboardInterrupt | GeneratorExit) or is_cancellation(error)


def is_request_to_wait(error: BaseException | None) -> bool:
    return error is not None and isinstance(error, tuple(REQUESTS_TO_WAIT))
