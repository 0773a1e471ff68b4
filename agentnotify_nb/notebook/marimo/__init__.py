"""The front end for marimo. Import this only once marimo is loaded."""

import sys

import marimo

from ...core.errors import describe
from ...frontend import Frontend
from ...session import Session


def frontend_for(session: Session) -> Frontend | None:
    """For code in a marimo kernel. `None` if that has no page, or no threads."""
    if sys.platform == "emscripten":
        return None
    try:
        from . import runtime

        if runtime.is_export():
            return None
        from .frontend import MarimoFrontend

        return MarimoFrontend(session)
    except Exception as error:
        from .unsupported import InboxFrontend

        has_page = getattr(marimo.app_meta(), "request", True) is not None
        return InboxFrontend(session, describe(error)) if has_page else None
