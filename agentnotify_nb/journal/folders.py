"""Notes, in the default state folder, of the other folders that hold journals.

The inbox finds a process's runs through these, though only that process knows its `journal` option.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .paths import KEEP_SECONDS, Home, names_in, write_whole

_FOLDER = "journal-folders"


def register(home: Home) -> None:
    """Note a folder that this process writes its journal in. Never raises."""
    with suppress(OSError, RuntimeError):  # A container's user may have no home folder.
        default, name = Home(), os.fsencode(home.root)
        if home.root == default.root:
            return
        for folder in (default.root, default.root / _FOLDER):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        note = default.root / _FOLDER / hashlib.sha256(name).hexdigest()[:32]
        if not note.exists():
            _prune()
        write_whole(note, name)


def known_homes() -> list[Home]:
    """The default state folder, and each one that was registered."""
    return [Home(), *(home for _, home in _notes())]


def _notes() -> Iterator[tuple[Path, Home]]:
    folder = Home().root / _FOLDER
    for match in names_in(folder, r"[0-9a-f]{32}"):
        with suppress(OSError, ValueError):
            path = Path(os.fsdecode((note := folder / match[0]).read_bytes()))
            if path.is_absolute() and "\0" not in str(path):
                yield note, Home(path)


def _prune() -> None:
    for note, home in _notes():
        with suppress(OSError):
            if time.time() - note.stat().st_mtime > KEEP_SECONDS and not home.journals.exists():
                note.unlink()
