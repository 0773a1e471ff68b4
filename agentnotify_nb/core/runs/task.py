"""`task`: a run around the user's own code."""

from contextvars import ContextVar
from typing import Any

from ..util.spans import F, Invocation, decorate
from ..util.steps import Steps, run_async, run_sync
from .run import Run, SessionProtocol, current_run

_Entry = tuple["Task", Run, Run | None]  # A task, its run, and the run to restore on exit.
# Kept per context, not per object, so that threads and coroutines can share one `task(...)`.
_entered: ContextVar[tuple[_Entry, ...]] = ContextVar("agentnotify_tasks", default=())


class Task:
    """Use it in `with`, in `async with` or as a decorator."""

    def __init__(self, session: SessionProtocol, name: str, description: str) -> None:
        self._session, self._name, self._description = session, name, description

    def _new_run(self) -> Run:
        return Run(self._session, "task", name=self._name, description=self._description)

    def __call__(self, function: F) -> F:
        def invoke(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Invocation:
            return Invocation(self._new_run(), lambda: function(*args, **kwargs))

        return decorate(function, invoke)

    def __enter__(self) -> None:
        run_sync(self._open())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        run_sync(self._pop().close(None, error))

    async def __aenter__(self) -> None:
        await run_async(self._open())

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await run_async(self._pop().close(None, error))

    def _open(self) -> Steps[None]:
        run = self._new_run()
        yield from run.open()
        self._latest = run
        _entered.set((*_entered.get(), (self, run, current_run.get())))
        current_run.set(run)

    def _pop(self) -> Run:
        entered = _entered.get()
        entry = next((entry for entry in reversed(entered) if entry[0] is self), None)
        if entry is None:  # Entered in a generator that another thread or task has resumed.
            return self._latest
        _entered.set(tuple(other for other in entered if other is not entry))
        current_run.set(entry[2])
        return entry[1]
