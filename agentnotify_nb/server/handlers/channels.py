"""The route that sends a channel a test message."""

import asyncio
from contextlib import suppress

from tornado import web

from ...commands.checks import send_test
from ...commands.context import load_and_mask
from ...config.files import SIZE_LIMIT
from ...config.settings import backend_for
from ...core.errors import ConfigError
from .base import Api, require


class ChannelTest(Api):
    @web.authenticated
    async def post(self, kind: str) -> None:
        await require(self, "execute")
        if (section := self.json_body(SIZE_LIMIT)) is None:
            return None
        with suppress(ConfigError):
            await asyncio.to_thread(load_and_mask)
        try:
            section["enabled"] = True  # A channel can be tested before it is enabled.
            backend = await asyncio.to_thread(backend_for, kind, section, is_found=True)
        except ConfigError as error:
            return self.refuse(f"{kind}: {error}")
        assert backend is not None
        cause = await asyncio.to_thread(send_test, backend)
        await backend.aclose()
        if cause is not None:
            return self.refuse(cause, 200)
        return self.reply({"success": True, "message": "A test message was sent."})
