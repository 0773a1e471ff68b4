"""A Slack app: posts with the Web API, and gets clicks by Socket Mode, which opens no port."""

# slack_sdk needs this module, which cannot be imported once the main thread has returned.
import concurrent.futures.thread  # noqa: F401
import json
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import msgspec

from ..core.errors import ConfigError
from ..core.prompts import buttons
from ..core.prompts.prompt import Prompt
from ..core.util.threads import start_thread
from ..diagnostics import warn_once
from ..inbox.client import answer
from .channel import DeliveryError
from .listener import ClickListener
from .network.deadline import Deadline
from .network.http import HttpClient, network_fault
from .slack_blocks import ACTION, escape

if TYPE_CHECKING:
    from .slack_socket import SlackSocket

_TIMEOUT = 10.0  # For what is no part of a delivery: connecting, and replying to a click.
_LINGER = 30.0  # Slack allows an app ten connections, so disconnect this long after a prompt.
_PING = 3.0  # slack_sdk needs four ping intervals to detect a dead connection.
_ELSEWHERE = (
    "No session on the machine that got your click has this prompt. If it is still waiting on "
    "another machine, click again."
)
_LOGIN = ("login failed", "Copy bot_token again from the app's OAuth & Permissions page.")
_ERRORS = {
    **dict.fromkeys(("invalid_auth", "not_authed", "token_revoked", "account_inactive"), _LOGIN),
    "missing_scope": ("not allowed", "Give the app the scope chat:write, and install it again."),
    "channel_not_found": ("channel not found", "Check channel, and invite the app to it."),
    "not_in_channel": ("the app is not in the channel", "Invite it there."),
    "is_archived": ("the channel is archived", "Pick another channel."),
}
_TRANSIENT = (
    *("ratelimited", "rate_limited", "internal_error", "service_unavailable", "fatal_error"),
    *("request_timeout", "team_added_to_org", "org_login_required"),
)


class SlackApp(ClickListener):
    def __init__(self, api_url: str, bot_token: str, app_token: str, approvers: list[str]) -> None:
        if find_spec("slack_sdk") is None:
            raise ConfigError("Slack's buttons need slack_sdk. Install it: pip install slack_sdk")
        super().__init__("slack")
        self.approvers = frozenset(approvers)
        self._url, self._bot_token, self._app_token = api_url.rstrip("/"), bot_token, app_token
        self._clients: dict[str, HttpClient] = {}
        self.arguments: dict[str, Any] = {"api_url": api_url, "approvers": approvers}
        self.arguments.update(bot_token=bot_token, app_token=app_token)

    def _reset(self) -> None:
        super()._reset()
        self._has_tried = False  # Whether the current client has tried to connect.

    def call(
        self, method: str, body: Mapping[str, Any], deadline: Deadline, token: str | None = None
    ) -> dict[str, Any]:
        """Raises `DeliveryError`."""
        http = self._clients.setdefault(method, HttpClient(f"{self._url}/{method}", 1_000_000))
        headers = {"Authorization": f"Bearer {token or self._bot_token}"}
        headers["Content-Type"] = "application/json; charset=utf-8"
        reply = http.post(msgspec.json.encode(body), headers, deadline)
        if reply.status != 200:
            raise reply.fault()
        if reply.is_cut:
            raise network_fault(TimeoutError(), "the network")
        try:
            data: dict[str, Any] = json.loads(reply.text)
            code = None if data["ok"] else str(data.get("error"))
        except (ValueError, KeyError, TypeError):
            raise DeliveryError("the reply is not Slack's", "Check api_url.") from None
        if code is None:
            return data
        cause, hint = _ERRORS.get(code, ("the message was refused", ""))
        raise DeliveryError(cause, hint, code, is_transient=code in _TRANSIENT)

    def check(self, timeout: float) -> None:
        """Check that clicks can be received, by connecting. Raises `DeliveryError`."""
        with closing(self._socket(timeout)) as socket:
            socket.connect_to_new_endpoint()

    def connect_for(self, prompt: Prompt, deadline: Deadline) -> None:
        """Connect before the buttons are posted, as Slack drops clicks while disconnected."""
        self.expect(prompt)
        with suppress(TimeoutError):  # The post then reports it.
            thread, until = self._thread, time.monotonic() + deadline.left() / 2
            thread.wait_until(lambda: self._has_tried or not thread.is_running, until)

    def _listen(self) -> None:
        wanted_at, pause = time.monotonic(), 0.5
        with closing(self._socket(_TIMEOUT)) as socket:
            while True:
                pause = 0.5 if self._connect(socket) else min(2 * pause, 30.0)
                self._has_tried = True
                self._thread.wake()  # For `connect_for`.
                time.sleep(pause)
                with self._thread.changed:
                    if self._has_open_prompts():
                        wanted_at = time.monotonic()
                    elif time.monotonic() > wanted_at + _LINGER:
                        self._has_tried = False
                        return

    def _socket(self, timeout: float) -> "SlackSocket":
        from .slack_socket import SlackSocket

        return SlackSocket(self._socket_url, self._on_payload, timeout, _PING)

    def _socket_url(self, deadline: Deadline) -> str:
        try:
            return str(self.call("apps.connections.open", {}, deadline, self._app_token)["url"])
        except DeliveryError as fault:
            hint = "Check app_token, its scope connections:write, and that Socket Mode is on."
            raise fault.about("Socket Mode", "" if fault.is_transient else hint) from None

    def _connect(self, socket: "SlackSocket") -> bool:
        try:
            socket.connect_to_new_endpoint()
        except Exception as error:
            fault = error if isinstance(error, DeliveryError) else DeliveryError.of(error)
            if self._has_open_prompts():
                cause = "Slack's buttons cannot connect, and do nothing until they can"
                hint = "Check with: agentnotify test slack"
                warn_once((id(self), fault.kind), f"{cause}: {fault} {hint}")
            return False
        return True

    def _on_payload(self, payload: Mapping[str, Any]) -> None:
        if payload.get("type") != "block_actions":
            return
        for action in payload["actions"]:
            if action.get("action_id", "").startswith(ACTION):
                click = (str(action.get("value")), payload)
                try:  # A click may wait on another process, and Slack wants the next one's ack.
                    start_thread("slack-click", self._on_click, *click)
                except RuntimeError:
                    self._on_click(*click)

    def _on_click(self, token: str, payload: Mapping[str, Any]) -> None:
        """Slack picks any of an app's connections, so forward a click meant for another process."""
        user = payload["user"]["id"]
        name = payload["user"].get("username") or payload["user"].get("name")
        by = f"{name} ({user})" if name else user
        result = buttons.press_button(token, "slack", user, by) or answer(
            buttons.ticket_in(token), {"token": token, "user": user}, by, "slack"
        )
        if result.status != "accepted":
            text = escape(_ELSEWHERE if result.status == "unknown" else result.text)
            body = {"channel": payload["channel"]["id"], "user": user, "text": text}
            with suppress(DeliveryError):
                self.call("chat.postEphemeral", body, Deadline(_TIMEOUT))

    def close(self) -> None:
        for http in list(self._clients.values()):
            http.close()
