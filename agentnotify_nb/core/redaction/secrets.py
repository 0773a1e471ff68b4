"""Finding secrets in names and in text.

A person approves what they read, so a mask inside text must not be able to hide a command. No
pattern here lets a mask run over a shell's separators, substitutions or redirections.
"""

import functools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from ..errors import ConfigError
from ..parsing import as_list

MASK = "[redacted]"

_SECRET_WORDS = (
    r"password|passwd|passphrase|secret|token|authorization|cookie|credential"
    r"|(?:api|access|private|secret|signing|encryption)[_ -]?key"
)
_SECRET_NAME = re.compile(rf"(?:{_SECRET_WORDS})(?:(?<!token)s)?\d*(?: |$)|\b(?:pwd|auth)$")
# `secret_name` or `token_count` describes a secret, and may be the very thing to approve.
_DESCRIBES = re.compile(
    r" (?:name|id|ids|arn|path|file|dir|url|uri|type|count|length|limit|budget|usage|policy|ttl)$"
)

_CHAR = r"""[^\s'"`;|&<>(){}\[\]\\,$]"""
_LATER = rf"(?:{_CHAR}|\$(?![({{]))"  # `$PASSWORD` names a secret; `pa$word` is one.
_BARE = rf"(?!(?:none|null|true|false|bearer|basic)\b)({_CHAR}{_LATER}{{3,512}})(?!{_CHAR}|[(\[])"
_QUOTED = r"""(?:[^\s'"`;|&<>\\$]|\$(?![({]))"""
_KEY = rf"(?P<key>{_SECRET_WORDS})"
_SCHEME = r"(?:(?:bearer|basic|token) )?"
_NAMED = ("passw", "passp", "secret", "token", "authoriz", "cookie", "credential", "key")

# Every match of a pattern contains one of its hints, so text without any hint skips the regex. The
# pattern's last group is the secret.
_PATTERNS: list[tuple[tuple[str, ...], str]] = [
    (_NAMED, rf"""(?i){_KEY}\\?["']: ?\\?["']{_SCHEME}((?:{_QUOTED}| ){{1,512}})\\?["']"""),
    (_NAMED, rf"""(?i){_KEY} ?[=:] ?["']{_SCHEME}({_QUOTED}{{1,512}})["']"""),
    (_NAMED, rf"(?i){_KEY}(?:=|: ?){_SCHEME}(?!(?:\w{{1,40}}\.)?(?P=key)\b(?!-)){_BARE}"),
    (("passw",), rf"(?im)^[\w.]{{0,40}}passw(?:or)?d = (?![\w.]*passw){_BARE}$"),
    (("password '", "by '"), rf"(?i)\b(?:password|identified by) '({_QUOTED}{{1,512}})'"),
    (("curl",), rf"""\bcurl\b[^\n]{{0,500}}? (?:-u|--user) ["']?[\w.@-]{{1,100}}:{_BARE}"""),
    (("--",), rf"(?i)--(?:[a-z]{{1,20}}-)?(?:{_SECRET_WORDS}) (?!-){_BARE}"),
    (("bearer ",), r"\b[Bb]earer ([\w.~+/=-]{8,4096})"),
    (("://",), r"://[^\s/:@]{0,256}:((?:[^\s/'\"`;|&<>$]|\$(?![({])){1,256})@"),
    (("sk-",), r"\b(sk-[\w-]{20,400})"),
    (("k_live_", "k_test_"), r"\b([sr]k_(?:live|test)_\w{16,200})"),
    (("akia", "asia"), r"\b(A[KS]IA[A-Z0-9]{16})\b"),
    (("gh", "github_pat_"), r"\b(gh[pousr]_\w{30,255}|github_pat_\w{30,255})"),
    (("glpat-", "hf_", "whsec_"), r"\b((?:glpat-|hf_|whsec_)[A-Za-z0-9+/=-]{20,200})"),
    (("xox", "xapp-"), r"\b((?:xox[abeprs]|xapp)-[\w-]{10,255})"),
    (("aiza",), r"\b(AIza[\w-]{35})"),
    (("eyj",), r"(?<![\w-])(eyJ[\w-]{8,1000}\.eyJ[\w-]{8,4000}\.[\w-]{8,1000})"),
    (("hooks.slack.com",), r"hooks\.slack\.com/\w{1,20}/([\w/]{16,200})"),
    (
        ("private key-----",),
        r"PRIVATE KEY-----(?:\s|\\n){1,2}((?:[A-Za-z0-9+/=]{32,4096}(?:\s|\\n){0,2}){1,200}"
        r"(?:[A-Za-z0-9+/=]{1,31}(?=(?:\s|\\n){0,2}-----END))?)",
    ),
]
_compiled = functools.cache(re.compile)  # On first use, since compiling them all slows the import.
_ONE_WORD = re.compile(rf"{_QUOTED}+")
_COULD_BE_A_TARGET = re.compile(r"[A-Za-z]{1,8}|[/~.*].*")
_COOKIES = re.compile(r"(?i)\bcookie: ?((?:[\w-]{1,100}=[\w%.+/=-]{0,4096}(?:; ?)?){2,50})")
# A tool's result may be JSON text or a dict's repr, whose keys still show which values are secret.
_STRING = r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?"""
_MEMBER = re.compile(r"""(["'])([\w -]{1,100})\1 ?: ?""")
_PIECE = re.compile(rf"{_STRING}|-?\d[\d.]*|[\[\]{{}}]", re.DOTALL)
_LONGEST_SECRET = 8192
_SHORTEST_KNOWN = 4  # Shorter values turn up by chance in any text.
_MOST_KNOWN = 256
_SHORT = 400

_clean_texts: set[str] = set()  # A cache of texts with no hint, as names and arguments recur.


@functools.lru_cache(maxsize=4096)
def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str, extra: frozenset[str] = frozenset()) -> bool:
    words = _words(name)
    if any(f" {key} " in f" {words} " for key in extra):
        return True
    return _SECRET_NAME.search(words) is not None and _DESCRIBES.search(words) is None


