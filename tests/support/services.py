"""Real mail and ntfy servers, on loopback."""

import asyncio
import email
import email.policy
import json
import shutil
import socket
import ssl
import subprocess
import urllib.request

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from . import ROOT, until

USER, PASSWORD = "alerts@example.com", "made-up-pass-4711"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """Makes a server's TLS context. Clients in this test trust its authority."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(str(path := tmp_path / "authority.pem"))
    monkeypatch.setenv("SSL_CERT_FILE", str(path))

    def context_for(name="127.0.0.1", *, trusted=True):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        (authority if trusted else trustme.CA()).issue_cert(name).configure_cert(context)
        return context

    return context_for


class Mailbox:
    """`mode` is "implicit", "starttls" or "plain". `refuses` maps a recipient to replies."""

    def __init__(self, mode, context, **more):
        self.mode, self.port, self.password = mode, free_port(), PASSWORD
        self.envelopes, self.logins, self.refuses, self.at_data = [], [], {}, []
        self.at_login = None  # The reply to every login.
        options = {
            "implicit": {"ssl_context": context, "auth_require_tls": False},
            "starttls": {"tls_context": context, "require_starttls": True},
            "plain": {},
        }[mode] | more
        self._controller = Controller(
            self, "127.0.0.1", self.port, ready_timeout=60, authenticator=self._login, **options
        )
        self._controller.start()

    def settings(self, mode=None):
        """A config section for this server, as if it were in `mode`."""
        login = {"smtp_user": USER, "smtp_password": self.password}
        own = {
            "implicit": {**login, "implicit_tls": True},
            "starttls": login,
            "plain": {"use_tls": False, "from_email": USER},
        }[mode or self.mode]
        return {
            "smtp_host": "127.0.0.1",
            "smtp_port": self.port,
            "to_emails": "a@example.com",
            **own,
        }

    def _login(self, server, session, envelope, mechanism, given):
        self.logins.append(given)
        if self.at_login:
            return AuthResult(success=False, handled=False, message=self.at_login)
        is_right = (given.login.decode(), given.password.decode()) == (USER, self.password)
        return AuthResult(success=is_right, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.mode != "plain" and not session.authenticated:
            return "530 Authentication required"
        if self.refuses.get(address):
            return self.refuses[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.at_data:
            return self.at_data.pop(0)
        self.envelopes.append(envelope)
        return "250 OK"

    def mail(self, to=None):
        return [
            email.message_from_bytes(each.content, policy=email.policy.default)
            for each in self.envelopes
            if to is None or to in each.rcpt_tos
        ]

    def close(self):
        asyncio.run_coroutine_threadsafe(self._stop_accepting(), self._controller.loop).result(60)
        self._controller.stop()

    async def _stop_accepting(self):
        """asyncio leaks a connection that it accepts as its server closes. From Python 3.13 on,
        collecting that raises, in whichever test is running by then.
        """
        for listener in self._controller.server.sockets:
            self._controller.loop.remove_reader(listener.fileno())
        await asyncio.sleep(0)  # One turn of the loop sets up those that are already accepted.


@pytest.fixture
def mailbox(certificate):
    boxes = []

    def start(mode="plain", context=None, **options):
        boxes.append(Mailbox(mode, context or certificate(), **options))
        return boxes[-1]

    yield start
    for box in boxes:
        box.close()


class Ntfy:
    topic = "made-up-topic-0123456789"

    def __init__(self, program, folder, *flags):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        (config := folder / "ntfy.yml").write_text("")
        self._command = [program, "serve", "--config", config, "--listen-http", self.url[7:]]
        self._command += ["--cache-file", folder / f"ntfy-{self.port}.db", *flags]
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        until(self._is_ready)

    def _is_ready(self):
        assert self._process.poll() is None
        try:
            return urllib.request.urlopen(f"{self.url}/v1/health", timeout=10).close() is None
        except OSError:
            return False

    def messages(self, topic=None):
        with urllib.request.urlopen(f"{self.url}/{topic or self.topic}/json?poll=1") as lines:
            return [each for each in map(json.loads, lines) if each["event"] == "message"]

    def tap(self, action):
        """Do what a phone does for a button."""
        urllib.request.urlopen(action["url"], action["body"].encode(), timeout=30).close()

    def stop(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture
def ntfy(tmp_path):
    program = shutil.which("ntfy", path=ROOT / ".cache" / "ntfy" / "bin") or shutil.which("ntfy")
    if program is None:
        pytest.skip("THE NTFY SERVER IS MISSING, so ntfy is not tested. See scripts/test.")
    servers = []

    def start(*flags):
        servers.append(Ntfy(program, tmp_path, *flags))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
