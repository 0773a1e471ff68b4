"""What is around a run: the session that hosts it, the cell that began it, and what halts it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from .errors import RunStopped
from .events import AgentEvent, RunStatus
from .grants import Grants
from .interrupts import Prompt
from .masking import Extras
from .options import Scope
from .steering import Steering

if TYPE_CHECKING:
    from .runs import Run


class Origin:
    """Where runs start from: in a notebook, one execution of a cell."""

    def __init__(self) -> None:
        self.interrupted = False  # A plain flag, as a signal handler sets it and may take no lock.
        self.run: Run | None = None  # The cell's own task, which its threads join as well.
        self.steering = Steering()
        self.to_come: Callable[[], int] = int  # How many runs are known to be on their way.

    @property
    def halted(self) -> "Halt | None":
        if self.interrupted:
            return INTERRUPTED
        reason = self.steering.stop_reason
        return None if reason is None else Halt("stopped", reason)


class Host(Protocol):
    """What the core needs from the session."""

    id: str
    scope: Scope
    prompts: dict[Prompt, "Run"]
    grants: Grants

    @property
    def extras(self) -> Extras: ...

    @property
    def is_child(self) -> bool:
        """Whether this process does another's work, and hands its errors back."""

    def scopes(self) -> Sequence[Scope]:
        """Those that hold for all runs here: the process's own, after any that it inherits."""

    def steering_of(self, origin: Origin) -> Steering:
        """For a person to use. It then reaches other processes too."""

    def warn(self, text: str) -> None:
        """Tell the user, once, even if no backend is listening."""

    def origin(self) -> Origin | None: ...

    def publish(self, event: AgentEvent, run: "Run", scopes: Sequence[Scope]) -> None:
        """Hand an event to the backends. Never raises or waits."""

    def offer(self, prompt: Prompt, run: "Run", scopes: Sequence[Scope]) -> bool:
        """Show a prompt. False if nobody is there to see it and it is not to wait."""


class Halt(Struct, frozen=True):
    """Why a run may start nothing more."""

    status: RunStatus
    reason: str
    error: BaseException | None = None

    def exception(self) -> BaseException:
        return self.error or RunStopped(self.reason)


INTERRUPTED = Halt("interrupted", "The run was interrupted.")


def ending_by(error: BaseException | None) -> Halt | None:
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return None
    if isinstance(error, RunStopped):
        return Halt("stopped", str(error))
    if isinstance(error, KeyboardInterrupt | asyncio.CancelledError | GeneratorExit):
        return INTERRUPTED
    return Halt("failed", "The run failed.", error)
