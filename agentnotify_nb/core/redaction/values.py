"""How much a value looks like a secret, whatever its name."""

import functools
import re
from enum import IntEnum

from ..util.text import word_set

MASK = "[redacted]"
LONGEST_SECRET = 8192

Span = tuple[int, int]

regex = functools.cache(re.compile)  # On first use, since compiling them all slows the import.


class Look(IntEnum):
    """From least to most like a secret. A name decides the least that is masked under it."""

    PLACEHOLDER = 0  # Stands for a secret, or is none: `$TOKEN`, `<key>`, `true`, a path.
    NAME = 1  # What a resource may be called: `prod-db`, `USDC`, `v1.2`, `13`, an address.
    WORD = 2  # A word, a sentence or a longer number.
    WORDS = 3  # Words and numbers that are joined: `correct-horse-7`.
    NUMBERED = 4  # A word that ends in digits: `hunter2`, but also `user42`.
    MIXED = 5  # What a person makes up with more care: `Tr0ub4dor&3`.
    OPAQUE = 6  # What may as well be an id: a hash, a UUID, or a short random text.
    RANDOM = 7
    NEVER = 8  # No value looks like this. It is for names that imply no secret.


_NOUN = r"(?:pass|pwd|secret|token|key|cred|auth)"
_PLACEHOLDER = rf"""(?x)
    \W{{0,4}} | [01]
  | (?i: true|false|yes|no|on|off|none|null|nil|undefined|unset|empty|n/a|todo|tbd|\(null\)
       | required|optional|enabled|disabled|hidden|masked|string|str|not[ _-]set
       | (?:un)?changed|expired|(?:in)?valid|(?:in)?correct|missing|ok|set|same|unknown|provided
       | inherit
       | ssh-(?:rsa|ed25519)[ ].* | id=[\w,=./-]+ | [\w/=-]+:latest | [hre]s(?:256|384|512)
       | \W*(?:redacted|filtered|removed|sensitive[ ]value)\W* | [x*.•_-]{{3,}}
       | pass(?:word|wd|phrase|wort)?:? | kennwort | mot[ ]de[ ]passe | contraseña | senha
       | (?:(?:x|aws|api|access|client|secret|auth)[ _-]?){{0,3}}(?:token|key)
       | (?:client|api)_secret
       | (?:[a-z]{{1,8}}\d{{0,2}}[_-]){{0,3}}(?: x{{6,}} | \w{{0,8}}(?:\*{{3,}}|\.\.\.|…)\w{{0,6}}
           | (?:your|insert|replace|enter|paste)(?:[ _-][a-z]+){{1,6}} )
       | (?:[a-z]+[ _-]){{1,6}}(?:here|placeholder) | placeholder
       | (?:arn|vault|env|file|ssm|secretsmanager|op|ref\+\w+):\S+ | os\.environ/\w+
       | [\w./~-]*[a-z]{{2}}\d*\.(?:pem|key|crt|p12|pfx|jks|json|txt|ya?ml|env|pub|gpg|py|csv)
       | projects/[\w-]+/\S+ )
  | \$(?:[A-Z_][A-Z\d_]*|[a-z_]+|\d|(?i:env):\w+|[a-z]+(?:[A-Z][a-z]+)+)
  | \$\{{\{{.* | \$\{{[\w.:/ -]*\}} | \$\(.* | \{{\{{.* | \#?\{{[A-Za-z_.\[\]'"]+\d?\}}\#?
  | <[A-Za-z][\w ./|:-]*> | <%.*%> | %\w+% | %(?:\(\w+\))?[sv] | [:@][a-z_]+
  | `.*` | \^.*[\]+*?}}]\$
  | [A-Z_-]*(?:CHANGE|REPLACE|FIX)_?(?:ME|THIS)[A-Z_-]*
  | (?=.*_)[A-Z_]*(?:PASS|PWD|SECRET|TOKEN|KEY)[A-Z_]*
  | (?:~|\.\.?|[A-Z]:|\$[A-Z_]+|/\.?[a-z]{{3,12}}|/Users)[/\\][\w .~/\\@-]* | /[a-z]{{3,12}}
  | (?=.*[ ])(?!.*\d$)(?i:[a-z\d ,.'!:-]*\b
        (?:must|required|invalid|incorrect|enter|should|cannot|missing|expired|forgot|too[ ]short)
    \b[a-z\d ,.'!?:-]*)
  | (?i:(?:the|your|a|new|old|current|confirm|reset|change)[ ][a-z' ]*{_NOUN}[a-z .]*)
"""
_NO_SECRET_ALONE = r"""(?x)
    [-+$€£]?\d[\d,._]*(?:e[-+]?\d+|%|[a-zKMB]{1,2})? | [v^~<>=]{0,2}\d+(?:\.\d+)+[\w.-]{0,12} | v\d+
  | \d{4}-\d\d-\d\d[\dT :.+Z-]*
  | \d?[a-z]{0,3}[A-Z]{2,6}\d{0,2}(?:\.[a-z]|[/-](?:[A-Z]{2,6}\d{0,2}|\d{1,5}))? | [A-Z]\d{1,2}
  | [1-9A-HJ-NP-Za-km-z]{43,44} | 0x[\da-fA-F]{40} | 0x[\da-fA-F]{1,8} | \#[\da-fA-F]{6}
  | [\w.+-]+@[a-z][\w-]*(?:\.[\w-]+)*\.[a-z]{2,}
  | [a-z]+://[^\s@]*
"""
_TERM = r"""(?ix) oauth\d | sha\d+ | md5 | [hre]s\d{3} | aes\d+ | rsa\d+ | ed25519 | x509 | base\d\d
  | argon2\w* | pbkdf2 | utf\d+ | [a-z]\d | k8s | ec2 | [2m]fa | auth0 | erc\d+ | ntlm | sigv4
  | html? | https? | smtp | grpc | m?tls | gpt\d"""
