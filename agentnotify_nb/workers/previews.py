"""Sends each `preview=` function in a pickle of its own, so that its failure blocks no call."""

import pickle
from contextvars import ContextVar
from typing import Any

from ..core.errors import AgentNotifyError, describe
from ..core.events import ToolStart
from ..core.previews.option import PreviewFunction, Previews
from ..core.util.context import Binding

_is_packing: ContextVar[bool] = ContextVar("agentnotify_packing_preview", default=False)


class _Packed:
    """It is loaded only when it is called, where an error becomes a note on the card."""

    def __init__(self, function: PreviewFunction) -> None:
        import cloudpickle

        self._data, self._error = b"", ""
        try:
            with Binding((_is_packing, True)):
                self._data = cloudpickle.dumps(function)
        except Exception as error:
            self._error = describe(error)

    def __call__(self, event: ToolStart) -> Any:
        if self._error:
            raise AgentNotifyError(
                f"It cannot be pickled for the process that asks ({self._error}). "
                "Have it open its own connections and files."
            )
        return pickle.loads(self._data)(event)


def packed_previews(previews: Previews | None) -> Previews | None:
    if previews is None or _is_packing.get():  # A preview may refer back to its own guard.
        return None
    return tuple((glob, it if isinstance(it, _Packed) else _Packed(it)) for glob, it in previews)
