"""The layout of the state folder, pruning of old journals, and small file helpers."""

import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

from ..core.errors import ConfigError
from .hub_users import own_folder

SESSION = r"sess_[0-9a-f]{16}"
DAY = 86_400.0
KEEP_SECONDS = 30 * DAY
KEEP_BYTES = 500_000_000
BINARY = getattr(os, "O_BINARY", 0)

# `None` is the default folder, and `False` turns the journal off.
JournalLocation: TypeAlias = Path | Literal[False] | None


def parse_location(option: object) -> JournalLocation:
    """Validate the `journal` option."""
    if option is None or isinstance(option, bool):
        return False if option is False else None
    if not isinstance(option, str | os.PathLike) or not str(option).strip() or "\0" in str(option):
        raise ConfigError("journal takes a folder, or False for none.")
    return Path(os.path.expanduser(option)).absolute()


class Home:
    """The state folder. The user may keep files there too, so only known names are touched."""

    def __init__(self, root: Path | None = None) -> None:
        named = Path(os.path.expanduser(root or _default_root())).absolute()
        self.root = named if root else own_folder(named)
        self.journals = self.root / "journal"
        self.outbox = self.root / "outbox"
        self.live = self.root / "live"
        self.prompts = self.root / "prompts"
        self.grants = self.root / "grants"

    def make(self) -> None:
        for folder in (self.root, self.journals, self.outbox, self.live):
            folder.mkdir(0o700, parents=True, exist_ok=True)

    def journal_of(self, session: str) -> Path:
        return self.journals / f"{session}.jsonl"

    def sessions(self) -> list[str]:
        return [match[1] for match in names_in(self.journals, rf"({SESSION})\.jsonl")]

    def prune(self) -> None:
        """Remove the oldest journals, except any that are in use or may have unsent events."""
        now, kept = time.time(), 0
        in_use = {match[1] for match in names_in(self.live, rf"({SESSION})\..*")}
        cursors: dict[str, list[Path]] = {}
        for match in names_in(self.outbox, rf"[\w-]+\.({SESSION})\.{SESSION}\.json"):
            cursors.setdefault(match[1], []).append(self.outbox / match[0])
        for changed, size, session in sorted(self.sizes(), reverse=True):
            kept += size
            needed = session in in_use or (session in cursors and now - changed < DAY)
            if not needed and (now - changed > KEEP_SECONDS or kept > KEEP_BYTES):
                for path in (*cursors.get(session, ()), self.journal_of(session)):
                    with suppress(OSError):
                        path.unlink()

    def sizes(self) -> Iterator[tuple[float, int, str]]:
        for session in self.sessions():
            with suppress(OSError):
                status = self.journal_of(session).stat()
                yield status.st_mtime, status.st_size, session


def _default_root() -> Path:
    if named := os.environ.get("AGENTNOTIFY_HOME"):
        return Path(named)
    import platformdirs

    return platformdirs.user_state_path("agentnotify", appauthor=False)


def names_in(folder: Path, pattern: str) -> list[re.Match[str]]:
    try:
        names = os.listdir(folder)
    except OSError:
        return []
    return [match for name in sorted(names) if (match := re.fullmatch(pattern, name))]


def write_private(path: Path, data: bytes) -> None:
    """Overwrite in place with one write, which is safe from a kill and rarely needs disk space."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | BINARY, 0o600)
    try:
        os.write(descriptor, data.ljust(os.fstat(descriptor).st_size))
    finally:
        os.close(descriptor)


def write_whole(path: Path, data: bytes) -> None:
    """Write a private file atomically, so that no reader sees a part of it."""
    draft = path.with_name(f".{secrets.token_hex(8)}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        raise


def take_by_rename(path: Path, mine: Path) -> bool:
    """Take ownership of a file by renaming it. If several processes try, only one succeeds."""
    with suppress(OSError):  # NFS can report a rename as failed although it was made.
        path.rename(mine)
    return mine.exists()
