"""The copy of a call's arguments that a person reviews: masked, but complete."""

import functools
import operator
from collections.abc import Callable, Collection, Mapping
from enum import Enum, Flag
from typing import Any

import msgspec

from ..util.values import is_record
from .copies import Copier, Unreviewable
from .secrets import Masker

REVIEW_LIMIT = 10_000_000
_REVIEW_DEPTH = 100
CLASS_KEY = "__class__"  # The first key of a dataclass or model, which holds its class's name.


class _Whole(Copier):
    review = True
    _left = REVIEW_LIMIT

    def __init__(self, masker: Masker, *, learn: bool) -> None:
        super().__init__(masker, learn=learn)
        # Records repeat their keys and many values. If a secret is learned, `review` starts over.
        self._texts: dict[str, str] = {}

    def text(self, text: str) -> str:
        self._spend(len(text) if text.isascii() else len(text.encode(errors="replace")))
        if (masked := self._texts.get(text)) is None:
            masked = self._texts[text] = self.masker.mask(text, learn=True, review=True)
        return masked

    def _copy_any(self, value: Any, secret: bool) -> Any:
        name = member_name(value) if isinstance(value, Enum) and not secret else None
        return super()._copy_any(value if name is None else name, secret)

    def _container(self, value: Any, parts: Collection[Any], secret: bool) -> Any:
        copy = super()._container(value, parts, secret)
        if secret or type(value) is dict or type(copy) is not dict or not is_record(value):
            return copy
        # A model that allows extra fields could be sent this key, to pass for another class.
        fields = {f"{key} (extra)" if key == CLASS_KEY else key: it for key, it in copy.items()}
        return {CLASS_KEY: self.text(type(value).__name__), **fields}

    def may_enter(self, depth: int, size: int) -> bool:
        if depth > _REVIEW_DEPTH:
            raise Unreviewable(f"they are nested more than {_REVIEW_DEPTH} deep")
        self._spend(2 * size)  # What the shortest members would take as JSON.
        return True

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise Unreviewable(f"they are larger than {REVIEW_LIMIT // 1_000_000} MB")


class _Unmasked(_Whole):
    def text(self, text: str) -> str:
        return text

    def copy(self, value: Any, secret: bool = False) -> Any:
        return super().copy(value)

    def _leaf(self, text: str, secret: bool) -> str:
        return super()._leaf(text, False)


def member_name(member: Enum) -> str | None:
    """An enum member's name, or `None` for flags that have none, such as no flags at all."""
    kind = type(member)
    if member.name in kind.__members__ or not isinstance(member, Flag):
        return member.name
    flags = [each for each in kind.__members__.values() if each.value and each in member]  # type: ignore[operator]
    covered = functools.reduce(operator.or_, (each.value for each in flags), 0)
    names = dict.fromkeys(str(each.name) for each in flags)
    return "|".join(names) if flags and covered == member.value else None


class Review(msgspec.Struct, frozen=True):
    """Arguments as a person sees them. Those named in `opaque` cannot be edited as text.

    `unmasked` makes the copy of one argument with nothing masked, if it can be had from here.
    """

    arguments: dict[str, Any]
    opaque: frozenset[str] = frozenset()
    unmasked: Callable[[str], Any] | None = None


def review(arguments: Mapping[str, Any], masker: Masker) -> Review:
    """The arguments, masked but not truncated. Raises `Unreviewable` if that is impossible."""
    known = masker.known
    result = _review(arguments, masker)
    return result if masker.known is known else _review(arguments, masker)


def _review(arguments: Mapping[str, Any], masker: Masker) -> Review:
    copier, shown, opaque = _Whole(masker, learn=True), {}, set()
    for name, value in arguments.items():
        copier.opaque = False
        shown[name] = copier.copy(value, copier.hides(arguments, name, value))
        if copier.opaque:
            opaque.add(name)

    def unmasked(name: str) -> Any:
        return _Unmasked(masker, learn=False).copy(arguments[name])

    return Review(shown, frozenset(opaque), unmasked)
