"""An HTTP client for secret URLs, with errors and logs that never reveal the URL."""

import ipaddress
import logging
import socket
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from ...core.redaction.secrets import keep_secret
from ...core.util.threads import after_fork
from ..channel import DeliveryError
from .deadline import Deadline

if TYPE_CHECKING:
    import httpx

    from .http_transport import Endpoint

_MAX_RETRY_AFTER = 3600.0
_HINTS = {
    400: ("the message was refused", "Check that the receiver takes this format."),
    401: ("login failed", "Check the token, secret or headers."),
    403: ("login failed or not allowed", "Check the token, secret or headers, and their rights."),
    404: ("not found", "Check the URL's path."),
    405: ("POST is not allowed there", "Check the URL's path."),
    410: ("the endpoint is gone", "Make a new one, or remove this channel."),
    413: ("the message is too large", "Lower batch_size, or set include_arguments to false."),
    429: ("rate limited", "Send fewer events."),
}


class Response(NamedTuple):
    status: int
    text: str
    retry_after: float | None
    is_cut: bool = False  # Whether the body broke off, or ran out of time.

    def fault(self) -> DeliveryError:
        is_transient = self.status in (408, 425, 429) or self.status >= 500
        cause, hint = _HINTS.get(self.status, ("the receiver failed", "See the receiver's log."))
        if 300 <= self.status < 400:
            cause, hint = "the URL redirects", "Give the final URL: redirects are not followed."
        error = DeliveryError(cause, hint, f"HTTP {self.status}", is_transient=is_transient)
        error.retry_after = self.retry_after
        return error


class HttpClient:
    """Reused connections to one URL, opened on first use. Sync, which needs no event loop."""

    def __init__(self, url: str, reply_limit: int = 4096) -> None:
        self._url, self._reply_limit = url, reply_limit
        self._reset()
        after_fork(self._reset)  # A forked child must not use its parent's connections.

    def _reset(self) -> None:
        self._endpoint: Endpoint | None = None
        self._lock = threading.Lock()

    def _connect(self) -> "Endpoint":
        from .http_transport import Endpoint

        with self._lock:
            if self._endpoint is None:
                self._endpoint = Endpoint(self._url)
            return self._endpoint

    def post(self, body: bytes, headers: Mapping[str, str], deadline: Deadline) -> Response:
        """Raises `DeliveryError` if there is no response."""
        headers = {"Content-Type": "application/json", **headers}
        with self.request("POST", headers, deadline, body) as response:
            retry_after = _retry_after(response.headers.get("Retry-After"))
            text, is_cut = _start_of(response, self._reply_limit)
            return Response(response.status_code, text, retry_after, is_cut)

    @contextmanager
    def request(
        self,
        method: str,
        headers: Mapping[str, str],
        deadline: Deadline,
        body: bytes | None = None,
        *,
        read_timeout: float | None = None,
    ) -> Iterator["httpx.Response"]:
        """Yields the response with its body unread. Raises `DeliveryError`.

        A body that has no end is held to a `read_timeout` for each read, in place of the deadline.
        """
        import httpx

        from .http_transport import current_deadline

        timeout, token = read_timeout or deadline.seconds, current_deadline.set(deadline)
        try:
            send = self._connect().send
            with suppress_logs(), closing(send(method, headers, body, timeout)) as response:
                if read_timeout is not None:
                    current_deadline.set(None)
                yield response
        except httpx.TimeoutException:
            raise network_fault(TimeoutError(), "the URL") from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError):
            raise DeliveryError("invalid URL or header", "Copy it again, whole.") from None
        except httpx.ProxyError:
            hint = "Check HTTPS_PROXY."
            raise DeliveryError("the proxy refused", hint, is_transient=True) from None
        except httpx.TransportError as error:
            hint = "Does the URL need http:// in place of https://?"
            raise network_fault(error, "the URL", tls_hint=hint) from None
        finally:
            current_deadline.reset(token)

    def close(self) -> None:
        endpoint, self._endpoint = self._endpoint, None
        if endpoint is not None:
            with suppress_logs():
                endpoint.close()


