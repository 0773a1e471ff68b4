"""The IPython and Jupyter integration. Importing this package loads neither until needed."""

import sys
import threading
from typing import Any

from .. import session as sessions

_attached = False  # A forked child inherits this, and so never uses its parent's kernel.
_attaching = threading.Lock()


def attach(session: sessions.Session) -> None:
    """Give the session a front end for the running IPython shell, if any. This is permanent."""
    global _attached
    if _attached:
        return
    get_ipython = getattr(sys.modules.get("IPython"), "get_ipython", None)
    shell = get_ipython() if get_ipython else None
    with _attaching:
        if shell is not None and not _attached:
            from .frontend import frontend_for

            session.dispatcher.frontend = frontend_for(shell, session)
            _attached = True


def load_ipython_extension(shell: Any) -> None:
    from . import magics

    attach(sessions.current())
    magics.load(shell)
    sessions.current().find_config()


def unload_ipython_extension(shell: Any) -> None:
    """Remove the magics. Watched agents stay gated, and their prompts still appear in the panel."""
    from . import magics

    magics.unload(shell)
