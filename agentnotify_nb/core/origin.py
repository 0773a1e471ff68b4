"""Where this process is: its notebook or script, its folder, its machine and its user."""

import getpass
import os
import socket
import sys
from collections.abc import Callable, Mapping

Origin = Mapping[str, str | None]
ORIGIN_KEYS = ("source", "folder", "host", "user", "task")


def unknown_origin() -> dict[str, str | None]:
    return dict.fromkeys(ORIGIN_KEYS)


def process_origin() -> dict[str, str | None]:
    """Not yet masked. It has no `task`, which only a run knows."""
    return {
        "source": _source(),
        "folder": _folder(),
        "host": socket.gethostname(),
        "user": user_name(),
    }


def source_and_host(origin: Origin) -> str:
    """`/data/sales.ipynb on gpu-2`, or as much of that as is known."""
    source = origin.get("source") or origin.get("folder")
    return " on ".join(part for part in (source, origin.get("host")) if part)


def hub_user() -> str | None:
    """Whose server this process runs in, under JupyterHub."""
    return os.environ.get("JUPYTERHUB_USER") or None


def user_name() -> str | None:
    """A hub's name for the user comes first, since all of its users may be `jovyan` to Unix."""
    try:
        return hub_user() or getpass.getuser()
    except (ImportError, KeyError, OSError):  # The user has no name. Windows has no `pwd` to ask.
        return None


def set_source(source: Callable[[], str | None]) -> None:
    """For a front end whose notebook is not the main module. `source` gives its path."""
    global _source
    _source = source


def _main_source() -> str | None:
    names = getattr(sys.modules.get("__main__"), "__dict__", {})
    if "get_ipython" in names:  # A script that a notebook starts inherits the variable too.
        path = names.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
    else:
        path = names.get("__file__")
    return path if isinstance(path, str) else None


_source: Callable[[], str | None] = _main_source


def _folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # It was deleted.
        return None
