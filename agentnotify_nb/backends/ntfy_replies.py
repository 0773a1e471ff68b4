"""Receives ntfy button clicks. The phone posts a token to a topic that this process reads."""

import json
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress

from ..core.prompts.buttons import press_button
from ..core.util.threads import start_thread
from ..diagnostics import warn_once
from .channel import DeliveryError
from .listener import ClickListener
from .network.deadline import Deadline
from .network.http import HttpClient

_CONNECT_TIMEOUT = 10.0
_READ_TIMEOUT = 100.0  # An ntfy server sends a keepalive every 45 s.
_PAUSES = (0.5, 1.0, 2.0, 5.0)  # Between reconnects. ntfy bans clients that are faster.
_REREAD_PAUSES = (2.0, 10.0)


class Replies(ClickListener):
    def __init__(self, url: str, headers: Mapping[str, str], label: str) -> None:
        super().__init__("ntfy")
        self._url, self._headers, self._label = url, headers, label

    def check(self, timeout: float) -> None:
        """Check that a phone can post a reply and this process read it. Raises `DeliveryError`."""
        probes = [
            ("POST", self._url, {}, "everyone write"),
            ("GET", f"{self._url}/json?poll=1", self._headers, "this login read"),
        ]
        deadline = Deadline(timeout)
        for method, url, headers, permission in probes:
            with closing(HttpClient(url)) as http, http.request(method, headers, deadline) as reply:
                if reply.status_code != 200:
                    hint, status = f"Let {permission} reply_topic.", f"HTTP {reply.status_code}"
                    raise DeliveryError("its buttons cannot work", hint, status)

    def _listen(self) -> None:
        failures = 0
        while self._has_open_prompts():
            began = time.monotonic()
            try:
                self._read_stream()
            except Exception as error:
                self._warn(error if isinstance(error, DeliveryError) else DeliveryError.of(error))
            failures = 0 if time.monotonic() - began > _PAUSES[-1] else failures
            if self._has_open_prompts():
                time.sleep(_PAUSES[min(failures, len(_PAUSES) - 1)])
            failures += 1

    def _warn(self, fault: DeliveryError) -> None:
        if self._has_open_prompts():
            cause = f"{self._label} cannot read its replies ({fault.cause})"
            hint = "Until it can, its buttons do nothing. Check with: agentnotify test ntfy"
            warn_once((self._label, Replies, fault.kind), f"{cause}. {hint}")

    def _read_stream(self) -> None:
        """Raises `DeliveryError` if it cannot start. A stream that breaks later is no fault."""
        import httpx

        # Read the whole cache, so that a click during an outage counts. Old tokens are ignored.
        http, deadline = HttpClient(f"{self._url}/json?since=all"), Deadline(_CONNECT_TIMEOUT)
        stream = http.request("GET", self._headers, deadline, read_timeout=_READ_TIMEOUT)
        with closing(http), stream as response, suppress(httpx.HTTPError):
            if response.status_code != 200:
                raise DeliveryError(f"HTTP {response.status_code}")
            start_thread("ntfy-cache", self._reread_cache, stream_ended := threading.Event())
            try:
                self._press_buttons(response.iter_lines())
            finally:
                stream_ended.set()

    def _reread_cache(self, stream_ended: threading.Event) -> None:
        """ntfy forwards a click, and caches it later. A stream that starts in between misses it."""
        for pause in _REREAD_PAUSES:
            if stream_ended.wait(pause) or not self._has_open_prompts():
                return
            http, deadline = HttpClient(f"{self._url}/json?poll=1"), Deadline(_CONNECT_TIMEOUT)
            poll = http.request("GET", self._headers, deadline)
            with suppress(Exception), closing(http), poll as response:  # The stream reports faults.
                self._press_buttons(response.iter_lines())

    def _press_buttons(self, lines: Iterable[str]) -> None:
        for line in lines:
            with suppress(ValueError, AttributeError):
                press_button(json.loads(line).get("message", "").strip(), "ntfy", None, None)
            if not self._has_open_prompts():
                return
