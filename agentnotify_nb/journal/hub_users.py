"""Keeps JupyterHub users apart when they share a Unix account and so would share a state folder."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from ..core.origin import hub_user

_OTHERS = "hub-users"


def own_folder(root: Path) -> Path:
    """`root` for the first hub user to come, and a folder inside it for each of the others.

    On most hubs nobody else comes, and a process that the hub did not start, as over SSH, then
    still finds the user's prompts and history.
    """
    if (user := hub_user()) is None:
        return root
    name = quote(user, safe="@", errors="surrogateescape")
    # With a prefix, no name is `..` or a Windows device.
    return root if _first_user(root, name) == name else root / _OTHERS / f"@{name}"


def is_shared(own: Path) -> bool:
    """Whether several hub users have come to the folder for which `own_folder` gave this one."""
    return own.parent.name == _OTHERS or os.path.isdir(own / _OTHERS)


def _first_user(root: Path, name: str) -> str:
    marker = root / "hub-user"
    with suppress(OSError):
        if not marker.exists():
            root.mkdir(0o700, parents=True, exist_ok=True)
            with marker.open("xb") as file:
                file.write(name.encode())
    try:
        return marker.read_bytes().decode(errors="replace").strip()
    except OSError:  # Whatever writes to the folder next reports the fault.
        return name
