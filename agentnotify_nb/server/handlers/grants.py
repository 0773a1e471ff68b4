"""The routes that list and revoke grants."""

import asyncio

import msgspec
from tornado import web

from ...core.errors import AgentNotifyError
from ...grants.listing import list_grants, revoke_grant
from .base import Api, require


class Grants(Api):
    _track_activity = False

    @web.authenticated
    async def get(self) -> None:
        await require(self, "read")
        self.reply(msgspec.to_builtins(await asyncio.to_thread(list_grants)))


class OneGrant(Api):
    @web.authenticated
    async def delete(self, id: str) -> None:
        await require(self, "execute")
        try:
            grant = await asyncio.to_thread(revoke_grant, id)
        except AgentNotifyError as error:
            return self.refuse(str(error), 500)
        if grant is None:
            return self.refuse("No grant has that id. List them with: agentnotify grants", 404)
        return self.reply({"success": True, "message": f"Revoked: {grant.text}"})
