"""`ARG on HOST`: the argument is an http(s) URL with such a host. No name is ever looked up."""

import ipaddress
import re
import unicodedata
from typing import Any, NamedTuple

from ..util.values import WELL_KNOWN
from .base import Call, Condition, Finding
from .patterns import BRACE_LIMIT, EXPANDED_LIMIT, expand_braces, matcher

# Narrower than any URL parser, so that they all agree on the host of what passes.
_AUTHORITY = r"(\[[0-9A-Fa-f:.]{2,45}\]|[^\x00-\x20\x7f/?#\\@:%\[\]]{1,300})(?::([0-9]{0,5}))?"
_URL = re.compile(rf"([Hh][Tt][Tt][Pp][Ss]?)://{_AUTHORITY}(?:[/?#][^\x00-\x1f\x7f]*)?")
_NAME = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")
_NAME_GLOB = re.compile(r"[a-z0-9_*?\[\]!-]+(?:\.[a-z0-9_*?\[\]!-]+)*")
_IPV4_PART = re.compile(r"0x[0-9a-f]*|[0-9]+")
_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]{1,5}|\*)")


class _Url(NamedTuple):
    text: str
    host: str | None = None  # `None` if it cannot be read.
    port: int = 0
    is_plain: bool = True  # False for an address such as 0x7f.1, which not every client accepts.


class On(Condition):
    def __init__(self, argument: str, hosts: str) -> None:
        if (choices := expand_braces(hosts)) is None:
            limits = f"{BRACE_LIMIT:,} hosts or {EXPANDED_LIMIT:,} characters"
            raise ValueError(f"its braces make over {limits}. Use a wildcard.")
        self.argument, self.hosts = argument, hosts
        self._matches = matcher(_host_glob(each.strip()) for each in choices)

    def objection(self, call: Call) -> Finding | None:
        for url in call.parsed(self.argument, _urls):
            if url.host is None or not url.is_plain:
                return self._unreadable(url)
            if not self._matches(f"{url.host} {url.port}"):
                return Finding(url.text, f"is not on {self.hosts}")
        return None

    def match(self, call: Call) -> Finding | None:
        for url in call.parsed(self.argument, _urls):
            if url.host is None:
                return self._unreadable(url)
            if self._matches(f"{url.host} {url.port}"):
                return Finding(url.text, f"is on {self.hosts}")
        return None

    def _unreadable(self, url: _Url) -> Finding:
        says = "is not an http(s) URL with a plain host"
        return Finding(url.text, says, self.argument)

    def in_words(self) -> str:
        return f"{self.argument} is on {self.hosts}"


def _host_glob(text: str) -> str:
    """A glob on "host port". Without a port, any port matches."""
    if re.search(r"[/@]|^domain:", text):
        _refuse_url(text)
    host, port = with_port.groups() if (with_port := _PORT.fullmatch(text)) else (text, "*")
    name = _ipv6(host.strip("[]")) if ":" in host else _ascii(host)
    if name and ":" not in name and _NAME.fullmatch(name) and _ends_in_number(name):
        name = _ipv4(name)
    if not name or not (":" in name or _NAME_GLOB.fullmatch(name)):
        raise ValueError(
            f"{text!r} is not a host. Write one such as example.com, *.example.com or "
            "{example.com,example.org}."
        )
    return f"{name} {port if port == '*' else int(port)}"


def _refuse_url(text: str) -> None:
    if re.fullmatch(r"[0-9A-Fa-f.:]+/[0-9]+", text):
        raise ValueError("'on' takes no range of addresses. Write a glob, as in 'on 10.0.*'.")
    host = re.sub(r"^(?:[^/]*//|domain:)", "", text).partition("/")[0].rpartition("@")[2]
    raise ValueError(f"'on' takes only a host. Write 'on {host or 'example.com'}'.")


def _urls(value: Any) -> list[_Url]:
    members = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return [_url(member) for member in members] or [_Url("")]


def _url(value: Any) -> _Url:
    text = str.__str__(value) if isinstance(value, str) else ""
    if not text and isinstance(value, WELL_KNOWN):
        text = str(value)
    if (parts := _URL.fullmatch(text)) is None:
        return _Url(text)
    scheme, written, port = parts.groups()
    number = int(port) if port else 443 if len(scheme) == 5 else 80
    if number > 65535:
        return _Url(text)
    if written.startswith("["):
        return _Url(text, _ipv6(written[1:-1]), number)
    if (name := _ascii(written)) is None or not _NAME.fullmatch(name):
        return _Url(text)
    if _ends_in_number(name):
        return _Url(text, address := _ipv4(name), number, is_plain=address == written)
    return _Url(text, name, number)


def _ascii(host: str) -> str | None:
    """In lower case and punycode, with no last dot. `None` if the versions of IDNA could differ."""
    host = host.lower().removesuffix(".")
    if host.isascii():
        return host
    try:
        encoded = host.encode("idna")
        # Python has IDNA 2003, which turns "ß" into "ss". Browsers do not.
        is_stable = encoded.decode("idna") == unicodedata.normalize("NFC", host)
    except UnicodeError:
        return None
    is_known = all(unicodedata.ucd_3_2_0.category(char) != "Cn" for char in host)
    return encoded.decode() if is_stable and is_known else None


def _ends_in_number(name: str) -> bool:
    return _IPV4_PART.fullmatch(name.rpartition(".")[2]) is not None


def _ipv4(name: str) -> str | None:
    """The usual spelling of an address. See https://url.spec.whatwg.org/#concept-ipv4-parser."""
    parts = name.split(".")
    if len(parts) > 4 or not all(map(_IPV4_PART.fullmatch, parts)):
        return None
    try:
        *first, last = (int(p, 16 if p[:2] == "0x" else 8 if p[0] == "0" else 10) for p in parts)
        return str(ipaddress.IPv4Address(bytes(first) + last.to_bytes(4 - len(first), "big")))
    except (ValueError, OverflowError):
        return None


def _ipv6(text: str) -> str | None:
    try:
        address = ipaddress.IPv6Address(text)
    except ValueError:
        return None
    return str(address.ipv4_mapped or address)
