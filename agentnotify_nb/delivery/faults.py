"""A network error as a cause and a mend."""

import socket
import ssl
from collections.abc import Iterator

from .channels import Undelivered


def network_fault(error: BaseException, setting: str, *, tls_mend: str = "") -> Undelivered:
    """`setting` is what the user should check. A library's own text may hold a secret URL."""
    for each in _chain(error):
        if isinstance(each, ssl.SSLCertVerificationError):
            mend = f"Check {setting}. For a private authority, name its file in SSL_CERT_FILE."
            return Undelivered(f"bad certificate ({each.verify_message})", mend)
        if isinstance(each, ssl.SSLError) and _is_mismatch(each):
            return Undelivered(f"TLS mismatch ({each.reason})", tls_mend)
        if isinstance(each, ConnectionRefusedError):
            mend = f"Check {setting}, and that the server is up."
            return Undelivered("connection refused", mend, passing=True)
        if isinstance(each, socket.gaierror):
            mend = f"Check {setting}, and the network."
            return Undelivered("host not found", mend, passing=True)
        if isinstance(each, TimeoutError):
            mend = f"Check {setting} and any firewall, or raise timeout."
            return Undelivered("timeout: no reply came", mend, passing=True)
    known = (each.strerror for each in _chain(error) if isinstance(each, OSError))
    detail = next(filter(None, known), type(error).__name__)
    mend = f"Check {setting}, and the network."
    return Undelivered(f"connection failed ({detail})", mend, passing=True)


def _is_mismatch(error: ssl.SSLError) -> bool:
    """Not a connection that broke, which TLS also reports."""
    words = ("VERSION", "PROTOCOL", "RECORD_LAYER", "TOO_LONG", "HANDSHAKE_FAILURE")
    return any(word in (getattr(error, "reason", None) or "") for word in words)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        inner = (arg for arg in error.args if isinstance(arg, BaseException))
        error = error.__cause__ or error.__context__ or next(inner, None)
