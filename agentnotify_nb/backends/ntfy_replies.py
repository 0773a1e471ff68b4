"""Receives ntfy button clicks. The phone posts a token to a topic that this process reads."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress

from ..core.prompts.buttons import press_button
from ..diagnostics import warn_once
from .channel import DeliveryError
from .http import network_fault, suppress_logs
from .listener import ClickListener

_READ_TIMEOUT = 100.0  # An ntfy server sends a keepalive every 45 s.
_PAUSES = (0.5, 1.0, 2.0, 5.0)  # Between reconnects. ntfy bans clients that are faster.


class Replies(ClickListener):
    def __init__(self, url: str, headers: Mapping[str, str], label: str) -> None:
        super().__init__("ntfy")
        self._url, self._headers, self._label = url, headers, label

    def check(self, timeout: float) -> None:
        """Check that a phone can post a reply and this process read it. Raises `DeliveryError`."""
        import httpx

        probes = [
            ("POST", self._url, {}, "everyone write"),
            ("GET", f"{self._url}/json?poll=1", self._headers, "this login read"),
        ]
        for method, url, headers, permission in probes:
            try:
                with suppress_logs():
                    reply = httpx.request(method, url, headers=headers, timeout=timeout)
            except httpx.HTTPError as error:
                raise network_fault(error, "server") from None
            if reply.status_code != 200:
                hint = f"Let {permission} reply_topic."
                raise DeliveryError("its buttons cannot work", hint, f"HTTP {reply.status_code}")

    def _listen(self) -> None:
        failures = 0
        while self._has_open_prompts():
            began = time.monotonic()
            with suppress(Exception), suppress_logs():
                self._read_stream()
            failures = 0 if time.monotonic() - began > _PAUSES[-1] else failures
            if self._has_open_prompts():
                time.sleep(_PAUSES[min(failures, len(_PAUSES) - 1)])
            failures += 1

    def _read_stream(self) -> None:
        import httpx

        # Read the whole cache, so that a click during an outage counts. Old tokens are ignored.
        url, timeout = f"{self._url}/json?since=all", httpx.Timeout(10, read=_READ_TIMEOUT)
        with httpx.stream("GET", url, headers=self._headers, timeout=timeout) as response:
            if response.status_code != 200:
                cause = f"{self._label} cannot read its replies (HTTP {response.status_code})"
                hint = "Until it can, its buttons do nothing. Check with: agentnotify test ntfy"
                warn_once((self._label, Replies), f"{cause}. {hint}")
            response.raise_for_status()
            for line in response.iter_lines():
                with suppress(ValueError, AttributeError):
                    press_button(json.loads(line).get("message", "").strip(), "ntfy", None, None)
                if not self._has_open_prompts():
                    return
