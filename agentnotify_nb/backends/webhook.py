"""The webhook backend, which posts events as JSON to the user's URL."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timezone
from typing import Any

import msgspec
from typing_extensions import Unpack

from ..core import parsing
from ..core.errors import ConfigError
from ..core.events import AgentEnd, AgentEvent, GenerationEnd, HumanIntervention, fields_of
from ..core.parsing import Duration
from ..core.redaction.secrets import is_secret_name, keep_secret
from .channel import Channel, Common, Message
from .network.deadline import Deadline
from .network.http import HttpClient, display_host, keep_url_secret


class WebhookNotificationBackend(Channel):
    """Posts each event as JSON, signed if there is a `secret`.

    With `batch_size` above 1, every body is an array. Like all channels, it also takes `events`,
    `include_arguments`, `retry_count` and `retry_interval`.
    """

    _kind = "webhook"

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str] | None = None,
        timeout: Duration = 5.0,
        *,
        secret: str | None = None,
        batch_size: int = 1,
        **common: Unpack[Common],
    ) -> None:
        url = parsing.url("url", url)
        super().__init__([url], display_host(url), timeout, **common)
        self._headers = _checked({} if headers is None else headers)
        self._secret = parsing.optional("secret", secret, strip=False)
        self._standard_key = None if self._secret is None else _standard_key(self._secret)
        self._spec.batch_size = parsing.whole("batch_size", batch_size, 1, 1000)
        self._arguments.update(url=url, headers=self._headers, secret=self._secret)
        self._arguments.update(batch_size=self._spec.batch_size)
        self._http = HttpClient(url)
        keep_url_secret(url)
        keep_secret(self._secret)

    def _build_payload(self, event: AgentEvent, message: str) -> dict[str, Any]:
        """The body for one event. Override this to send another shape."""
        data = fields_of(event)
        stamp = event.timestamp.astimezone(timezone.utc)
        del data["timestamp"]
        for name in ("waiting", "cached_tokens"):  # Sent only when they say something.
            if isinstance(event, AgentEnd | GenerationEnd) and not data.get(name):
                data.pop(name, None)
        return {
            "id": data.pop("id"),
            "event": data.pop("type"),
            "timestamp": f"{stamp:%Y-%m-%dT%H:%M:%SZ}",
            "agent": data.pop("agent"),
            "message": message,
            "data": data,
        }

    def _payload_of(self, message: Message) -> dict[str, Any]:
        payload = self._build_payload(message.event, message.text)
        # A receiver of another shape may refuse a key that it does not know.
        is_own_shape = type(self)._build_payload is WebhookNotificationBackend._build_payload  # noqa: SLF001
        if is_own_shape and message.prompt and isinstance(message.event, HumanIntervention):
            payload["origin"] = message.prompt.details.origin
        return payload

    def _deliver(self, messages: Sequence[Message], timeout: float) -> None:
        payloads = [self._payload_of(message) for message in messages]
        body = msgspec.json.encode(payloads if self._spec.batch_size > 1 else payloads[0])
        kinds = {message.event.type for message in messages}
        kind = _token(kinds.pop()) if len(kinds) == 1 else "batch"
        headers = {**self._headers, "X-Agent-Loop-Event": kind, **self._sign(messages, body)}
        reply = self._http.post(body, headers, Deadline(timeout))
        if not 200 <= reply.status < 300:
            raise reply.fault()

    def _sign(self, messages: Sequence[Message], body: bytes) -> dict[str, str]:
        """The signature headers. Made for each attempt, as receivers reject old timestamps."""
        if self._secret is None or self._standard_key is None:
            return {}
        name = " ".join(message.event.id for message in messages)
        if len(messages) > 1:
            name = f"batch_{hashlib.sha256(name.encode()).hexdigest()[:24]}"
        name, now = _token(name), str(int(time.time()))
        standard = hmac.new(self._standard_key, f"{name}.{now}.".encode() + body, "sha256")
        return {
            "X-Agent-Loop-Signature": hmac.new(self._secret.encode(), body, "sha256").hexdigest(),
            "webhook-id": name,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{base64.b64encode(standard.digest()).decode()}",
        }

    def _release(self) -> None:
        self._http.close()


def _token(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)


def _standard_key(secret: str) -> bytes:
    if not secret.startswith("whsec_"):
        return secret.encode()
    encoded = secret.removeprefix("whsec_").rstrip("=")
    with suppress(ValueError):
        if key := base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True):
            return key
    raise ConfigError(
        "secret begins with whsec_, so the rest must be base64. Copy it again, whole."
    )


def _checked(headers: object) -> dict[str, str]:
    if not isinstance(headers, Mapping):
        raise ConfigError('headers takes names and values, as in {"Authorization": "Bearer ..."}.')
    checked = {}
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", str(name), re.ASCII):
            raise ConfigError("headers has a name with a space, a colon or the like in it.")
        text = parsing.text(f"The header {name}", value)
        if not text.isascii():
            raise ConfigError(f"The header {name} takes ASCII text only.")
        if is_secret_name(name) or name.lower().endswith("-key"):
            keep_secret(text, text.rpartition(" ")[2])
        checked["Content-Type" if name.lower() == "content-type" else name] = text
    return checked
