"""The notebook hosts: IPython, Jupyter and marimo. Importing this package loads none of them."""

import sys
import threading
from typing import Any

from .. import session as sessions
from ..frontend import Frontend

_attached = False  # A forked child inherits this, and so never uses its parent's kernel.
_attaching = threading.RLock()
_is_attaching = False  # For a signal handler, which the lock does not keep out.


def attach(session: sessions.Session) -> None:
    """Give the session a front end for the running shell or notebook, if any. This is permanent."""
    global _attached, _is_attaching
    if _attached:
        return
    with _attaching:
        if _attached or _is_attaching:
            return
        try:
            _is_attaching = True
            if frontend := _host_frontend(session):
                session.dispatcher.frontend, _attached = frontend, True
        finally:
            _is_attaching = False


def _host_frontend(session: sessions.Session) -> Frontend | None:
    if _is_in_marimo():
        from . import marimo

        return marimo.frontend_for(session)
    get_ipython = getattr(sys.modules.get("IPython"), "get_ipython", None)
    if get_ipython and (shell := get_ipython()) is not None:
        from . import away, frontend

        found = frontend.frontend_for(shell, session)
        away.follow_shell(shell, session)
        return found
    return None


def _is_in_marimo() -> bool:
    is_in_notebook = getattr(sys.modules.get("marimo"), "running_in_notebook", None)
    return bool(is_in_notebook and is_in_notebook())


def attach_if_in_marimo() -> None:
    """At import, as marimo has no `%load_ext`: a thread knows its cell only from then on."""
    if _is_in_marimo():
        attach(sessions.current())


def load_ipython_extension(shell: Any) -> None:
    from . import magics

    attach(sessions.current())
    magics.load(shell)
    sessions.current().find_config()


def unload_ipython_extension(shell: Any) -> None:
    """Remove the magics. Watched agents stay gated, and their prompts still appear in the panel."""
    from . import magics

    magics.unload(shell)