def _start_of(response: "httpx.Response", limit: int) -> tuple[str, bool]:
    """The start of the body, and whether it was cut. The status is known, so that is no error."""
    import httpx

    data, is_cut = b"", False
    try:
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > limit:
                break
    except httpx.HTTPError:
        is_cut = True
    return data[:limit].decode(errors="replace"), is_cut


def _retry_after(value: str | None) -> float | None:
    if value is None:
        return None
    try:
        is_number = value.strip().replace(".", "", 1).isdecimal()
        wait = float(value) if is_number else parsedate_to_datetime(value).timestamp() - time.time()
    except (TypeError, ValueError):
        return None
    return min(max(0.0, wait), _MAX_RETRY_AFTER)


def display_host(url: str) -> str:
    """The URL's host and port, for display. Subdomains are hidden, as they can be the secret."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        labels = host.split(".")
        host = ".".join(["*", *labels[-2:]]) if len(labels) > 2 else host
    return f"{host}:{parts.port}" if parts.port else host


def keep_url_secret(url: str) -> None:
    parts = urlsplit(url)
    tail = f"{parts.path}?{parts.query}".strip("/?")
    if tail or parts.password or display_host(url).startswith("*"):
        keep_secret(url)
    keep_secret(parts.password, unquote(parts.password or ""))
    pieces = (tail, tail.rpartition("/")[2], *(q.partition("=")[2] for q in parts.query.split("&")))
    keep_secret(*(piece for piece in pieces if len(piece) >= 16))


def network_fault(error: BaseException, setting: str, *, tls_hint: str = "") -> DeliveryError:
    """Explain `error` without its text, which may contain a secret URL. Hints name `setting`."""
    for each in _chain(error):
        if isinstance(each, ssl.SSLCertVerificationError):
            hint = f"Check {setting}. For a private authority, name its file in SSL_CERT_FILE."
            return DeliveryError("bad certificate", hint, each.verify_message)
        if isinstance(each, ssl.SSLError) and _is_mismatch(each):
            return DeliveryError("TLS mismatch", tls_hint, each.reason)
        if isinstance(each, ConnectionRefusedError):
            hint = f"Check {setting}, and that the server is up."
            return DeliveryError("connection refused", hint, is_transient=True)
        if isinstance(each, socket.gaierror):
            hint = f"Check {setting}, and the network."
            return DeliveryError("host not found", hint, is_transient=True)
        if isinstance(each, TimeoutError):
            hint = f"Check {setting} and any firewall, or raise timeout."
            return DeliveryError("timeout: no reply came", hint, is_transient=True)
    known = (each.strerror for each in _chain(error) if isinstance(each, OSError))
    detail = next(filter(None, known), type(error).__name__)
    hint = f"Check {setting}, and the network."
    return DeliveryError("connection failed", hint, detail, is_transient=True)


def _is_mismatch(error: ssl.SSLError) -> bool:
    """Whether the two sides disagree on the protocol. A broken connection is an `SSLError` too."""
    words = ("VERSION", "PROTOCOL", "RECORD_LAYER", "TOO_LONG", "HANDSHAKE_FAILURE")
    return any(word in (getattr(error, "reason", None) or "") for word in words)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        inner = (arg for arg in error.args if isinstance(arg, BaseException))
        error = error.__cause__ or error.__context__ or next(inner, None)


_HTTPCORE = [f"httpcore.{name}" for name in ("connection", "http11", "http2", "proxy", "socks")]
_LOGGERS = ["httpx", *_HTTPCORE, "apprise", "urllib3.connectionpool"]
_logged: ContextVar[list[logging.LogRecord] | None] = ContextVar("agentnotify_logs", default=None)


def _log_filter(record: logging.LogRecord) -> bool:
    logged = _logged.get()
    if logged is not None and record.levelno >= logging.WARNING:
        logged.append(record)
    return logged is None


@contextmanager
def suppress_logs() -> Iterator[list[logging.LogRecord]]:
    """Drop the HTTP libraries' log records in this context, and yield a list of their warnings.

    The records contain secret URLs (https://github.com/encode/httpx/issues/2760).
    """
    if _log_filter not in logging.getLogger(_LOGGERS[-1]).filters:
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(_log_filter)
    logged: list[logging.LogRecord] = []
    token = _logged.set(logged)
    try:
        yield logged
    finally:
        _logged.reset(token)