class RedactRules(Struct, frozen=True):
    """The keys and patterns of `configure(redact=...)`."""

    keys: frozenset[str] = frozenset()
    patterns: tuple[re.Pattern[str], ...] = ()

    @classmethod
    def parse(cls, option: object) -> "RedactRules":
        """A plain name is a key; any other text is a regular expression."""
        keys, patterns = set(), []
        for item in as_list(option or ()):
            if isinstance(item, str) and re.fullmatch(r"[\w -]*[^\W_][\w -]*", item):
                keys.add(_words(item))
                continue
            if not isinstance(getattr(item, "pattern", item), str) or item == "":
                raise ConfigError("redact takes key names and regular expressions, as text.")
            try:
                patterns.append(re.compile(item))
            except re.error as error:
                raise ConfigError(f"redact has a bad regular expression: {error}.") from None
        return cls(frozenset(keys), tuple(patterns))


class MaskingConfig:
    """What a process masks besides the built-in patterns. The session sets `rules`."""

    def __init__(self) -> None:
        self.rules = RedactRules()
        self.channel_secrets: tuple[str, ...] = ()
        self._rules_by_source: dict[object, RedactRules] = {}

    def set_rules(self, source: object, rules: RedactRules) -> None:
        """Replace the rules from one source: this process's options, or a parent's."""
        self._rules_by_source[source] = rules
        every = list(self._rules_by_source.values())
        keys = frozenset(key for each in every for key in each.keys)
        self.rules = RedactRules(keys, tuple({p: None for each in every for p in each.patterns}))


# Every `Masker` reads this at each use. A global, since a channel may be made before the session.
config = MaskingConfig()


def keep_secret(*secrets: str | None) -> None:
    """Mask these everywhere from now on. For the channels' own passwords and URLs."""
    new = (text for text in secrets if text and len(text) >= _SHORTEST_KNOWN and text not in MASK)
    config.channel_secrets = tuple(dict.fromkeys((*config.channel_secrets, *new)))[-_MOST_KNOWN:]


