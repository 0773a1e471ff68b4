"""Masking a text that is still arriving. What more text could make a secret is held back."""

import math
import re
from collections.abc import Iterable, Iterator

from ..util.text import encodable
from . import commands, secrets
from .known import distinctive_parts
from .rules import fold
from .secrets import Masker
from .values import LONGEST_SECRET, MASK, Span, regex

# With the stems of names and a command's flags, all that a secret with a space in it can follow.
_HINTS = r"identified |login|getconnection|securestring|echo |printf |sudo "
_UNFINISHED_WORD = r"[!-~]*(?:\S*:)?[!-~]*"  # Read backwards. Some scripts have no spaces.
_RANDOM = "q7Zx2Kv9Jw4Xp8Qz3Vk6Wj5Rb1Tn0Gm7Hd2Fc9Lx4"
_MATCHES_LINE_BREAK = r"\\[snrWDxuUN0-7]|\[\^|\(\?[a-z]*s|[\x00-\n]|\\t-"
_KNOWN_START = 4  # A known value is looked for by this many characters.


class StreamedText:
    """The first `limit` characters of a text that comes in pieces. One thread may `add`."""

    def __init__(self, masker: Masker, limit: int) -> None:
        self.size = 0
        self.settled = 0  # How many characters had been released at the last `masked`.
        self._masker, self._limit = masker, limit
        self._pieces: list[str] = []
        self._cached: tuple[int, object, str] = (0, None, "")

    def add(self, piece: str) -> None:
        if (room := self._limit + LONGEST_SECRET - self.size) > 0:
            self._pieces.append(piece[:room])
        self.size += len(piece)

    def masked(self, enough: float = math.inf) -> str:
        """The text so far, up to where a secret may have begun. More than `enough` is optional."""
        pieces, masking = self._pieces[:], (self._masker.known, secrets.config.rules)
        read, masked_by, text = self._cached
        if masked_by != masking or (read < len(pieces) and self.settled < enough):
            text = self._mask("".join(pieces))
            self._cached = len(pieces), masking, text
        return text

    def _mask(self, text: str) -> str:
        spans = self._masker.spans(text)
        # As in an event, a value that is secret in one place is secret in every other.
        found = {part for start, end in spans for part in distinctive_parts(text[start:end])}
        spans += (match.span() for part in found for match in re.finditer(re.escape(part), text))
        known = (*secrets.config.known.origins, *found)
        end = min(self._limit, _before_open_value(text, self._masker), *_known_starts(text, known))
        self.settled = end = max(self.settled, end)
        masked = "".join(_pieces(text[:end], sorted(spans)))
        return encodable(masked)


def _before_open_value(text: str, masker: Masker) -> int:
    """Where a value that is secret by its shape or its name may have begun, and not yet ended."""
    rules = secrets.config.rules
    if any(map(_may_span_lines, rules.patterns)):
        return 0  # `re` cannot say whether a text is the start of a match.
    folded = fold(text).decode()
    is_hinted = regex(f"{rules.stems()}|{_HINTS}").search(folded) or commands.may_be_in(text)
    if not (is_hinted or rules.patterns):
        word = regex(_UNFINISHED_WORD).match(text[::-1])
        return len(text) - (word.end() if word else 0)
    lines = text[: text.rfind("\n") + 1]
    return min(len(lines), _open_private_key(lines), *_open_across_lines(lines, masker))


def _may_span_lines(pattern: re.Pattern[str]) -> bool:
    return bool(pattern.flags & re.DOTALL or regex(_MATCHES_LINE_BREAK).search(pattern.pattern))


def _open_private_key(lines: str) -> int:
    """A key's last line is short, and counts as part of it only once the end marker follows."""
    last_end = lines.rfind("-----END")
    after = 0 if last_end < 0 else lines.find("-----", last_end + len("-----END")) + 1
    begin = regex(r"PRIVATE KEY(?: BLOCK)?-----").search(lines, max(after, last_end))
    return begin.end() if begin else len(lines)


def _open_across_lines(lines: str, masker: Masker) -> Iterator[int]:
    """The starts of values that would be masked if they went on at random, as in an open quote."""
    body = lines.rstrip("\r\n")
    for start, end in masker.spans(f"{body}{_RANDOM}'\""):
        if start <= len(body) < end:
            yield start


def _known_starts(text: str, values: Iterable[str]) -> Iterator[int]:
    """Each place from which the rest of the text is the start of one of these values."""
    yield len(text)
    tails = tuple(text[-size:] for size in range(_KNOWN_START - 1, 0, -1))
    for value in values:
        if value.startswith(tails):
            yield len(text) - next(len(tail) for tail in tails if value.startswith(tail))
        at = max(0, len(text) - len(value)) - 1
        while (at := text.find(value[:_KNOWN_START], at + 1)) >= 0:
            if value.startswith(text[at:]):
                yield at
                break


def _pieces(text: str, spans: list[Span]) -> Iterator[str]:
    position = 0
    for start, end in spans:
        if position <= start < len(text):
            yield text[position:start] + MASK
        if start < len(text):
            position = max(position, end)
    yield text[position:]
