"""A phone, through ntfy."""

import base64
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from ...core.errors import ConfigError
from ...core.events import HumanIntervention
from ...core.masking import keep_secret
from ...core.options import Duration
from .. import arguments
from ..briefs import Brief, brief_of, fit
from ..channels import ForPeople, Letter, PeopleChannel, Undelivered
from ..http import Poster, Reply, place_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

# A longer message would become an attachment. Counted as JSON, so the whole body fits in 8 kB too.
_MESSAGE_BYTES = 4000
_REFILL_SECONDS = 5.0  # Once the burst is spent, a server takes one request in this time.
_TAGS = {"success": "white_check_mark", "warning": "warning", "error": "rotating_light"}


class NtfyNotificationBackend(PeopleChannel):
    """Publishes to an ntfy topic. On an open server, the topic's name is the only secret.

    Log in with `token`, or with `username` and `password`. It also takes `events`,
    `include_arguments`, `dashboard_url`, `retry_count` and `retry_interval`.
    """

    _kind = "ntfy"
    _batch_size = 20
    _batch_from = 30  # Half of the burst that a server allows.

    def __init__(
        self,
        topic: str,
        server: str = "https://ntfy.sh",
        *,
        token: str | None = None,
        username: str | None = None,
        password: str | None = None,
        priority: int | None = None,
        timeout: Duration = 10.0,
        **common: "Unpack[ForPeople]",
    ) -> None:
        topic = arguments.text("topic", topic)
        if "://" in topic:  # As the app shows it.
            server, _, topic = topic.rstrip("/").rpartition("/")
        server = arguments.url("server", server).rstrip("/")
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", topic):
            raise ConfigError("topic takes up to 64 letters, digits, hyphens and underscores.")
        super().__init__([server, topic], place_of(server), timeout, **common)
        self._topic, self._server, self._headers = topic, server, _login(token, username, password)
        self._priority = None if priority is None else arguments.whole("priority", priority, 1, 5)
        self._poster = Poster(server)
        # A short name is an everyday word, and no secret.
        keep_secret(f"{server}/{topic}", topic if len(topic) >= 12 else None)

    def _deliver(self, letters: Sequence[Letter], timeout: float) -> None:
        reply = self._poster.post(msgspec.json.encode(self._body(letters)), self._headers, timeout)
        if not 200 <= reply.status < 300:
            raise _fault(reply)

    def _body(self, letters: Sequence[Letter]) -> dict[str, Any]:
        briefs = list(map(brief_of, letters))
        levels = {brief.level for brief in briefs}
        is_urgent = "error" in levels or isinstance(letters[0].event, HumanIntervention)
        body: dict[str, Any] = {
            "topic": self._topic,
            "title": fit(briefs[0].title, 200) if len(briefs) == 1 else f"{len(briefs)} updates",
            "message": _text(briefs),
            "priority": self._priority or (4 if is_urgent else 3),
            "tags": [tag for level, tag in _TAGS.items() if level in levels][-1:],
        }
        return {**body, "click": self._dashboard_url} if self._dashboard_url else body

    def _release(self) -> None:
        self._poster.close()


def _text(briefs: Sequence[Brief]) -> str:
    texts = [briefs[0].text()] if len(briefs) == 1 else [f"{b.title}: {b.message}" for b in briefs]
    share = _MESSAGE_BYTES // len(texts)
    fitted = (fit(text, share, lambda part: len(msgspec.json.encode(part))) for text in texts)
    return "\n".join(fitted) or "(no text)"


def _login(token: object, username: object, password: object) -> dict[str, str]:
    token, user = arguments.optional("token", token), arguments.optional("username", username)
    password = arguments.optional("password", password, strip=False)
    if (user is None) != (password is None) or (token and user):
        raise ConfigError("Give either token, or both username and password.")
    if token and not token.isascii():
        raise ConfigError("token takes ASCII text only. Copy it again.")
    basic = base64.b64encode(f"{user}:{password}".encode()).decode() if user else None
    keep_secret(token, password, basic)
    if token or basic:
        return {"Authorization": f"Bearer {token}" if token else f"Basic {basic}"}
    return {}


def _fault(reply: Reply) -> Undelivered:
    if reply.status == 429:
        return reply._replace(retry_after=reply.retry_after or _REFILL_SECONDS).fault()
    if reply.status in (401, 403):
        mend = "Check token, or username and password, and that they may write to the topic."
        return Undelivered(f"login failed (HTTP {reply.status})", mend)
    if reply.status in (404, 405):
        mend = "Give the server's root URL as server, and the name alone as topic."
        return Undelivered(f"not found (HTTP {reply.status})", mend)
    return reply.fault()
