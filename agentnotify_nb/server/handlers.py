"""The inbox's page and its JSON routes. Jupyter checks the login, and XSRF on all but a GET."""

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import msgspec
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server.utils import ensure_async, url_path_join
from tornado import web

from ..backends import BACKENDS
from ..backends.channel import Channel
from ..commands.checks import send_test
from ..commands.context import home_of, load_and_mask
from ..config.files import SIZE_LIMIT, Section
from ..config.settings import backend_for
from ..core.errors import AgentNotifyError, ConfigError
from ..core.prompts.card import Result, user_name
from ..core.redaction.secrets import Masker
from ..grants.listing import list_grants, revoke_grant
from ..inbox import client
from ..journal.history.query import recent_runs
from ..journal.paths import Home

_Ask = Callable[[str, Mapping[str, Any]], dict[str, Any]]
_PACKAGE = Path(__file__).parents[1]
_CODES = {
    "accepted": 200,
    "refused": 422,
    "forbidden": 403,
    "settled": 409,
    "dead": 410,
    "unknown": 404,
    "silent": 504,
}
_BODY_LIMIT = 50_000_000
_ANSWER_KEYS = ("action", "arguments", "edits", "reason", "value", "covers", "rule", "keep")
_RUN_KEYS = (
    *("task_id", "task_name", "task_description", "agent", "status", "timestamp", "error"),
    *("duration_seconds", "steps", "tokens", "cost", "denials", "edits", "session_id"),
)


def routes(base_url: str) -> list[tuple[Any, ...]]:
    root = url_path_join(base_url, "agentnotify")
    kinds = "|".join(name for name, kind in BACKENDS.items() if issubclass(kind, Channel))
    return [
        (f"{root}/?", Page),
        (f"{root}/static/inbox/(.*)", Static, {"path": _PACKAGE / "server" / "static"}),
        (f"{root}/static/panel/(.*)", Static, {"path": _PACKAGE / "notebook" / "static"}),
        (f"{root}/api/v1/prompts/?", Prompts),
        (f"{root}/api/v1/prompts/([^/]+)", OnePrompt),
        (f"{root}/api/v1/prompts/([^/]+)/choices", GrantChoices),
        (f"{root}/api/v1/prompts/([^/]+)/views", CallViews),
        (f"{root}/api/v1/grants/?", Grants),
        (f"{root}/api/v1/grants/([^/]+)", OneGrant),
        (f"{root}/api/v1/runs/?", Runs),
        (f"{root}/api/v1/({kinds})/test", ChannelTest),
    ]


class Static(web.StaticFileHandler):
    """The page's scripts and styles. They contain no user data, so they need no login."""

    def set_extra_headers(self, path: str) -> None:
        self.set_header("Cache-Control", "no-cache")
        # Windows may map .js to a wrong type: https://github.com/python/cpython/issues/88141
        if path.endswith(".js"):
            self.set_header("Content-Type", "text/javascript")


async def _require(handler: Any, action: str) -> None:
    """Prompts use the permissions of kernels: "read" to see a prompt, "execute" to answer it."""
    asked = handler.authorizer.is_authorized(handler, handler.current_user, action, "kernels")
    if not await ensure_async(asked):
        raise web.HTTPError(403, f"You may not {action} kernels on this server.")


class Page(JupyterHandler):
    @property
    def content_security_policy(self) -> str:
        return "default-src 'self'; img-src 'self' data:; frame-ancestors 'self'; base-uri 'none'"

    @web.authenticated
    async def get(self) -> None:
        await _require(self, "read")
        page = Template((_PACKAGE / "server" / "static" / "inbox.html").read_text("utf-8"))
        root = url_path_join(self.base_url, "agentnotify")
        self.set_header("Cache-Control", "no-store")
        self.finish(page.substitute(root=escape(root), xsrf=escape(self.xsrf_token.decode())))


class _Api(APIHandler):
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


class Prompts(_Api):
    _track_activity = False  # A page that polls must not keep an idle server from being culled.

    @web.authenticated
    async def get(self) -> None:
        await _require(self, "read")
        known = frozenset(self.get_query_argument("known", "").split(","))
        self.reply(await asyncio.to_thread(_prompts, known))


