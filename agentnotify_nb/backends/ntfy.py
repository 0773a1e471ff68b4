"""The ntfy backend, for push notifications on a phone."""

import base64
import re
from collections.abc import Sequence
from typing import Any

import msgspec
from typing_extensions import Unpack

from ..core import parsing
from ..core.errors import ConfigError
from ..core.events import HumanIntervention
from ..core.parsing import Duration
from ..core.prompts.buttons import issue_buttons
from ..core.redaction.secrets import keep_secret
from ..core.util.text import visible
from .channel import DeliveryError, ForPeople, Message, PeopleChannel
from .http import HttpClient, Response, display_host
from .ntfy_replies import Replies
from .rendering import RenderedMessage, fit, render

# ntfy turns a longer message into an attachment. Measured as JSON, so the request fits in 8 kB too.
_MESSAGE_BYTES = 4000
_MAX_ACTIONS = 3
_REFILL_SECONDS = 5.0  # After the initial burst, an ntfy server allows one request per this time.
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
        self._http = HttpClient(server)
        self._spec.batch_size, self._spec.batch_from = 20, 30  # A server allows a burst of 60.
        self._spec.has_buttons = parsing.flag("buttons", buttons)
        self._reply_url = f"{server}/{replies}"
        self._replies = Replies(self._reply_url, self._headers, self._spec.label)
        # A short topic name may be a common word, so it is not masked by itself.
        keep_secret(f"{server}/{topic}", topic if len(topic) >= 12 else None)

    def _deliver(self, messages: Sequence[Message], timeout: float) -> None:
        reply = self._http.post(msgspec.json.encode(self._body(messages)), self._headers, timeout)
        if not 200 <= reply.status < 300:
            raise _fault(reply)

    def _body(self, messages: Sequence[Message]) -> dict[str, Any]:
        renderings = list(map(render, messages))
        levels = {rendered.level for rendered in renderings}
        is_urgent = "error" in levels or isinstance(messages[0].event, HumanIntervention)
        title = fit(renderings[0].title, 200) if len(messages) == 1 else f"{len(messages)} updates"
        body: dict[str, Any] = {
            "topic": self._topic,
            "title": title,
            "priority": self._priority or (4 if is_urgent else 3),
            "tags": [tag for level, tag in _TAGS.items() if level in levels][-1:],
        }
        link = self._link_for(messages[0])
        if len(renderings) > 1:
            body["message"] = _merged(renderings)
        else:
            text, is_whole = renderings[0].text_within(_MESSAGE_BYTES, _size)
            body["message"] = text or "(no text)"
            body.update(self._for_prompt(messages[0], is_whole, link))
        return {**body, "click": link} if link else body

    def _for_prompt(self, message: Message, is_whole: bool, link: str | None) -> dict[str, Any]:
        """A prompt's buttons, and a `sequence_id` so that its outcome replaces it on the phone."""
        ticket, prompt = getattr(message.event, "ticket", None), message.prompt
        extras: dict[str, Any] = {"sequence_id": ticket} if ticket and ticket.isalnum() else {}
        if not self._spec.has_buttons or prompt is None or prompt.answer is not None:
            return extras
        self._replies.expect(prompt)
        is_whole = is_whole and all(len(label) <= 40 for label in prompt.choices or ())
        press = {"action": "http", "url": self._reply_url, "clear": True}
        offered = issue_buttons(prompt, "ntfy", is_whole=is_whole, most=_MAX_ACTIONS)
        actions = [{**press, "label": visible(each.label), "body": each.token} for each in offered]
        actions += [{"action": "view", "label": "Open", "url": link}] if link else []
        return {**extras, "actions": actions[:_MAX_ACTIONS]}

    def _check(self, timeout: float) -> None:
        if self._spec.has_buttons:
            self._replies.check(timeout)

    def _release(self) -> None:
        self._http.close()


def _size(text: str) -> int:
    return len(msgspec.json.encode(text))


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
        return reply._replace(retry_after=reply.retry_after or _REFILL_SECONDS).fault()
    if reply.status in (401, 403):
        hint = "Check token, or username and password, and that they may write to the topic."
        return DeliveryError("login failed", hint, f"HTTP {reply.status}")
    if reply.status in (404, 405):
        hint = "Give the server's root URL as server, and the name alone as topic."
        return DeliveryError("not found", hint, f"HTTP {reply.status}")
    return reply.fault()
