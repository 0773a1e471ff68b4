"""Slack's Socket Mode connection. It imports slack_sdk, so import it on first use."""

import json
import logging
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from slack_sdk.socket_mode import SocketModeClient

from .channel import DeliveryError
from .network.deadline import Cutoff, Deadline
from .network.http import network_fault

_HINT = "Check that the network and any proxy allow WebSockets to Slack."


class SlackSocket(SocketModeClient):
    """Unlike slack_sdk's own client, it raises if it cannot connect, and needs no executor.

    `get_url` asks Slack where to connect. `on_payload` is called on the thread that reads.
    """

    def __init__(
        self,
        get_url: Callable[[Deadline], str],
        on_payload: Callable[[dict[str, Any]], None],
        timeout: float,
        ping_interval: float,
    ) -> None:
        self._get_url, self._on_payload, self._timeout = get_url, on_payload, timeout
        self._is_greeted = threading.Event()
        self._fault: DeliveryError | None = None
        super().__init__(
            "",
            logger=logging.Logger(__name__, logging.CRITICAL + 1),  # Logs contain the secret URL.
            auto_reconnect_enabled=False,  # That would not follow a first attempt that fails.
            ping_interval=ping_interval,
            on_error_listeners=[self._note_error],
        )

    def connect_to_new_endpoint(self, force: bool = False) -> None:
        """Connect, and wait for Slack's hello. Raises `DeliveryError`."""
        with self.connect_operation_lock:
            if self.is_connected() and not force:
                return
            deadline = Deadline(self._timeout)
            self.wss_uri, self._fault = self._get_url(deadline), None
            self._is_greeted.clear()
            with Cutoff(deadline) as cutoff, cutoff.watching_new_sockets():
                self.connect()
                with suppress(TimeoutError):
                    while self.is_connected():
                        if self._is_greeted.wait(min(0.05, deadline.left())):
                            return
            is_late = cutoff.has_cut or self.is_connected()
            self.disconnect()
        fault = network_fault(TimeoutError(), "") if is_late else self._fault
        fault = fault or DeliveryError("Slack refused or closed it", is_transient=True)
        raise fault.about("the WebSocket", _HINT)

    def disconnect(self) -> None:
        """End the read first, which slack_sdk would wait for."""
        with suppress(OSError, AttributeError):  # There may be no connection.
            self.current_session.sock.shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]
        super().disconnect()

    def close(self) -> None:
        self.closed = True
        self.message_queue.put(None)  # Wakes a thread that slack_sdk would wait for.
        super().close()

    def _note_error(self, error: Exception) -> None:
        self._fault = network_fault(error, "")

    def enqueue_message(self, message: str) -> None:
        """slack_sdk's listeners run in an executor, which stops when the main thread returns."""
        frame = json.loads(message)
        if "envelope_id" in frame:
            with suppress(Exception):  # Handle the click even if the connection has just closed.
                self.current_session.send(json.dumps({"envelope_id": frame["envelope_id"]}))  # type: ignore[union-attr]
        if frame.get("type") == "interactive":
            self._on_payload(frame["payload"])
        elif frame.get("type") == "hello":
            self._is_greeted.set()
        elif frame.get("type") == "disconnect":
            super().enqueue_message(message)  # slack_sdk then connects anew.
