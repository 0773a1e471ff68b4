"""Masking text: by names, shapes and commands, and by the exact values that the session knows."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from . import on_prompts
from .environment import Environment
from .known import KnownSecrets, Origin, distinctive_parts, spellings
from .names import describes_member, threshold_for_answer
from .rules import RedactRules
from .search import Search
from .values import LONGEST_SECRET, MASK, Look, Span, is_distinctive, look_of

__all__ = [
    "MASK",
    "Masker",
    "MaskingConfig",
    "RedactRules",
    "config",
    "is_secret_name",
    "keep_secret",
]

_MOST_PER_RUN = 512
_ANY: Any = object()


class MaskingConfig:
    """What a process masks besides the built-in patterns. The session sets `rules`."""

    def __init__(self) -> None:
        self.known = KnownSecrets()
        self._rules_by_source: dict[object, RedactRules] = {}
        self._use(RedactRules())

    def set_rules(self, source: object, rules: RedactRules) -> None:
        """Replace the rules from one source: an option of this process, or a parent's options."""
        self._rules_by_source[source] = rules
        if (union := RedactRules.union(self._rules_by_source.values())) != self.rules:
            self._use(union)

    def _use(self, rules: RedactRules) -> None:
        search = Search(rules)
        self.environment = Environment(rules, search, self.known)
        self.rules, self.search = rules, search


# Every `Masker` reads this at each use. A global, since a channel may be made before the session.
config = MaskingConfig()


def is_secret_name(name: str) -> bool:
    """By the built-in names alone."""
    return RedactRules().threshold_of(name) <= Look.MIXED


def _threshold_for(question: str) -> Look:
    return threshold_for_answer(question, config.rules.threshold_of(question))


def asks_for_secret(question: str) -> bool:
    return _threshold_for(question) <= Look.NUMBERED


def keep_secret(*secrets: str | None) -> None:
    """Mask these everywhere from now on. For the channels' own passwords and URLs."""
    for secret in filter(None, secrets):
        config.known.add(secret, Origin.CHANNEL)


