"""Sends a message over SMTP, and turns each failure into a `DeliveryError` with a hint."""

import selectors
import smtplib
import socket
import ssl
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from ..channel import DeliveryError, combined
from ..network.deadline import Cutoff, Deadline, connect_within
from ..network.http import network_fault
from .login import log_in, password_refusal

Security = Literal["implicit", "starttls", "none"]
_SETTINGS = "smtp_host and smtp_port"
_GREETING_WAIT = 1.0  # Seconds to wait for a greeting before probing the port for TLS.


@dataclass
class MailServer:
    host: str
    port: int
    security: Security
    user: str | None
    password: str | None = field(repr=False)
    _context: ssl.SSLContext | None = None
    _has_greeted: bool = False

    def context(self) -> ssl.SSLContext:
        # By default, smtplib checks no certificate (https://github.com/python/cpython/issues/91826).
        self._context = self._context or ssl.create_default_context()
        return self._context

    def send(self, sender: str, recipients: Sequence[str], message: bytes, timeout: float) -> None:
        """Raises `DeliveryError`."""
        if self.security != "none":
            self.context()  # Loading certificates is slow, and no part of the server's time.
        client = None
        with Cutoff(Deadline(timeout)) as cutoff:
            try:
                client = self._greeted_client(cutoff)
                self._secure(client)
                refused = _send(client, sender, recipients, message)
            except (OSError, DeliveryError) as error:
                raise _error(TimeoutError() if cutoff.has_cut else error) from None
            finally:
                _disconnect(client)
        faults = {name: _recipient_error(name, *reply) for name, reply in refused.items()}
        if fault := combined({name: faults.get(name) for name in recipients}):
            raise fault

    def _greeted_client(self, cutoff: Cutoff) -> smtplib.SMTP:
        connect = self._connect

        class Client(smtplib.SMTP):
            def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
                return connect(cutoff)

        client = Client(self.host, self.port)
        self._has_greeted = True
        return client

    def _connect(self, cutoff: Cutoff) -> socket.socket:
        connection = self._open(cutoff.deadline)
        try:
            cutoff.watch(connection)
            connection.settimeout(cutoff.deadline.seconds)
            if self.security == "implicit":
                return self.context().wrap_socket(connection, server_hostname=self.host)
            self._refuse_tls_port(connection, cutoff.deadline)
        except BaseException:
            connection.close()
            raise
        return connection

    def _open(self, deadline: Deadline) -> socket.socket:
        def connect(address: str, port: int, timeout: float) -> socket.socket:
            return socket.create_connection((address, port), timeout)

        return connect_within(deadline, self.host, self.port, connect)

    def _refuse_tls_port(self, connection: socket.socket, deadline: Deadline) -> None:
        """Fail early on a TLS port, where a plain client would time out waiting for a greeting."""
        # Ports 25 and 587 are never TLS, and some servers there block a client that sends first.
        if self._has_greeted or self.port in (25, 587):
            return
        with selectors.DefaultSelector() as selector:
            selector.register(connection, selectors.EVENT_READ)
            if selector.select(min(_GREETING_WAIT, deadline.left() / 2)):
                return
        try:
            with self._open(Deadline(min(deadline.left() / 2, 3))) as other:
                self.context().wrap_socket(other, server_hostname=self.host).close()
        except ssl.SSLCertVerificationError:
            pass
        except OSError:
            return
        hint = "use_tls means STARTTLS: use smtp_port 465, or set implicit_tls true."
        raise DeliveryError("TLS mismatch", hint, "the port begins with TLS")

    def _secure(self, client: smtplib.SMTP) -> None:
        client.ehlo_or_helo_if_needed()
        if self.security == "starttls":
            if not client.has_extn("starttls"):
                hint = "Check smtp_port. For a plain relay, set use_tls false."
                raise DeliveryError("TLS mismatch", hint, "the server offers no STARTTLS")
            client.starttls(context=self.context())
            client.ehlo()
        if self.user is not None and self.password is not None:
            log_in(client, self.user, self.password)


def _send(
    client: smtplib.SMTP, sender: str, recipients: Sequence[str], message: bytes
) -> Mapping[str, tuple[int, bytes]]:
    """Returns the reply for each recipient that was refused."""
    try:
        return client.sendmail(sender, recipients, message)
    except smtplib.SMTPRecipientsRefused as error:
        # If the server disconnected midway, the other recipients were not tried.
        return {name: error.recipients.get(name, (421, b"closed")) for name in recipients}


def _disconnect(client: smtplib.SMTP | None) -> None:
    if client is not None:
        with suppress(OSError):  # A failed QUIT does not affect whether the message was sent.
            client.putcmd("quit")
        client.close()


def _reply_text(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {' '.join(words.split())[:150]}"


def _error(error: OSError | DeliveryError) -> DeliveryError:
    if isinstance(error, DeliveryError):
        return error
    if isinstance(error, smtplib.SMTPResponseException):
        return _reply_error(error)
    hint = "The port does not begin with TLS: use smtp_port 587, or set implicit_tls false."
    return network_fault(error, _SETTINGS, tls_hint=hint)


def _reply_error(error: smtplib.SMTPResponseException) -> DeliveryError:
    reply = _reply_text(error.smtp_code, error.smtp_error)
    is_transient = not 500 <= error.smtp_code < 600
    if isinstance(error, smtplib.SMTPAuthenticationError):
        hint = "Check smtp_user and smtp_password. Many providers need an app password."
        fault = password_refusal(error.smtp_code, reply)
        return fault or DeliveryError("login failed", hint, reply, is_transient=is_transient)
    if fault := _setup_error(error.smtp_code, reply):
        return fault
    if isinstance(error, smtplib.SMTPSenderRefused):
        hint = "Check from_email."
        return DeliveryError("the sender was refused", hint, reply, is_transient=is_transient)
    if is_transient:
        return DeliveryError("the server is busy or rate limited", "", reply, is_transient=True)
    return DeliveryError("the message was refused", "See the mail server's log.", reply)


def _setup_error(code: int, reply: str) -> DeliveryError | None:
    if fault := password_refusal(code, reply):
        return fault
    if code >= 500 and "TLS" in reply.upper():
        return DeliveryError("TLS mismatch", "Set use_tls true.", reply)
    if code == 530:
        return DeliveryError("login failed", "Set smtp_user and smtp_password.", reply)
    return None


def _recipient_error(recipient: str, code: int, text: bytes) -> DeliveryError:
    reply = _reply_text(code, text)
    kind, hint = f"{recipient} was refused", "Check to_emails."
    return _setup_error(code, reply) or DeliveryError(kind, hint, reply, is_transient=code < 500)
