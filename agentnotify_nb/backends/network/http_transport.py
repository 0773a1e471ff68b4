"""HTTP connections that keep to a deadline. It imports httpx, so import it on first use."""

import base64
import ssl
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import httpcore
import httpx

from ..channel import DeliveryError
from .deadline import Deadline, connect_within

_WRITE_BYTES = 16_384  # httpcore starts its timeout again for each part of a write that is taken.

current_deadline: ContextVar[Deadline | None] = ContextVar("agentnotify_deadline", default=None)


class Endpoint:
    """Sends requests to one URL, obeying `current_deadline`.

    It uses httpx's transport alone: a client spends much of each request on cookies and redirects.
    """

    def __init__(self, url: str) -> None:
        self._url, self._transport = httpx.URL(url), _transport_for(url)
        login = base64.b64encode(f"{self._url.username}:{self._url.password}".encode()).decode()
        self._login = f"Basic {login}" if self._url.userinfo else None

    def send(
        self, method: str, headers: Mapping[str, str], body: bytes | None, timeout: float
    ) -> httpx.Response:
        """The response's body is unread. Close it."""
        limits = {"timeout": dict.fromkeys(("connect", "read", "write", "pool"), timeout)}
        request = httpx.Request(method, self._url, headers=headers, content=body, extensions=limits)
        request.headers.setdefault("User-Agent", "agentnotify-nb")
        request.headers.setdefault("Accept", "*/*")
        if self._login is not None:
            request.headers["Authorization"] = self._login
        return self._transport.handle_request(request)

    def close(self) -> None:
        self._transport.close()


def _transport_for(url: str) -> httpx.HTTPTransport:
    """Raises `DeliveryError`."""
    exempt = "or name the host in NO_PROXY."
    # Loading the trusted certificates is slow, and delays a fork. An empty context trusts none.
    verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if urlsplit(url).scheme == "http" else True
    try:
        transport = httpx.HTTPTransport(verify=verify, proxy=_proxy_for(url))
    except ImportError:
        hint = f'Install it with: pip install "httpx[socks]", {exempt}'
        raise DeliveryError("a SOCKS proxy needs socksio", hint, is_transient=True) from None
    except (ValueError, httpx.InvalidURL):
        hint = f"Give HTTPS_PROXY, HTTP_PROXY or ALL_PROXY an http:// or socks5:// URL, {exempt}"
        raise DeliveryError("the proxy's URL is invalid", hint, is_transient=True) from None
    # httpcore takes a network backend, but httpx has no argument to pass one on.
    transport._pool._network_backend = _Network()  # noqa: SLF001
    return transport


def _proxy_for(url: str) -> str | None:
    """httpx sets up every proxy in the environment, and fails on one that this URL does not use."""
    parts, proxies = urlsplit(url), getproxies()
    entries = (each.strip().rpartition("://")[2] for each in proxies.get("no", "").split(","))
    exempt = [each.partition("/")[0] for each in entries]
    hosts = (parts.hostname or "", parts.netloc.rpartition("@")[2])
    if "*" in exempt or any(proxy_bypass_environment(h, {"no": ",".join(exempt)}) for h in hosts):
        return None
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _left(timeout: float | None) -> float | None:
    deadline = current_deadline.get()
    try:
        return timeout if deadline is None else deadline.left()
    except TimeoutError:
        raise httpcore.ReadTimeout from None


class _Network(httpcore.SyncBackend):
    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.NetworkStream:
        plain = super().connect_tcp

        def connect(address: str, port: int, seconds: float | None) -> httpcore.NetworkStream:
            return _Stream(plain(address, port, seconds, local_address, socket_options))

        if (deadline := current_deadline.get()) is None:
            return connect(host, port, timeout)
        try:
            return connect_within(deadline, host, port, connect)
        except OSError as error:
            raise httpcore.ConnectError(error) from error


class _Stream(httpcore.NetworkStream):
    """Gives each operation only the time that is left, which needs no thread."""

    def __init__(self, inner: httpcore.NetworkStream) -> None:
        self._inner = inner

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._inner.read(max_bytes, _left(timeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _WRITE_BYTES):
            self._inner.write(buffer[start : start + _WRITE_BYTES], _left(timeout))

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        # Python holds a whole handshake to one timeout.
        return _Stream(self._inner.start_tls(ssl_context, server_hostname, _left(timeout)))

    def close(self) -> None:
        self._inner.close()

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)