def _prompts(known: frozenset[str]) -> list[object]:
    """The open prompts, with only the ticket for those that the page already has."""
    still_open = [{"ticket": ticket} for _, ticket in client.open_tickets() if ticket in known]
    return [*still_open, *map(msgspec.to_builtins, client.open_prompts(known))]


class _PromptApi(_Api):
    def message_with(self, keys: tuple[str, ...]) -> dict[str, Any] | None:
        """The JSON body, or `None` after an error. A misspelt key must not approve unedited."""
        message = self.json_body(_BODY_LIMIT)
        if message is not None and (unknown := message.keys() - {*keys, "ticket"}):
            self.refuse(f"There is no key {unknown.pop()!r}. Choose from: {', '.join(keys)}.")
            return None
        return message

    def send_result(self, result: Result) -> None:
        body = {"status": result.status, "message": result.text, "outcome": result.outcome}
        self.reply({"success": result.status == "accepted", **body}, _CODES[result.status])


class OnePrompt(_PromptApi):
    @web.authenticated
    async def get(self, ticket: str) -> None:
        await _require(self, "read")
        for prompt in await asyncio.to_thread(client.open_prompts):
            if prompt.ticket == ticket:
                return self.reply(msgspec.to_builtins(prompt))
        return self.send_result(await asyncio.to_thread(client.outcome_of, ticket))

    @web.authenticated
    async def post(self, ticket: str) -> None:
        await _require(self, "execute")
        if (message := self.message_with(_ANSWER_KEYS)) is None:
            return None
        result = await asyncio.to_thread(client.answer, ticket, message, self._user_name(), "inbox")
        return self.send_result(result)

    def _user_name(self) -> str | None:
        """JupyterHub knows the user's name. For a token or a password, Jupyter invents one."""
        user = self.current_user
        is_made_up = str(getattr(user, "name", "")).startswith("Anonymous")
        return user_name() if is_made_up else getattr(user, "username", None) or user_name()


class _Reader(_PromptApi):
    """These decide nothing, but they run the user's hooks or previews, so they are no GET."""

    async def read(self, ticket: str, keys: tuple[str, ...], ask: _Ask) -> None:
        await _require(self, "execute")
        if (message := self.message_with(keys)) is None:
            return None
        found = await asyncio.to_thread(ask, ticket, message)
        if "error" not in found:
            return self.reply({"success": True, **found})
        return self.send_result(await asyncio.to_thread(_refusal, ticket, found["error"]))


class GrantChoices(_Reader):
    @web.authenticated
    async def post(self, ticket: str) -> None:
        await self.read(ticket, client.CHOICES_KEYS, client.grant_choices)


class CallViews(_Reader):
    @web.authenticated
    async def post(self, ticket: str) -> None:
        await self.read(ticket, client.VIEWS_KEYS, client.call_views)


def _refusal(ticket: str, error: str) -> Result:
    is_open = any(each == ticket for _, each in client.open_tickets())
    return Result("refused", error) if is_open else client.outcome_of(ticket)


class Grants(_Api):
    _track_activity = False

    @web.authenticated
    async def get(self) -> None:
        await _require(self, "read")
        self.reply(msgspec.to_builtins(await asyncio.to_thread(list_grants)))


class OneGrant(_Api):
    @web.authenticated
    async def delete(self, id: str) -> None:
        await _require(self, "execute")
        try:
            grant = await asyncio.to_thread(revoke_grant, id)
        except AgentNotifyError as error:
            return self.refuse(str(error), 500)
        if grant is None:
            return self.refuse("No grant has that id. List them with: agentnotify grants", 404)
        return self.reply({"success": True, "message": f"Revoked: {grant.text}"})


class Runs(_Api):
    _track_activity = False

    @web.authenticated
    async def get(self) -> None:
        await _require(self, "read")
        self.reply(await asyncio.to_thread(_runs))


def _runs() -> list[dict[str, Any]]:
    try:
        home = home_of(load_and_mask()) or Home()
    except ConfigError:
        home = Home()
    return [{key: run.get(key) for key in _RUN_KEYS} for run in recent_runs(home, 30)]


class ChannelTest(_Api):
    @web.authenticated
    async def post(self, kind: str) -> None:
        await _require(self, "execute")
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
