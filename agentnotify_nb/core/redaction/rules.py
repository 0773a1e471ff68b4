"""What the user adds to the built-in masking, and takes from it."""

import functools
import re
from collections.abc import Iterable

from msgspec import Struct

from ..errors import ConfigError
from ..parsing import as_list
from .names import STEMS, threshold_of, words_of
from .values import Look

_KEY_NAME = r"[_ -]*[^\W_][\w -]*"


class RedactRules(Struct, frozen=True):
    """The keys and patterns of `configure(redact=...)`, and the keys of `redact_except`."""

    keys: frozenset[str] = frozenset()
    patterns: tuple[re.Pattern[str], ...] = ()
    exempt: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, option: object) -> "RedactRules":
        """A plain name is a key; any other text is a regular expression."""
        keys, patterns = set(), []
        for item in as_list(option or ()):
            if isinstance(item, str) and re.fullmatch(_KEY_NAME, item):
                keys.add(words_of(item))
                continue
            if not isinstance(getattr(item, "pattern", item), str) or item == "":
                raise ConfigError("redact takes key names and regular expressions, as text.")
            try:
                patterns.append(re.compile(item))
            except (re.error, OverflowError, RecursionError, ValueError) as error:
                raise ConfigError(f"redact has a bad regular expression: {error}.") from None
        return cls(frozenset(keys), tuple(patterns))

    @classmethod
    def parse_exempt(cls, option: object) -> "RedactRules":
        names = as_list(option or ())
        for name in names:
            if not isinstance(name, str) or not re.fullmatch(_KEY_NAME, name.replace(".", "_")):
                raise ConfigError(
                    'redact_except takes whole key names, such as ["share_token"], and no patterns.'
                )
        return cls(exempt=frozenset(map(words_of, names)))

    @classmethod
    def union(cls, every: Iterable["RedactRules"]) -> "RedactRules":
        every = list(every)
        return cls(
            frozenset(key for each in every for key in each.keys),
            tuple({pattern: None for each in every for pattern in each.patterns}),
            frozenset(key for each in every for key in each.exempt),
        )

    def stems(self) -> str:
        """A pattern that finds, in folded text, every name that may imply a secret."""
        first_words = sorted(fold(key.split()[0]).decode() for key in self.keys)
        return "|".join((STEMS, *map(re.escape, first_words)))

    def threshold_of(self, name: str) -> Look:
        return _threshold_of(name[-200:], self.keys, self.exempt)


@functools.lru_cache(maxsize=4096)
def _threshold_of(name: str, keys: frozenset[str], exempt: frozenset[str]) -> Look:
    words = words_of(name)
    if words in exempt:
        return Look.NEVER
    if any(f" {key} " in f" {words} " for key in keys):
        return Look.PLACEHOLDER  # The user's own key masks any value.
    return threshold_of(name)


def fold(text: str) -> bytes:
    """In lower case and ASCII. Unlike `str.lower`, this keeps every character's position."""
    return text.encode("ascii", "replace").lower()
