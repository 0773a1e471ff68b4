"""A stand-in for Slack's Web API and Socket Mode, for the real slack_sdk to connect to."""

import json
import socket
import threading
import uuid
from contextlib import suppress

from websockets.sync.server import serve

from . import until
from .receivers import Receiver, block_faults, texts_in

BOT, APP = "xoxb-made-up-0123456789", "xapp-made-up-0123456789"
APPROVER, STRANGER = "U0APPROVER", "U0STRANGER"


class SlackApp(Receiver):
    """`messages` holds each as it now reads, and `whispers` what only a clicker was told."""

    path = "/api"

    def __init__(self):
        self.messages, self.whispers, self.faults, self.acks, self.sockets = {}, [], [], [], []
        self.takes_connections = self.takes_upgrades = self.says_hello = True
        self._ws = serve(self._serve, "127.0.0.1", 0, process_request=self._upgrade)
        self.socket_port = self._ws.socket.getsockname()[1]
        threading.Thread(target=self._ws.serve_forever, daemon=True).start()
        super().__init__()

    def settings(self, **changes):
        tokens = {"bot_token": BOT, "app_token": APP, "api_url": self.url}
        return {**tokens, "channel": "#agents", "approvers": [APPROVER], **changes}

    def reply(self, request):
        method = request.path.rpartition("/")[2]
        token = APP if method == "apps.connections.open" else BOT
        is_known = request.headers.get("authorization") == f"Bearer {token}"
        said = self._answer(method, request) if is_known else {"error": "invalid_auth"}
        return (
            200,
            {"Content-Type": "application/json"},
            json.dumps({"ok": "error" not in said, **said}),
        )

    def _answer(self, method, request):
        if method == "apps.connections.open":
            url = f"ws://127.0.0.1:{self.socket_port}/link?ticket=made-up"
            return {"url": url} if self.takes_connections else {"error": "service_unavailable"}
        body = request.json
        if body["channel"] not in (("#agents", "C1") if method == "chat.postMessage" else ("C1",)):
            return {"error": "channel_not_found"}
        if method == "chat.postEphemeral":
            self.whispers.append((body["user"], body["text"]))
            return {}
        if faults := list(block_faults(body)):
            self.faults += faults
            return {"error": "invalid_blocks"}
        if method == "chat.update" and body["ts"] not in self.messages:
            return {"error": "message_not_found"}
        self.messages[stamp := body.get("ts") or f"{len(self.tried)}.0"] = body
        return {"channel": "C1", "ts": stamp, "message": body}

    def _upgrade(self, connection, request):
        return None if self.takes_upgrades else connection.respond(403, "No WebSockets here.")

    def _serve(self, connection):
        if not self.says_hello:
            return
        connection.send(json.dumps({"type": "hello"}))
        self.sockets.append(connection)
        with suppress(Exception):
            for text in connection:
                self.acks.append(json.loads(text)["envelope_id"])
        self.sockets.remove(connection)

    def texts(self):
        messages = list(self.messages.values())
        return ["\n".join(each["text"] for each in texts_in(m["blocks"])) for m in messages]

    def buttons(self, number=1):
        """Wait for that many messages, and return the last one's buttons by their labels."""
        until(lambda: len(self.messages) >= number)
        blocks = list(self.messages.values())[number - 1]["blocks"]
        found = (
            each for block in blocks if block["type"] == "actions" for each in block["elements"]
        )
        return {button["text"]["text"]: button for button in found}

    def click(self, button, user=APPROVER, *, on=-1):
        """`on` says which of the app's connections gets it."""
        payload = {"type": "block_actions", "user": {"id": user, "username": user[2:].lower()}}
        payload |= {"channel": {"id": "C1"}, "actions": [button]}
        envelope = {"type": "interactive", "envelope_id": uuid.uuid4().hex, "payload": payload}
        until(lambda: self.sockets)[on].send(json.dumps(envelope))
        until(lambda: envelope["envelope_id"] in self.acks)

    def drop(self):
        """With no goodbye, as a network does."""
        for connection in list(self.sockets):
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)
        until(lambda: not self.sockets)

    def __exit__(self, *exc_info):
        self.takes_connections = False
        self.drop()
        self._ws.shutdown()
        super().__exit__(*exc_info)
