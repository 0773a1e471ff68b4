"""A Slack app: posts with the Web API, and gets clicks by Socket Mode, which opens no port."""

import json
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import msgspec

from ..core.errors import ConfigError
from ..core.prompts import buttons
from ..core.prompts.prompt import Prompt
from ..diagnostics import warn_once
from ..inbox.client import answer
from .channel import DeliveryError
from .http import HttpClient
from .listener import ClickListener
from .slack_blocks import ACTION, escape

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
_TRANSIENT = ("ratelimited", "rate_limited", "internal_error", "service_unavailable", "fatal_error")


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
        self, method: str, body: Mapping[str, Any], timeout: float, token: str | None = None
    ) -> dict[str, Any]:
        """Raises `DeliveryError`."""
        http = self._clients.setdefault(method, HttpClient(f"{self._url}/{method}", 1_000_000))
        headers = {"Authorization": f"Bearer {token or self._bot_token}"}
        headers["Content-Type"] = "application/json; charset=utf-8"
        reply = http.post(msgspec.json.encode(body), headers, timeout)
        if reply.status != 200:
            raise reply.fault()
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
        """Check that clicks can be received. Raises `DeliveryError`."""
        try:
            self.call("apps.connections.open", {}, timeout, self._app_token)
        except DeliveryError as fault:
            hint = "Check app_token, its scope connections:write, and that Socket Mode is on."
            raise fault.about("Socket Mode", hint) from None

    def connect_for(self, prompt: Prompt, timeout: float) -> None:
        """Connect before the buttons are posted, as Slack drops clicks while disconnected."""
        self.expect(prompt)
        thread, deadline = self._thread, time.monotonic() + timeout
        thread.wait_until(lambda: self._has_tried or not thread.is_running, deadline)

    def _listen(self) -> None:
        client, wanted_at, pause = self._client(), time.monotonic(), 0.5
        while True:
            pause = 0.5 if self._connect(client) else min(2 * pause, 30.0)
            self._has_tried = True
            self._thread.wake()  # For `connect_for`.
            time.sleep(pause)
            with self._thread.changed:
                if self._has_open_prompts():
                    wanted_at = time.monotonic()
                elif time.monotonic() > wanted_at + _LINGER:
                    self._has_tried = False
                    break
        client.close()

    def _client(self) -> Any:
        from slack_sdk import WebClient
        from slack_sdk.socket_mode import SocketModeClient

        silent = logging.Logger(__name__, logging.CRITICAL + 1)  # The logs contain the secret URL.
        client = SocketModeClient(
            self._app_token,
            logger=silent,
            web_client=WebClient(base_url=f"{self._url}/", logger=silent, timeout=10),
            auto_reconnect_enabled=False,  # `_listen` reconnects, even if the first attempt fails.
            ping_interval=_PING,
        )
        client.socket_mode_request_listeners.append(self._on_request)
        return client

    def _connect(self, client: Any) -> bool:
        try:
            if not client.is_connected():
                client.connect_to_new_endpoint()
        except Exception as error:
            code = getattr(error, "response", None) and error.response.get("error")  # type: ignore[attr-defined]
            cause = f"Slack's buttons cannot connect ({code or type(error).__name__})"
            hint = "Check with: agentnotify test slack"
            warn_once((id(self), code), f"{cause}, and do nothing until they can. {hint}")
        return bool(client.is_connected())

    def _on_request(self, client: Any, request: Any) -> None:
        with suppress(Exception):  # Handle the click even if the connection has just closed.
            client.send_socket_mode_response({"envelope_id": request.envelope_id})
        payload = request.payload
        if request.type == "interactive" and payload.get("type") == "block_actions":
            for action in payload["actions"]:
                if action.get("action_id", "").startswith(ACTION):
                    self._on_click(str(action.get("value")), payload)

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
                self.call("chat.postEphemeral", body, 10.0)

    def close(self) -> None:
        for http in list(self._clients.values()):
            http.close()
