"""Comparing values by content: `fingerprint` within a process, `content_hash` between processes.

Values may contain secrets, so only a `salted_hash` is stored. If any value was masked, that hash is
slow, because the rest of the record would let a short password be guessed against a fast one.
"""

import functools
import hmac
import os
import re
from collections.abc import Hashable, Mapping
from enum import Enum
from hashlib import pbkdf2_hmac, sha256
from typing import Any

from .attributes import attributes_of, is_own
from .snapshots import snapshot
from .values import WELL_KNOWN, is_record, parts_of

_SCALARS = frozenset({str, bytes, int, bool, type(None)})
_SLOW_ROUNDS = 50_000
_FORMAT = re.compile(
    rf"v1\$(1|{_SLOW_ROUNDS})\$([0-9a-f]{{32}})\$([0-9a-f]{{64}})\$([0-9a-f]{{64}})?"
)


def content_hash(*values: Any) -> bytes | None:
    """A hash of the values and their types. `None` if any value has no content to compare."""
    try:
        return _hash(values)
    except Exception:
        return None


def _hash(value: Any) -> bytes:
    """The built-in types of JSON data come first, since there may be many values of them."""
    kind = type(value)
    if kind is str:
        return sha256(b"str\0" + value.encode("utf-8", "surrogatepass")).digest()
    if kind is int:
        return sha256(b"int\0%#x" % value).digest()
    if kind is dict:
        pairs = [sha256(b"tuple\0" + _hash(k) + _hash(v)).digest() for k, v in value.items()]
        return sha256(b"dict\0" + b"".join(sorted(pairs))).digest()
    if kind is list:
        return sha256(b"list\0" + b"".join(map(_hash, value))).digest()
    if kind is float or value is None:
        return sha256(f"{kind.__name__}\0{value}".encode()).digest()
    return _hash_any(value)


def _hash_any(value: Any) -> bytes:
    kind = type(value)
    if isinstance(value, Enum):
        body = _hash(value.value)
    elif isinstance(value, bytes | bytearray):
        body = bytes(value)
    elif isinstance(value, str):
        body = str.encode(value, errors="surrogatepass")
    elif isinstance(value, int):
        body = hex(value).encode()
    elif value is None or isinstance(value, (float, *WELL_KNOWN)):
        body = str(value).encode(errors="surrogatepass")
    elif hasattr(kind, "get_secret_value"):
        body = _hash(value.get_secret_value())
    elif (parts := parts_of(value)) is None:
        raise TypeError
    elif isinstance(parts, Mapping | set | frozenset):
        body = b"".join(sorted(map(_hash, parts.items() if isinstance(parts, Mapping) else parts)))
    else:
        body = b"".join(map(_hash, parts))
    return sha256(f"{kind.__qualname__}\0".encode() + body).digest()


@functools.cache
def _salt() -> bytes:
    return os.urandom(16)


@functools.lru_cache(maxsize=64)
def _salted(content: bytes, salt: bytes, rounds: int) -> str:
    return pbkdf2_hmac("sha256", content, salt, rounds).hex()


def salted_hash(asked: bytes, answered: bytes | None, *, has_secret: bool) -> str:
    """The stored form of a prompt's hash, and of the hash of its edit or answer, if any."""
    rounds, salt = _SLOW_ROUNDS if has_secret else 1, _salt()
    second = "" if answered is None else _salted(answered, salt, rounds)
    return f"v1${rounds}${salt.hex()}${_salted(asked, salt, rounds)}${second}"


def is_salted_hash(text: object) -> bool:
    return isinstance(text, str) and _FORMAT.fullmatch(text) is not None


def matches(stored: str, content: bytes | None, *, of_answer: bool = False) -> bool:
    _, rounds, salt, asked, answered = stored.split("$")
    if content is None:
        return False
    found = _salted(content, bytes.fromhex(salt), int(rounds))
    return hmac.compare_digest(found, answered if of_answer else asked)


def fingerprint(value: Any, _within: tuple[int, ...] = (), *, whole: str | None = None) -> Hashable:
    """A hashable snapshot of a value. Two are equal only if type and content are.

    With `whole`, the name of the user's package, it also has the attributes that a container or
    a model keeps beside its members. Those may differ between equal values.
    """
    kind: Any = type(value)
    if kind in _SCALARS:
        return kind, value
    if kind is float:
        return kind, value.hex()
    if id(value) in _within:
        return _within.index(id(value))
    within = (*_within, id(value))
    if kind in (dict, list):
        return kind, _plain_fingerprint(value, within, whole)
    parts = parts_of(value)
    if parts is None:
        return kind, snapshot(value, whole or "")
    members = parts.items() if isinstance(parts, Mapping) else parts
    each = (fingerprint(member, within, whole=whole) for member in members)
    content = frozenset(each) if isinstance(value, set | frozenset) else tuple(each)
    if whole is None or not is_own(kind, whole):
        return kind, content
    fields = parts if is_record(value) else ()
    others = {name: item for name, item in attributes_of(value).items() if name not in fields}
    return kind, content, snapshot(others, whole)


def _plain_fingerprint(value: Any, within: tuple[int, ...], whole: str | None) -> Hashable:
    members = [*value, *value.values()] if type(value) is dict else value
    if _SCALARS.issuperset(kinds := tuple(map(type, members))):
        return kinds, tuple(members)
    each = [m if type(m) in _SCALARS else fingerprint(m, within, whole=whole) for m in members]
    return kinds, tuple(each)


def is_same(one: Any, other: Any) -> bool:
    """Whether two values are one object, or have the same type and content."""
    return one is other or fingerprint(one) == fingerprint(other)
