"""Works out the inbox's address, and gives it to the server's log and to the command."""

import atexit
import os
import secrets
import time
from typing import Any
from urllib.parse import urlsplit

from jupyter_server.utils import url_path_join

from ..core.errors import cause_of
from ..core.util.threads import start_thread
from ..inbox import addresses
from ..journal.liveness import LEASE_SECONDS


def address_of(server: Any) -> str:
    """A URL, or only a path if the server cannot know its host. It has no token or password."""
    parts = urlsplit(_public_url(server))
    path: str = url_path_join(server.base_url, "agentnotify")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return path
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"


def _public_url(server: Any) -> str:
    # The prefix is compared, since a server started in a hub's terminal inherits the variables.
    if os.environ.get("JUPYTERHUB_SERVICE_PREFIX") == server.base_url:
        named = os.environ.get("JUPYTERHUB_PUBLIC_URL") or os.environ.get("JUPYTERHUB_HOST")
        return str(named or server.custom_display_url)  # Its own port is behind the hub's proxy.
    return str(server.custom_display_url or server.connection_url)


def announce(server: Any) -> None:
    address, server_id = address_of(server), secrets.token_hex(8)
    server.log.info("The agent inbox is at %s", addresses.in_words(address))
    atexit.register(addresses.withdraw, server_id)
    start_thread("address", _keep_published, server_id, address, server.log)


def _keep_published(server_id: str, address: str, log: Any) -> None:
    has_warned = False
    while True:
        try:
            addresses.publish(server_id, address)
        except OSError as error:
            if not has_warned:
                log.warning(
                    "The agentnotify command cannot be told the inbox's address (%s). "
                    "Set AGENTNOTIFY_HOME to a folder with room that you may write to.",
                    cause_of(error),
                )
            has_warned = True
        time.sleep(LEASE_SECONDS / 2)
