"""Where the files lie, and clearing out old ones."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

from ..core.errors import ConfigError

SESSION = r"sess_[0-9a-f]{16}"
DAY = 86_400.0
KEEP_SECONDS = 30 * DAY
KEEP_BYTES = 500_000_000
BINARY = getattr(os, "O_BINARY", 0)

JournalLocation: TypeAlias = (
    Path | Literal[False] | None
)  # `None` is the usual place; `False`, no journal.


def folder_of(option: object) -> JournalLocation:
    """The `journal` option, checked."""
    if option is None or isinstance(option, bool):
        return False if option is False else None
    if not isinstance(option, str | os.PathLike) or not str(option).strip() or "\0" in str(option):
        raise ConfigError("journal takes a folder, or False for none.")
    return Path(os.path.expanduser(option)).absolute()


class Home:
    """The folder may be the user's own, so nothing is touched whose name is not one of ours."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = Path(os.path.expanduser(root or _default_root())).absolute()
        self.journals = self.root / "journal"
        self.outbox = self.root / "outbox"
        self.live = self.root / "live"
        self.prompts = self.root / "prompts"

    def make(self) -> None:
        for folder in (self.root, self.journals, self.outbox, self.live):
            folder.mkdir(0o700, parents=True, exist_ok=True)

    def journal_of(self, session: str) -> Path:
        return self.journals / f"{session}.jsonl"

    def sessions(self) -> list[str]:
        return [match[1] for match in names_in(self.journals, rf"({SESSION})\.jsonl")]

    def prune(self) -> None:
        """Remove the oldest journals, but none that is in use or may still be sent from."""
        now, kept = time.time(), 0
        in_use = {match[1] for match in names_in(self.live, rf"({SESSION})\..*")}
        owed: dict[str, list[Path]] = {}
        for match in names_in(self.outbox, rf"[\w-]+\.({SESSION})\.{SESSION}\.json"):
            owed.setdefault(match[1], []).append(self.outbox / match[0])
        for changed, size, session in sorted(self.sizes(), reverse=True):
            kept += size
            needed = session in in_use or (session in owed and now - changed < DAY)
            if not needed and (now - changed > KEEP_SECONDS or kept > KEEP_BYTES):
                for path in (*owed.get(session, ()), self.journal_of(session)):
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
    """One write over the file's start, which a kill cannot tear and a full disk seldom refuses."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | BINARY, 0o600)
    try:
        os.write(descriptor, data.ljust(os.fstat(descriptor).st_size))
    finally:
        os.close(descriptor)


def take_by_rename(path: Path, mine: Path) -> bool:
    """Take a file by renaming it. Of several processes that try, one succeeds."""
    with suppress(OSError):  # NFS can report a rename as failed although it was made.
        path.rename(mine)
    return mine.exists()