class Masker:
    """Masks text by the process's config. Each run has one, which limits what that run can add."""

    def __init__(self) -> None:
        self._learnt: list[str] = []

    @property
    def known(self) -> object:
        """A token that is replaced whenever the session's known secrets change."""
        return config.known.version

    def is_secret(self, name: str, value: Any = _ANY) -> bool:
        """Whether the name makes this value a secret; with none, a likely value."""
        if name in config.search.plain_names or config.search.is_plain_name(name):
            return False
        threshold = config.rules.threshold_of(name)
        if value is _ANY:
            return threshold <= Look.NUMBERED
        return self._reaches(value, threshold, 0)

    def _reaches(self, value: Any, threshold: Look, depth: int) -> bool:
        if threshold is Look.PLACEHOLDER:
            return True
        if isinstance(value, bytes | bytearray):
            value = value[:200].decode("latin-1")
        if isinstance(value, str):
            return look_of(value) >= threshold
        if value is None or isinstance(value, int | float):
            is_small = isinstance(value, int) and abs(value) < 1000
            return value not in (None, 0, 1) and threshold <= (Look.NAME if is_small else Look.WORD)
        if type(value) not in (dict, list, tuple) or depth > 3:
            return threshold <= Look.NUMBERED
        if type(value) is dict:  # A member with a secret's name is masked on its own.
            value = [
                item
                for key, item in list(value.items())[:100]
                if not describes_member(str(key)) and not self.is_secret(str(key))
            ]
        elif type(value) is tuple and len(value) == 2 and threshold is Look.NUMBERED:
            threshold = Look.NAME  # As in `auth=(user, password)`.
        return any(self._reaches(item, threshold, depth + 1) for item in value[:100])

    def learn(self, secret: str) -> None:
        """Mask an event's secret from now on, except on prompts, since a model may choose it."""
        config.environment.read()
        if secret in config.known.origins:
            return
        for part in distinctive_parts(secret):
            if config.known.add(part, Origin.SEEN):
                self._learnt.append(part)
                if len(self._learnt) > _MOST_PER_RUN:  # A flood evicts only itself.
                    config.known.discard(self._learnt.pop(_MOST_PER_RUN // 2), Origin.SEEN)

    def learn_answer(self, question: str, answer: object) -> bool:
        """If a person typed a secret, mask it from now on, on prompts too, and return true."""
        threshold, text = _threshold_for(question), str(answer).strip()
        if threshold > Look.NAME and look_of(text) < threshold:
            return False
        if text.lower() not in ("true", "false", "none", "skip"):
            for part in (*spellings(text), *distinctive_parts(text)):
                config.known.add(part, Origin.TYPED)
        return True

    def finds_nothing(self, texts: Sequence[str], names: Collection[str] = ()) -> bool:
        """A fast check that `texts` are short ASCII with no secret, and no name implies one.

        Most events satisfy it. False means only that the full search is needed.
        """
        search, known = config.search, config.known
        for text in texts:
            if text not in search.clean_texts and not search.is_clean(text):
                return False
        is_known_plain = search.plain_names.issuperset(names)
        if not (is_known_plain or all(map(search.is_plain_name, names))):
            return False
        config.environment.read()
        if known.origins:
            whole = "\n".join(texts)
            for secret in known.candidates(whole):
                if secret in whole:
                    return False
        return not config.rules.patterns

    def mask(
        self, text: str, limit: int | None = None, *, learn: bool = False, review: bool = False
    ) -> str:
        """The first `limit` characters, masked. `review` is for a text that a person approves."""
        window = text if limit is None else text[: limit + LONGEST_SECRET]
        if self.finds_nothing((window,)):
            return window[:limit]
        found = config.search.spans(window)
        if learn:
            for start, end in islice(found, _MOST_PER_RUN // 2):
                self.learn(window[start:end])
        spans = _with_known(window, found, review)
        return _masked(window, spans, len(window) if limit is None else limit)

    def spans(self, text: str, *, review: bool = False) -> list[Span]:
        """The ranges that `mask` replaces, in order. No two of them overlap."""
        return _with_known(text, config.search.spans(text), review)

    def mask_name(self, name: str) -> str:
        """Mask by patterns only: a password such as "file" must not hide part of a tool's name."""
        return _masked(name, _merged([*config.search.spans(name), *_by_patterns(name)]), len(name))


def _with_known(text: str, found: list[Span], review: bool) -> list[Span]:
    """Adds the matches of known values and of the user's patterns to what a search has found."""
    config.environment.read()
    trusted: list[Span] = []
    for secret in config.known.candidates(text):
        origin = config.known.origins.get(secret)
        if origin is None or (review and origin is Origin.SEEN) or secret not in text:
            continue
        pattern = re.escape(secret)
        if origin is Origin.TYPED and not is_distinctive(secret):
            pattern = rf"\A{pattern}\Z" if review else rf"(?<![^\W_]){pattern}(?![^\W_])"
        spans = found if origin in (Origin.SEEN, Origin.ENVIRONMENT) else trusted
        spans += (match.span() for match in re.finditer(pattern, text))
    if not review:
        return _merged([*found, *trusted, *_by_patterns(text)])
    own = on_prompts.up_to_syntax(text, _by_patterns(text))
    return _merged([*on_prompts.narrowed(text, sorted(found)), *trusted, *own])


def _by_patterns(text: str) -> Iterator[Span]:
    for pattern in config.rules.patterns:
        yield from (match.span() for match in pattern.finditer(text) if match[0])


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def _masked(text: str, spans: list[Span], limit: int) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        if start >= limit:
            break
        pieces += (text[position:start], MASK)
        position = end
    return "".join(pieces) + text[position:limit]
