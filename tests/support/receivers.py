"""HTTP receivers on loopback: a plain one, and a stand-in for Slack that holds to its limits."""

import json
import re
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes
    peer: tuple

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """Its port refuses connections until `up`. `reply(request)` gives status, headers and text."""

    daemon_threads = True
    request_queue_size = 128
    path = "/hooks/made-up-path-0123456789"

    def __init__(self, *, is_up=True, context=None):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        if context is not None:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if context else ''}://127.0.0.1:{self.server_port}{self.path}"
        self.tried, self.accepted, self.connections = [], [], []
        self.open = threading.Event()  # Requests are held, unanswered, while this is clear.
        self.open.set()
        self._is_up = False
        if is_up:
            self.up()

    def up(self):
        self.server_activate()
        self._is_up = True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reply(self, request):
        return 200, {}, "ok"

    def fail(self, *statuses, headers=None, text=""):
        """Answer with these first."""
        left, usual = list(statuses), self.reply
        self.reply = lambda request: (left.pop(0), headers or {}, text) if left else usual(request)

    def bodies(self):
        found = [request.json for request in self.accepted]
        return [each for body in found for each in (body if isinstance(body, list) else [body])]

    def types(self):
        return [body["event"] for body in self.bodies()]

    def notices(self):
        return [body["message"] for body in self.bodies() if body["event"] == "notice"]

    def handle_error(self, request, client_address):
        pass  # A sender that is killed resets its connection.

    def __exit__(self, *exc_info):
        self.open.set()
        if self._is_up:
            self.shutdown()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def do_POST(self):
        size = int(self.headers["Content-Length"] or 0)
        if len(body := self.rfile.read(size)) < size:
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.tried.append(request := Request(self.path, headers, body, self.client_address))
        self.server.open.wait()
        status, headers, text = self.server.reply(request)
        if status == 200:
            self.server.accepted.append(request)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text.encode())}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


class Trickler:
    """Sends each client `start`, and then a byte at a time until the client hangs up.

    `script` gives the replies before that, each after one read. `clients` counts all that came, and
    `open` has those that are still connected.
    """

    def __init__(self, start, *, script=(), greeting=b""):
        self._start, self._script, self._greeting = start, script, greeting
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port, self.clients, self.open = self._server.getsockname()[1], 0, []
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                self.open.append(connection := self._server.accept()[0])
                self.clients += 1
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection):
        with connection, suppress(OSError):
            connection.sendall(self._greeting)
            for reply in (*self._script, self._start):
                connection.recv(65536)
                connection.sendall(reply)
            while True:
                connection.sendall(b"a")
                time.sleep(0.05)
        self.open.remove(connection)

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        for each in (self._server, *self.open):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._server.close()


class Slack(Receiver):
    """`faults` lists what the real one would have refused, or would have turned into a ping."""

    path = "/services/T0/B0/made-up-0123456789"

    def __init__(self):
        super().__init__()
        self.faults, self._last = [], 0.0

    def reply(self, request):
        if request.path != self.path:
            return 404, {}, "no_service"
        if time.monotonic() - self._last < 1:
            self.faults.append("more than one message a second")
            return 429, {"Retry-After": "1"}, "rate_limited"
        self._last = time.monotonic()
        if faults := list(block_faults(request.json)):
            self.faults += faults
            return 400, {}, "invalid_blocks"
        return 200, {}, "ok"

    def texts(self):
        """Each accepted message's blocks, as one text."""
        return [
            "\n".join(each["text"] for each in texts_in(body["blocks"])) for body in self.bodies()
        ]


def texts_in(value):
    if isinstance(value, dict) and value.get("type") in ("plain_text", "mrkdwn"):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from texts_in(member)


def block_faults(message):
    def check(what, size, most):
        return [] if 1 <= size <= most else [f"{what}: {size} is not from 1 to {most}"]

    def length(text):
        return len(text.encode("utf-16-le")) // 2

    yield from check("text", length(message.get("text", "")), 4000)
    yield from check("blocks", len(message["blocks"]), 50)
    for block in message["blocks"]:
        if block["type"] == "header":
            yield from check("header", length(block["text"]["text"]), 150)
        elif block["type"] == "actions":
            yield from check("buttons", len(block["elements"]), 25)
            for button in block["elements"]:
                yield from check("a button's text", length(button["text"]["text"]), 75)
            continue
        elif "text" in block:
            yield from check("section", length(block["text"]["text"].strip()), 3000)
        for name, most, longest in (("fields", 10, 2000), ("elements", 10, 3000)):
            if name in block:
                yield from check(name, len(block[name]), most)
                for each in texts_in(block[name]):
                    yield from check(f"one of {name}", length(each["text"]), longest)
    for text in [message["text"], *(each["text"] for each in texts_in(message["blocks"]))]:
        if re.search(r"<[!@#]|@(channel|here|everyone)|&(?!amp;|lt;|gt;)", text):
            yield f"a ping or a broken escape in {text[:80]!r}"
