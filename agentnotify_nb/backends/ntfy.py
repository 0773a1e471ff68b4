"""The ntfy backend, for push notifications on a phone."""

import base64
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from typing_extensions import Unpack

from ..core import parsing
from ..core.errors import ConfigError
from ..core.events import HumanIntervention
from ..core.parsing import Duration
from ..core.prompts.buttons import Button, draft_buttons, issue_buttons
from ..core.prompts.prompt import Prompt
from ..core.redaction.secrets import keep_secret
from .channel import DeliveryError, ForPeople, Message, PeopleChannel
from .network.deadline import Deadline
from .network.http import HttpClient, Response, display_host
from .ntfy_limits import BUTTON_WIDTH, PUSH_BYTES, fits_a_notification, json_size, push_size, width
from .ntfy_replies import Replies
from .rendering import NOT_WHOLE, RenderedMessage, fit, labelled, render

# ntfy turns a longer message into an attachment. Measured as JSON, so the request fits in 8 kB too.
_MESSAGE_BYTES = 4000
_MAX_ACTIONS = 3
_TITLE, _LABEL = 200, 40
_LINK_BYTES = 400  # A prompt's push has its link four times, so a longer one crowds out the text.
_ELSEWHERE = "Answer in the notebook, in the inbox or with: agentnotify pending"
_TOO_LONG = f"A notification may cut this short. {_ELSEWHERE}"
_REFILL_SECONDS = 5.0  # After the initial burst, an ntfy server allows one request per this time.
_DAILY_QUOTA = re.compile(r'"code":\s*42908\b')
_TAGS = {"success": "white_check_mark", "warning": "warning", "error": "rotating_light"}


class NtfyNotificationBackend(PeopleChannel):
    """Publishes to an ntfy topic. On an open server, the topic's name is the only secret.

    Log in with `token`, or with `username` and `password`. With `buttons`, whoever can read the
    topic can answer prompts. It also takes the arguments that all channels do.
    """

    _kind = "ntfy"

    def __init__(
        self,
        topic: str,
        server: str = "https://ntfy.sh",
        *,
        token: str | None = None,
        username: str | None = None,
        password: str | None = None,
        priority: int | None = None,
        buttons: bool = False,
        reply_topic: str | None = None,
        timeout: Duration = 10.0,
        **common: Unpack[ForPeople],
    ) -> None:
        topic = parsing.text("topic", topic)
        if "://" in topic:  # A full topic URL, as the ntfy app shows it.
            server, _, topic = topic.rstrip("/").rpartition("/")
        server = parsing.url("server", server).rstrip("/")
        replies = parsing.optional("reply_topic", reply_topic) or f"{topic[:58]}-reply"
        for key, name in (("topic", topic), ("reply_topic", replies)):
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
                raise ConfigError(f"{key} takes up to 64 letters, digits, hyphens and underscores.")
        if replies == topic:
            raise ConfigError("reply_topic must differ from topic.")
        super().__init__([server, topic], display_host(server), timeout, **common)
        self._topic, self._server, self._headers = topic, server, _login(token, username, password)
        self._priority = None if priority is None else parsing.whole("priority", priority, 1, 5)
        self._arguments.update(topic=topic, server=server, priority=self._priority)
        self._arguments.update(token=parsing.optional("token", token))
        self._arguments.update(username=parsing.optional("username", username))
        self._arguments.update(password=parsing.optional("password", password, strip=False))
        self._http = HttpClient(server)
        self._spec.batch_size, self._spec.batch_from = 20, 30  # A server allows a burst of 60.
        self._spec.has_buttons = parsing.flag("buttons", buttons)
        self._reply_url = f"{server}/{replies}"
        self._replies = Replies(self._reply_url, self._headers, self._spec.label)
        # A short topic name may be a common word, so it is not masked by itself.
        keep_secret(f"{server}/{topic}", topic if len(topic) >= 12 else None)

    def _deliver(self, messages: Sequence[Message], timeout: float) -> None:
        body = msgspec.json.encode(self._body(messages))
        reply = self._http.post(body, self._headers, Deadline(timeout))
        if not 200 <= reply.status < 300:
            raise _fault(reply)

    def _body(self, messages: Sequence[Message]) -> dict[str, Any]:
        renderings = list(map(render, messages))
        levels = {rendered.level for rendered in renderings}
        is_urgent = "error" in levels or isinstance(messages[0].event, HumanIntervention)
        title = _literal(renderings[0].title) if len(messages) == 1 else f"{len(messages)} updates"
        body: dict[str, Any] = {
            "topic": self._topic,
            "title": fit(title, _TITLE, json_size if renderings[0].is_prompt else len),
            "priority": self._priority or (4 if is_urgent else 3),
            "tags": [tag for level, tag in _TAGS.items() if level in levels][-1:],
        }
        link = self._link_for(messages[0])
        if link and (not renderings[0].is_prompt or json_size(link) <= _LINK_BYTES):
            body["click"] = link
        if len(renderings) > 1:
            return {**body, "message": _merged(renderings)}
        ticket, prompt = getattr(messages[0].event, "ticket", None), messages[0].prompt
        if ticket and ticket.isalnum():
            body["sequence_id"] = ticket  # So that a prompt's outcome replaces it on the phone.
        (rendered,) = renderings
        if self._spec.has_buttons and prompt is not None and prompt.answer is None:
            self._replies.expect(prompt)
            return self._with_buttons(body, rendered, prompt)
        limit, size = (
            (PUSH_BYTES, _in_push(body)) if rendered.is_prompt else (_MESSAGE_BYTES, _size)
        )
        return {**body, "message": rendered.text_within(limit, size)[0] or "(no text)"}

    def _with_buttons(
        self, body: dict[str, Any], rendered: RenderedMessage, prompt: Prompt
    ) -> dict[str, Any]:
        """Offers a yes only if the push is uncut and the notification shows what is asked."""
        labels, listed = rendered.button_labels(_fits_a_button)
        asked, text = _layout(rendered, listed)
        draft = self._actions(draft_buttons(prompt, most=_MAX_ACTIONS, labels=labels), body)
        if not rendered.is_whole or push_size({**body, **draft, "message": text}) > PUSH_BYTES:
            note = NOT_WHOLE
        elif prompt.name == "question" and not 1 <= len(labels) <= _MAX_ACTIONS:
            note = _ELSEWHERE
        else:
            note = "" if fits_a_notification(asked) else _TOO_LONG
        buttons = issue_buttons(prompt, "ntfy", is_whole=not note, most=_MAX_ACTIONS, labels=labels)
        body = {**body, **self._actions(buttons, body)}
        text = fit(f"{note}\n{text}".strip(), PUSH_BYTES, size := _in_push(body))
        return {**body, "message": rendered.with_origin(text, PUSH_BYTES, size)}

    def _actions(self, buttons: Sequence[Button], body: dict[str, Any]) -> dict[str, Any]:
        press = {"action": "http", "url": self._reply_url, "clear": True}
        actions = [
            {**press, "label": fit(_literal(button.label), _LABEL), "body": button.token}
            for button in buttons
        ]
        if "click" in body:
            actions.append({"action": "view", "label": "Open", "url": body["click"]})
        return {"actions": actions[:_MAX_ACTIONS]}

    def _check(self, timeout: float) -> None:
        if self._spec.has_buttons:
            self._replies.check(timeout)

    def _release(self) -> None:
        self._http.close()


