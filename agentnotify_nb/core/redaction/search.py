"""The secrets that a text shows by itself, through a name, a shape or a command."""

import re
from typing import TypeVar

from . import commands, shapes
from .assignments import named_values
from .names import STEMS
from .rules import RedactRules, fold
from .values import Look, Span, regex

T = TypeVar("T")

_SHORT = 400
_MOST_CACHED = 4096
_CALL_ID = re.compile(r"(?:call|toolu|tooluse)_(?!A|GR|dapi)[A-Za-z0-9]+")  # No vendor's key.
_AS_FORM = bytes.maketrans(b"123456789", b"000000000")
# Leaves a text's words in lower case, with "!" for each character that a secret may come with.
_AS_WORDS = bytes(
    ord(char.lower() if char.isalpha() else "!" if char in "@|\"'" else " ")
    for char in map(chr, [*range(128), *[32] * 128])
)
# With the stems of names, the words that a secret may need beside it.
_HINTS = r"!|seed|recovery|identified|hook|redis|rabbitmqctl|xfreerdp|alias|login|code|\bnet\b"


class Search:
    """Searches by one set of rules. It remembers what was harmless, as names and words recur."""

    def __init__(self, rules: RedactRules) -> None:
        self._rules, self._stems = rules, rules.stems()
        # Only a key's letters are left among the words. A key with none is hinted at by any text.
        own = (regex("[a-z]*").search(key)[0] for key in sorted(rules.keys))  # type: ignore[index]
        self._hints = "|".join((STEMS, _HINTS, *own))
        self.clean_texts: set[str] = set()
        self.plain_names: set[str] = set()
        self._plain_forms: set[bytes] = set()
        self._plain_words: set[bytes] = set()

    def spans(self, text: str) -> list[Span]:
        encoded = fold(text)
        folded = encoded.decode()
        spans = [
            *named_values(text, folded, self._stems, self._rules.threshold_of),
            *shapes.vendor_keys(text, encoded),
            *shapes.other_shapes(text, folded),
        ]
        if commands.may_be_in(text):
            spans += commands.command_passwords(commands.as_command_line(text))
        return spans

    def is_clean(self, text: str) -> bool:
        """Whether the text is short ASCII in which `spans` finds nothing. Most need no search."""
        if len(text) > _SHORT or not text.isascii():
            return False
        # Texts that come in a tight loop mostly differ in a number, so their form is remembered.
        form = text.encode().translate(_AS_FORM)
        if form in self._plain_forms or _CALL_ID.fullmatch(text):
            _remember(self.clean_texts, text)  # A call's end repeats its start's texts.
            return True
        words = form.translate(_AS_WORDS)
        is_plain = self._plain_words.issuperset(words.split()) or self._has_no_hint(words)
        is_plain = is_plain and " -" not in text and text[:1] != "-" and form.find(b":0000:") < 0
        if is_plain and form.translate(shapes.AS_RUNS).find(shapes.SHORTEST_RUN) >= 0:
            is_plain = ":" not in text and not shapes.may_hold_vendor_key(text)
        if is_plain:
            _remember(self._plain_forms, form)
        elif self.spans(text):
            return False
        _remember(self.clean_texts, text)
        return True

    def _has_no_hint(self, words: bytes) -> bool:
        if regex(self._hints).search(words.decode()):
            return False
        _remember(self._plain_words, *words.split())
        return True

    def is_plain_name(self, name: str) -> bool:
        if self._rules.threshold_of(name) is not Look.NEVER:
            return False
        _remember(self.plain_names, name[-_SHORT:])
        return True


def _remember(cache: set[T], *items: T) -> None:
    if len(cache) > _MOST_CACHED:
        cache.clear()
    cache.update(items)