_RESOURCE = word_set("""
    prod production staging stage dev db database tls ssl cert certs creds credentials
    config registry regcred api main master release feature fix default sha
""")
_HEX = r"""(?ix) (?<![a-z\d]) (?:0x)?
    (?: [\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12} | [\da-f]{16,} ) (?![a-z\d])"""
_SEED_PHRASE = r"(?:(?!the |and |you )[a-z]{3,8} ){11,}[a-z]*"
_FIELD = r"""\$?\{(?:[a-z_]{2,}|[A-Z_]{2,})[a-z_.\[\]'"()!]*\}"""  # Of a template or an f-string.
_NO_WORD = r"(?i)[^aeiouy]{6}|^[^aeiouy]{5}|^abc|qwert|asdf|[qjx][qjxzkv]|q[^ul]."
_NO_SYLLABLES = (
    r"(?i)[^aeiouy]{4}|^[^aeiouy]*$|[qjx][^aeioupt]|[zvjw][^aeiouynrhls]|(?:[zxqjkv].*){3}"
)
_JUDGED = 200  # Characters. A long value is judged by its start.


def look_of(value: str) -> Look:
    value = value[:_JUDGED].strip()
    if regex(_PLACEHOLDER).fullmatch(value):
        return Look.PLACEHOLDER
    if regex(_NO_SECRET_ALONE).fullmatch(value):
        return Look.WORD if value.isdigit() and len(value) > 3 else Look.NAME
    if header := regex(r"(?:[Bb]earer|Basic) (\S+)").fullmatch(value):
        return (look := look_of(header[1])) and max(look, Look.WORDS)
    if regex(_SEED_PHRASE).fullmatch(value):
        return Look.OPAQUE
    if "{" in value and (filled := regex(_FIELD).sub("", value)) != value:
        return look if (look := look_of(filled)) >= Look.OPAQUE else Look.PLACEHOLDER
    rest = regex(_HEX).sub("", value)
    pieces = regex(r"[^\W_]+").findall(rest)
    odd = [piece for piece in pieces if not _is_word(piece)]
    if size := _random_size(odd):
        return Look.RANDOM if size >= 20 else Look.OPAQUE
    if len(rest) < len(value):
        return Look.OPAQUE
    if regex(r"\w[!@#$%^&*+=~?]+\w|\d[!@#$%^&*]|[a-z][@#$%^&*]").search(value):
        return Look.MIXED
    if odd:
        is_numbered = all(_is_word(regex(r"\d{1,4}$").sub("", piece)) for piece in odd)
        return Look.NUMBERED if is_numbered else Look.MIXED
    if " " in value:
        return Look.WORD
    if "/" in value or not _RESOURCE.isdisjoint(pieces) or regex(r"[.-]v\d+$").search(value):
        return Look.NAME
    if len(pieces) < 2:
        return Look.WORD
    return Look.NAME if len(pieces) == 2 and not pieces[1].isdigit() else Look.WORDS


@functools.lru_cache(maxsize=4096)
def _is_word(piece: str) -> bool:
    """Whether it is a number, a technical term, or words that can be pronounced."""
    if piece.isdigit() or regex(_TERM).fullmatch(piece):
        return True
    if not piece.isalpha():
        return False
    words = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(piece) if piece.isascii() else []
    is_choppy = len(words) > 2 and len(piece) < 3.5 * len(words)
    if is_choppy or sum(not _is_syllabic(word) for word in words) > 1:
        return False
    return not any(len(word) > 20 or regex(_NO_WORD).search(word) for word in words)


def _random_size(pieces: list[str]) -> int:
    """How many characters these have, or 0 if they are few or mostly words, as in `Summer2024`."""
    size = sum(map(len, pieces))
    if size < 10:
        return 0
    words = regex(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])").findall(" ".join(pieces))
    in_words = sum(len(word) for word in words if _is_syllabic(word))
    return size if in_words < (0.5 if size < 30 else 0.7) * size else 0


def _is_syllabic(word: str) -> bool:
    """Stricter than `_is_word`, since random text has many short runs of letters."""
    return len(word) < 16 and not regex(_NO_SYLLABLES).search(word)


def reads_as_words(identifier: str) -> bool:
    """Whether it could be a name in a program, such as `httpx.Auth` or `b64decode`."""
    if any(map(_is_syllabic, regex(r"(?<![^\W_])[a-z]{6,}(?![^\W_])").findall(identifier))):
        return True
    if len(regex(r"\d[a-z]+(?=\d)").findall(identifier)) > 1:
        return False
    letters = regex(r"[\W_]+").sub(" ", regex(r"\d").sub("", identifier))
    if (look := look_of(letters)) is not Look.MIXED:
        return look < Look.MIXED
    return any(map(_is_syllabic, regex(r"[A-Za-z][a-z]{3,}").findall(identifier)))


def is_distinctive(value: str) -> bool:
    """Whether masking this value wherever it turns up would spare ordinary words and numbers."""
    look = look_of(value)
    if look not in (Look.NAME, Look.WORD):
        return look > Look.WORD
    if value.isdigit():
        return len(value) >= 12
    return (len(value) >= 20 and "://" not in value) or len(value.split()) >= 3


def continues_word(text: str, start: int) -> bool:
    """Only ASCII counts: Chinese and Japanese put no space before a key or a command."""
    before = text[start - 1 : start]
    return before.isascii() and before.isalnum()