class Masker:
    """Masks text by the process's config, and remembers the secrets in one run's arguments."""

    def __init__(self) -> None:
        self.known: tuple[str, ...] = ()  # Replaced whole, so readers need no lock.

    def is_secret(self, name: str) -> bool:
        return is_secret_name(name[-200:], config.rules.keys)

    def learn(self, secret: str) -> None:
        """Mask `secret` from now on. For a header's value, also mask the credential within it."""
        if len(secret) > _LONGEST_SECRET:
            return
        pieces = re.findall(r"(?i)^(?:bearer|basic|token) (\S+)$|(?:^|; )\w+=([^;]{8,})", secret)
        escaped = (json.dumps(secret)[1:-1], repr(secret)[1:-1])
        for text in (secret, *escaped, *(credential or cookie for credential, cookie in pieces)):
            if len(text) >= _SHORTEST_KNOWN and text not in self.known and text not in MASK:
                self.known = (*self.known[1 - _MOST_KNOWN :], text)

    def finds_nothing(self, texts: Sequence[str], names: Iterable[str] = ()) -> bool:
        """A fast check that `texts` are short ASCII with no secret, and no name implies one.

        Most events satisfy it. False means only that the full search is needed.
        """
        rules = config.rules
        for text in texts:
            if text not in _clean_texts and not _is_clean(text):
                return False
        for name in names:
            if is_secret_name(name[-200:], rules.keys):
                return False
        whole = "\n".join(texts)
        for secret in self.known + config.channel_secrets:
            if secret in whole:
                return False
        return not rules.patterns

    def mask(
        self, text: str, limit: int | None = None, *, learn: bool = False, review: bool = False
    ) -> str:
        """The first `limit` characters, masked.

        For `review`, a known secret is scrubbed only if it is one word, and neither a path nor a
        short plain one. Otherwise a model could hide a command by also passing it as a password.
        """
        window = text if limit is None else text[: limit + _LONGEST_SECRET]
        spans = list(self._search(window))
        if not review and ":" in window:
            spans += self._members(window)
        if learn:
            for start, end in spans[:_MOST_KNOWN]:
                if end - start >= 6:
                    self.learn(window[start:end])
        for secret in self.known + (ours := config.channel_secrets):
            if secret in window and (not review or secret in ours or _is_safe_to_mask(secret)):
                spans += (match.span() for match in re.finditer(re.escape(secret), window))
        return _mask_spans(window, spans, len(window) if limit is None else limit)

    def mask_name(self, name: str) -> str:
        """Mask by patterns only: a password such as "file" must not hide part of a tool's name."""
        return _mask_spans(name, list(self._search(name)), len(name))

    def _members(self, text: str) -> Iterator[tuple[int, int]]:
        position = 0
        for match in _MEMBER.finditer(text):
            if match.start() >= position and self.is_secret(match[2]):
                for start, position in _values_at(text, match.end()):
                    yield start, position
        for match in _COOKIES.finditer(text):
            yield match.span(1)

    def _search(self, text: str) -> Iterator[tuple[int, int]]:
        lowered = text.lower()
        if _ANY_HINT.search(lowered):
            for hints, source in _PATTERNS:
                if any(hint in lowered for hint in hints):
                    yield from (m.span(m.re.groups) for m in _compiled(source).finditer(text))
        for pattern in config.rules.patterns:
            yield from (match.span() for match in pattern.finditer(text) if match[0])


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    """Grouped by first letter, since `re` tries each alternative at each position."""
    groups = groupby(sorted(set(words)), key=lambda word: re.escape(word[0]))
    ends = ((first, "|".join(re.escape(word[1:]) for word in group)) for first, group in groups)
    return re.compile("|".join(f"{first}(?:{rest})" for first, rest in ends))


_ANY_HINT = _any_of(hint for hints, _ in _PATTERNS for hint in hints)


def _is_clean(text: str) -> bool:
    if len(text) > _SHORT or not text.isascii() or _ANY_HINT.search(text.lower()):
        return False
    if ":" in text and ('"' in text or "'" in text):
        return False
    if len(_clean_texts) > 1000:
        _clean_texts.clear()
    _clean_texts.add(text)
    return True


def _is_safe_to_mask(secret: str) -> bool:
    return bool(_ONE_WORD.fullmatch(secret)) and not _COULD_BE_A_TARGET.fullmatch(secret)


def _values_at(text: str, position: int) -> Iterator[tuple[int, int]]:
    """The strings and numbers in the JSON value that begins here, without quotes or keys."""
    depth = 0
    for piece in _PIECE.finditer(text, position):
        (start, end), first = piece.span(), piece[0][0]
        if not depth and start != position:
            return  # null, true or false
        depth += (first in "[{") - (first in "]}")
        if first in "\"'":
            if end - start > 2 and not text.startswith(":", end):
                yield start + 1, end - piece[0].endswith(first)
        elif first not in "[]{}":
            yield start, end
        if depth <= 0:
            return


def _mask_spans(text: str, spans: list[tuple[int, int]], limit: int) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= limit:
            break
        if start >= position:
            pieces += (text[position:start], MASK)
        position = max(position, end)
    return "".join(pieces) + text[position:limit]
