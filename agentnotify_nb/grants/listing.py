"""Listing and revoking the grants of every project and running session, from any process."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct, ValidationError, convert

from ..core.errors import AgentNotifyError, cause_of
from ..core.prompts.grants import GRANT_ID, Grant, Keep
from ..diagnostics import warn_once
from ..inbox import files
from ..inbox.files import SessionFolder
from ..journal.paths import Home, names_in
from .project import ProjectFiles


class ListedGrant(Struct, frozen=True):
    """The routes and `agentnotify grants --json` output it unchanged, so its names are public."""

    id: str
    tool: str
    agent: str | None
    keep: Keep
    text: str
    words: str
    made: float  # Seconds since the epoch.
    project: str | None = None
    session_id: str | None = None


def listed(
    grant: Grant, *, project: str | None = None, session_id: str | None = None
) -> ListedGrant:
    about = (grant.tool, grant.caller.agent, grant.keep, str(grant), grant.coverage.words)
    return ListedGrant(grant.id, *about, grant.made, project, session_id)


def list_grants() -> list[ListedGrant]:
    """Oldest first."""
    return sorted((grant for grant, _ in _with_paths()), key=lambda grant: grant.made)


def revoke_grant(id: str) -> ListedGrant | None:
    """`None` if there is no such grant. A running session stops using it at its next call."""
    for grant, path in _with_paths(id) if re.fullmatch(GRANT_ID, id) else ():
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            problem = f"{path} cannot be deleted ({cause_of(error)}), so the grant still holds."
            raise AgentNotifyError(problem) from None
        return grant
    return None


def _with_paths(ids: str = GRANT_ID) -> Iterator[tuple[ListedGrant, Path]]:
    for stored in ProjectFiles.every():
        for project, grant in stored.grants(ids):
            yield listed(grant, project=project), stored.path_of(grant)
    for folder in SessionFolder.every(Home()):
        found = names_in(folder.grants, rf"({ids})\.json")
        for match in found if found and folder.is_alive() else ():
            content = files.get(path := folder.grants / match[0], folder.key())
            if content and (published := _published(content, path, folder.session)):
                yield published, path


def _published(content: dict[str, Any], path: Path, session_id: str) -> ListedGrant | None:
    """A session may run another release, which writes other keys."""
    with suppress(ValidationError, ValueError):
        grant = convert({**content, "id": path.stem, "session_id": session_id}, ListedGrant)
        if math.isfinite(grant.made):
            return grant
    problem = f"{path} cannot be read, so its grant is not listed, though it may still hold."
    warn_once(path, f"{problem} Delete the file to revoke it.")
    return None
