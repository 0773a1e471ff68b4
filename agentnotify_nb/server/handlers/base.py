"""What the handlers share: authorization, JSON in and out, and where the journals are."""

import json
from contextlib import suppress
from typing import Any

from jupyter_server.base.handlers import APIHandler
from jupyter_server.utils import ensure_async
from tornado import web

from ...commands.context import home_of, load_and_mask
from ...config.files import Section
from ...core.errors import ConfigError
from ...core.redaction.secrets import Masker
from ...journal.folders import known_homes
from ...journal.paths import Home

_UNAUTHORIZED = "Not authorized"  # The page tells this from an ended login, which is a 403 too.


async def require(handler: Any, action: str) -> None:
    """Prompts use the permissions of kernels: "read" to see a prompt, "execute" to answer it."""
    asked = handler.authorizer.is_authorized(handler, handler.current_user, action, "kernels")
    if not await ensure_async(asked):
        message = f"You may not {action} kernels on this server."
        raise web.HTTPError(403, message, reason=_UNAUTHORIZED)


class Api(APIHandler):
    def reply(self, content: object, code: int = 200) -> None:
        self.set_status(code)
        self.set_header("Cache-Control", "no-store")
        self.finish(json.dumps(content))

    def refuse(self, message: str, code: int = 400) -> None:
        self.reply({"success": False, "message": Masker().mask(message)}, code)

    def json_body(self, limit: int) -> dict[str, Any] | None:
        """The JSON body, or `None` after sending an error. Jupyter's reader logs a bad body."""
        if len(self.request.body) > limit:
            return self.refuse(f"The body is over {limit // 1_000_000} MB.", 413)  # type: ignore[func-returns-value]
        try:
            sent = json.loads(self.request.body, object_pairs_hook=Section)
        except (ValueError, RecursionError):
            sent = None
        return sent if isinstance(sent, dict) else self.refuse("The body must be a JSON object.")  # type: ignore[func-returns-value]


def journal_homes() -> list[Home]:
    """The folders that processes have used, and the config's. It reads files, so use a thread."""
    homes = known_homes()
    with suppress(ConfigError):
        homes += filter(None, [home_of(load_and_mask())])
    return list({home.root: home for home in homes}.values())
