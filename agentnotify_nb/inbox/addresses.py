"""Where the inbox's page is. Each Jupyter server notes its address in the state folder it reads."""

from contextlib import suppress
from pathlib import Path

from ..journal import liveness
from ..journal.paths import Home, names_in, write_whole

_ADDRESS_FILE = r"[0-9a-f]{16}\.url"


def _folder() -> Path:
    return Home().root / "servers"


def _noted(folder: Path) -> list[Path]:
    return [folder / match[0] for match in names_in(folder, _ADDRESS_FILE)]


def _owner(path: Path) -> Path:
    return path.with_suffix(".json")


def publish(server: str, address: str) -> None:
    """Note an address under an id of 16 hex digits. Other machines trust it for one lease."""
    folder = _folder()
    for each in (folder.parent, folder):
        each.mkdir(0o700, parents=True, exist_ok=True)
    mine = folder / f"{server}.url"
    liveness.announce(_owner(mine))
    write_whole(mine, address.encode())
    for path in _noted(folder):
        if not liveness.is_alive_by(_owner(path)):
            _remove(path)


def withdraw(server: str) -> None:
    _remove(_folder() / f"{server}.url")


def _remove(path: Path) -> None:
    for each in (path, _owner(path)):
        with suppress(OSError):
            each.unlink()


def running() -> list[str]:
    """The addresses of the inboxes that list this user's prompts now."""
    found = set()
    for path in _noted(_folder()):
        with suppress(OSError, ValueError):
            if liveness.is_alive_by(_owner(path)):
                found.add(path.read_bytes().decode())
    return sorted(found)


def in_words(address: str) -> str:
    """Completes "The inbox is at". A server behind a proxy may know only its path."""
    return f"{address} on the host of your Jupyter pages" if address.startswith("/") else address
