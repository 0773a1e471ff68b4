"""Noticing a tool that runs without passing the gate, as it may under a framework's new release.

That a patched name exists does not show that the framework still calls it. So each adapter also
watches a second place, as near to the tool's body as it can, and calls one of these checks there.
"""

import inspect
import weakref
from collections.abc import Mapping
from typing import NoReturn

from ..core.errors import AgentNotifyError
from ..core.gate.model_call import current_generation
from ..core.gate.tool_call import is_in_tool
from ..core.policy.scopes import is_gated
from ..core.runs.run import Run, current_run, thread_origin
from ..core.runs.steering import Halt
from ..core.tools.base import Arguments, Tool
from .patching import Patches
from .results import was_requested

_PACKAGE = __name__.partition(".")[0]
_passed: "weakref.WeakKeyDictionary[Run, set[str]]" = weakref.WeakKeyDictionary()


def note_gated(run: Run, name: str) -> None:
    _passed.setdefault(run.owner, set()).add(name)


def check_before_body(
    patches: Patches, run: Run | None, name: str, tool: object, arguments: object
) -> None:
    """For a method of `tool` that runs its body. The user's own code may call that by hand."""
    is_tools_thread = thread_origin.get() is not None and current_run.get() is None
    if run is None or is_in_tool(run) or is_tools_thread:
        return
    is_awaited = name not in _passed.get(run.owner, ()) and was_requested(run, name, arguments)
    # A model's client calls only the functions that its own caller gave it.
    is_by_framework = current_generation.get() is None and _calling_package(tool) == patches.package
    if is_awaited or is_by_framework:
        report_bypass(patches, run, name)


def check_after_body(patches: Patches, run: Run, name: str) -> None:
    """For a framework's own report that a tool has run."""
    if name not in _passed.get(run.owner, ()):
        report_bypass(patches, run, name)


def refuse_edits_if_unknown(
    patches: Patches, tool: Tool, keywords: Mapping[str, object], *known: str
) -> None:
    """For the keywords that a gate passes on. A new one may hold a copy of the tool's input.

    That is harmless while the input stays as it was shown, but an edit would not reach the copy.
    """
    new = [k for k, v in keywords.items() if k not in known and not isinstance(v, bool | None)]

    def refuse(given: Arguments, changes: Arguments) -> NoReturn:
        raise ValueError(
            f"{patches.release} passes {', '.join(new)} with this call, which an edit might not "
            "reach. Approve or deny the call as it is, or upgrade agentnotify-nb."
        )

    if new:
        tool.edit = refuse  # type: ignore[method-assign]


def _calling_package(tool: object) -> str:
    frame = inspect.currentframe()
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package != _PACKAGE and frame.f_locals.get("self") is not tool:
            return package
        frame = frame.f_back
    return ""


def report_bypass(patches: Patches, run: Run, name: str) -> None:
    """Warn of a call that did not pass the gate. Under rules, end the run and raise."""
    cause = f"{patches.release} called the tool {name} by a way that does not pass the gate"
    if not is_gated(run.scopes):
        run.session.warn(f"{cause}, so such calls are not reported.")
        return
    error = AgentNotifyError(
        f"{cause}, so the run was ended. Upgrade agentnotify-nb, go back to a release of "
        f"{patches.distribution} that it is tested with, or put @guard on the tools."
    )
    run.owner.halt(Halt("failed", "A tool was called without passing the gate.", error))
    raise error
