"""A panel's prompts: the cards that go to its page, and the page's requests about them."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, Literal

from ..core.origin import user_name
from ..core.prompts import card
from ..core.prompts.prompt import Answer, Prompt
from ..core.util.threads import start_thread

Withdrawal = Literal["unattended", "cancelled"]
_Message = Mapping[str, Any]
# Each request's key in an update, and its handler. Any of them may wait for another process.
_REQUESTS: dict[str, tuple[str, Callable[[Prompt, _Message], dict[str, Any]]]] = {
    "reveal": ("reveals", card.revealed),
    "choices": ("choices", card.grant_choices),
    "views": ("views", card.call_views),
}


class Cards:
    def __init__(self, session_id: str, viewer: str, redraw: Callable[[], None]) -> None:
        self._session_id, self._redraw = session_id, redraw
        # An app's viewer is not the process's user, and sees neither its secrets nor its machine.
        self._is_for_user = not viewer
        self._prompts: dict[str, Prompt] = {}  # Until an update has said how each was settled.
        self._sent: set[str] = set()
        self._refusals: dict[str, str] = {}
        self._replies: list[tuple[Prompt, str, dict[str, Any]]] = []  # Until the next update.
        self._lock = threading.RLock()

    def __bool__(self) -> bool:
        """Whether the page has a card, or is due one."""
        return bool(self._prompts)

    @property
    def open(self) -> list[Prompt]:
        return [prompt for prompt in list(self._prompts.values()) if prompt.answer is None]

    def add(self, prompt: Prompt) -> None:
        with self._lock:
            self._prompts[prompt.ticket] = prompt
        prompt.when_settled(self._redraw)
        self._redraw()

    def withdraw(self, cause: str, outcome: Withdrawal) -> None:
        for prompt in self.open:
            prompt.settle(Answer(outcome, cause))

    def changes(self, *, everything: bool, has_page: bool) -> dict[str, Any]:
        """The cards' part of an update. Nothing in it is given twice, except with `everything`."""
        with self._lock:
            prompts = list(self._prompts.values())
            waiting = {p.ticket: p for p in prompts if p.answer is None}
            sent = set() if everything else self._sent
            self._prompts, self._sent = dict(waiting), set(waiting)
            refusals, self._refusals = self._refusals, {}
            replies, self._replies = self._replies, []
        if not has_page:
            return {}
        changes: dict[str, Any] = {key: [] for key, _ in _REQUESTS.values()}
        for prompt, key, reply in replies:
            if prompt.answer is None:
                changes[key].append(reply)
        return {
            **changes,
            "open": list(waiting),
            "refusals": refusals,
            "cards": [self._card(p) for ticket, p in waiting.items() if ticket not in sent],
            "settled": {p.ticket: card.outcome_of(p) for p in prompts if p.ticket not in waiting},
        }

    def _card(self, prompt: Prompt) -> dict[str, Any]:
        page = card.Card.of(prompt, self._session_id).for_page()
        if self._is_for_user:
            return {**page, "revealable": prompt.revealable}
        return {**page, "origin": {"task": page["origin"].get("task")}}

    def receive(self, message: _Message) -> bool:
        """Act on a page's message without blocking. False if its prompt is gone."""
        prompt, action = self._prompts.get(message["ticket"]), message.get("action")
        if prompt is None or (action == "reveal" and not self._is_for_user):
            return False
        if action in _REQUESTS:
            start_thread(action, self._reply, prompt, message)
        elif card.may_wait(message):
            start_thread("answer", self._answer, prompt, message)
        else:
            self._answer(prompt, message)
        return True

    def _answer(self, prompt: Prompt, message: _Message) -> None:
        by = user_name() if self._is_for_user else None
        result = card.apply_answer(prompt, message, by, "notebook")
        if result.status == "refused":
            with self._lock:
                self._refusals[prompt.ticket] = result.text
            self._redraw()

    def _reply(self, prompt: Prompt, message: _Message) -> None:
        key, handler = _REQUESTS[message["action"]]
        about = {"ticket": prompt.ticket, "request": message.get("request")}
        reply = {**handler(prompt, message), **about}
        with self._lock:
            if prompt.answer is not None:
                return
            self._replies.append((prompt, key, reply))
        self._redraw()
