"""The routes that list prompts and answer them."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from tornado import web

from ...core.origin import user_name
from ...core.prompts.card import Card, Result
from ...core.prompts.messages import ANSWER_KEYS
from ...inbox import client
from ...inbox.files import SessionFolder
from ...journal.paths import Home
from ..closed_prompt import closed_prompt
from .base import Api, journal_homes, require

_Ask = Callable[[str, Mapping[str, Any]], dict[str, Any]]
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


class Prompts(Api):
    _track_activity = False  # A page that polls must not keep an idle server from being culled.

    @web.authenticated
    async def get(self) -> None:
        await require(self, "read")
        known = frozenset(self.get_query_argument("known", "").split(","))
        self.reply(await asyncio.to_thread(_prompts, known))


def _prompts(known: frozenset[str]) -> list[object]:
    """The open prompts, with only the ticket for those that the page already has."""
    still_open = [{"ticket": ticket} for _, ticket in client.open_tickets() if ticket in known]
    return [*still_open, *map(_listed, client.open_prompts(known))]


def _listed(card: Card) -> dict[str, Any]:
    """With the id of its process, which tells two runs of one script apart."""
    return {**msgspec.to_builtins(card), "pid": SessionFolder(Home(), card.session_id).pid()}


def _open_prompt(ticket: str) -> dict[str, Any] | None:
    others = {each for _, each in client.open_tickets()} - {ticket}
    return next((_listed(it) for it in client.open_prompts(others) if it.ticket == ticket), None)


def _fault_in(body: dict[str, Any], ticket: str, keys: tuple[str, ...]) -> str | None:
    if unknown := body.keys() - {*keys, "ticket"}:
        return f"There is no key {unknown.pop()!r}. Choose from: {', '.join(keys)}."
    if repeated := getattr(body, "repeated", None):
        return f"{repeated[0]!r} stands twice in the body. Give it once."
    if body.get("ticket") not in (None, ticket):
        return "The body has another ticket than the address. Leave it out."
    return None


class _PromptApi(Api):
    def message_with(self, ticket: str, keys: tuple[str, ...]) -> dict[str, Any] | None:
        """The JSON body, or `None` after an error. A misspelt key must not approve unedited."""
        message = self.json_body(_BODY_LIMIT)
        if message is not None and (fault := _fault_in(message, ticket, keys)):
            self.refuse(fault)
            return None
        return message

    def send_result(self, result: Result) -> None:
        body = {"status": result.status, "message": result.text, "outcome": result.outcome}
        self.reply({"success": result.status == "accepted", **body}, _CODES[result.status])


class OnePrompt(_PromptApi):
    @web.authenticated
    async def get(self, ticket: str) -> None:
        await require(self, "read")
        if prompt := await asyncio.to_thread(_open_prompt, ticket):
            return self.reply(prompt)
        return self.send_result(await asyncio.to_thread(client.outcome_of, ticket))

    @web.authenticated
    async def post(self, ticket: str) -> None:
        await require(self, "execute")
        if (message := self.message_with(ticket, ANSWER_KEYS)) is None:
            return None
        result = await asyncio.to_thread(client.answer, ticket, message, self._user_name(), "inbox")
        return self.send_result(result)

    def _user_name(self) -> str | None:
        """JupyterHub knows the user's name. For a token or a password, Jupyter invents one."""
        user = self.current_user
        is_made_up = str(getattr(user, "name", "")).startswith("Anonymous")
        return user_name() if is_made_up else getattr(user, "username", None) or user_name()


class ClosedPrompt(Api):
    @web.authenticated
    async def get(self, ticket: str) -> None:
        await require(self, "read")
        self.reply(await asyncio.to_thread(lambda: closed_prompt(journal_homes(), ticket)))


class _Reader(_PromptApi):
    """These decide nothing, but they run the user's hooks or previews, so they are no GET."""

    async def read(self, ticket: str, keys: tuple[str, ...], ask: _Ask) -> None:
        await require(self, "execute")
        if (message := self.message_with(ticket, keys)) is None:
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