def _size(text: str) -> int:
    return len(msgspec.json.encode(text))


def _in_push(body: dict[str, Any]) -> Callable[[str], int]:
    return lambda text: push_size({**body, "message": text})


def _literal(text: str) -> str:
    """The server decodes `=?utf-8?q?...?=` in a title or a button, as in a mail's header."""
    return text.replace("=?", "= ?")


def _fits_a_button(label: str) -> bool:
    """Some versions of Android draw a label in capitals."""
    return _literal(label) == label and width(label.upper()) <= BUTTON_WIDTH


def _layout(rendered: RenderedMessage, listed: str) -> tuple[str, str]:
    """A prompt's text up to the end of what is asked, and the whole text."""
    lines = [rendered.message]
    if rendered.tool_name and rendered.is_custom:
        lines = [labelled(*pair) for pair in [("Tool", rendered.tool_name), *rendered.arguments]]
    elif rendered.is_custom or listed:
        lines = [labelled("Question", rendered.fact("Question")), listed]
    asked, after = "\n".join(lines).strip(), []
    if rendered.is_custom:  # The user's own words go first, if they leave room.
        if fits_a_notification(both := f"{rendered.message}\n{asked}"):
            asked = both
        else:
            after.append(rendered.message)
    facts = ((name, rendered.fact(name)) for name in ("Why", "Agent", "Ticket"))
    return asked, "\n".join([asked, *after, *(labelled(*pair) for pair in facts if pair[1])])


def _merged(renderings: Sequence[RenderedMessage]) -> str:
    share = _MESSAGE_BYTES // len(renderings)
    return "\n".join(fit(f"{each.title}: {each.message}", share, _size) for each in renderings)


def _login(token: object, username: object, password: object) -> dict[str, str]:
    token, user = parsing.optional("token", token), parsing.optional("username", username)
    password = parsing.optional("password", password, strip=False)
    if (user is None) != (password is None) or (token and user):
        raise ConfigError("Give either token, or both username and password.")
    if token and not token.isascii():
        raise ConfigError("token takes ASCII text only. Copy it again.")
    basic = base64.b64encode(f"{user}:{password}".encode()).decode() if user else None
    keep_secret(token, password, basic)
    credentials = f"Bearer {token}" if token else f"Basic {basic}"
    return {"Authorization": credentials} if token or basic else {}


def _fault(reply: Response) -> DeliveryError:
    if reply.status == 429:
        fault = reply.fault()
        if _DAILY_QUOTA.search(reply.text):
            hint = "Send fewer events, or use a paid plan's token or a server of your own."
            cause = "the server's daily quota of messages is used up"
            fault = DeliveryError(cause, hint, "HTTP 429", is_transient=True)
        fault.retry_after = reply.retry_after or _REFILL_SECONDS
        return fault
    if reply.status in (401, 403):
        hint = "Check token, or username and password, and that they may write to the topic."
        return DeliveryError("login failed", hint, f"HTTP {reply.status}")
    if reply.status in (404, 405):
        hint = "Give the server's root URL as server, and the name alone as topic."
        return DeliveryError("not found", hint, f"HTTP {reply.status}")
    return reply.fault()
