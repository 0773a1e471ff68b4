"""A session's folder of open prompts and of requests to answer them. See docs/answering.md.

Prompts, requests and replies are signed with the session's key. The asking process uses the key in
its memory, so someone who can only write files can neither answer nor alter a prompt.
"""

import hmac
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..journal import liveness
from ..journal.paths import SESSION, Home, names_in, write_private, write_whole

TICKET = r"[0-9a-f]{12}"
REQUEST = r"[0-9a-f]{16}\.json"
MAX_FILE_BYTES = 200_000_000  # Arguments can be 10 MB, and are stored twice and escaped.


class SessionFolder:
    def __init__(self, home: Home, session: str) -> None:
        self.session, self.path = session, home.prompts / session
        self.owner, self.key_file = self.path / "owner.json", self.path / "key"
        self.open, self.settled = self.path / "open", self.path / "settled"
        self.requests, self.replies = self.path / "requests", self.path / "replies"
        self.grants = self.path / "grants"

    @classmethod
    def every(cls, home: Home) -> list["SessionFolder"]:
        return [cls(home, match[0]) for match in names_in(home.prompts, SESSION)]

    def make(self, key: bytes) -> None:
        parents = (self.path.parent.parent, self.path.parent, self.path)
        for folder in (*parents, self.open, self.settled, self.requests, self.replies, self.grants):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        write_private(self.key_file, key.hex().encode())
        liveness.announce(self.owner)

    def key(self) -> bytes | None:
        try:
            return bytes.fromhex(self.key_file.read_text()) or None
        except (OSError, ValueError):
            return None

    def is_alive(self) -> bool:
        return liveness.is_alive_by(self.owner)

    def pid(self) -> int | None:
        with suppress(OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
            return int(json.loads(self.owner.read_bytes())["pid"])
        return None

    def tickets(self) -> list[str]:
        return [match[1] for match in names_in(self.open, rf"({TICKET})\.json")]


def is_ticket(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(TICKET, text) is not None


def _signature(key: bytes, path: Path, body: bytes) -> bytes:
    """The signature covers the path too, so that one signed file cannot replace another."""
    place = f"{path.parent.name}/{path.name}\n".encode()
    return hmac.new(key, place + body, "sha256").hexdigest().encode()


def put(path: Path, key: bytes, content: dict[str, Any]) -> None:
    """Sign and write a file atomically."""
    body = json.dumps(content).encode()
    write_whole(path, _signature(key, path, body) + b"\n" + body)


def get(path: Path, key: bytes | None, *, signed_as: Path | None = None) -> dict[str, Any] | None:
    """`None` if the file is missing, or was not signed with that key."""
    with suppress(OSError, ValueError, RecursionError):
        if key is None or not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            return None
        signature, _, body = path.read_bytes().partition(b"\n")
        if hmac.compare_digest(signature, _signature(key, signed_as or path, body)):
            content = json.loads(body)
            return content if isinstance(content, dict) else None
    return None


def remove(path: Path) -> bool:
    with suppress(OSError):
        path.unlink()
        return True
    return False
