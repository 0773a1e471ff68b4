"""Waiting for the user's own hooks, so that the gate's hook sees what they made."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable
from typing import Any

from .connection import Frame
from .hook_output import Output

_HEAD_START = 0.05  # Claude Code calls all the hooks for a call at once.


class OtherHooks:
    def __init__(self) -> None:
        self.events: set[str] = set()  # Those for which the user has hooks.
        self._running: dict[str, list[asyncio.Future[Any]]] = defaultdict(list)  # By call id.

    def start(self, id: str, hook: Awaitable[Any]) -> asyncio.Future[Any]:
        self._running[id].append(task := asyncio.ensure_future(hook))
        return task

    async def let_start(self, data: Frame) -> None:
        if data["hook_event_name"] in self.events:
            await asyncio.sleep(_HEAD_START)

    async def outputs(self, id: str) -> list[Output]:
        outputs = await asyncio.gather(*self._running.pop(id, ()), return_exceptions=True)
        return [each for each in outputs if isinstance(each, dict)]
