"""Dask. Agents on its workers report to the notebook that watches the client, and ask there."""

import sys
from collections.abc import Mapping
from typing import Any

from ..session import Session


def _is_client(thing: object) -> bool:
    return isinstance(thing, getattr(sys.modules.get("distributed"), "Client", ()))


def watch(session: Session, thing: object, given: Mapping[str, Any]) -> list[str]:
    """Watch a Dask client, or else an agent. Returns what its user should be warned of."""
    if not _is_client(thing):
        return session.watch(thing, given)
    from . import clients

    clients.watch(session, thing, given)
    return []


def unwatch(session: Session, thing: object) -> None:
    if not _is_client(thing):
        return session.unwatch(thing)
    from . import clients

    return clients.unwatch(thing)
