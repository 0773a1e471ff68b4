"""Formatting text for display. Untrusted text must not move the cursor, or hide or reorder text."""

import re

# Unicode calls these printable, yet they draw nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
_UNUSUAL = re.compile(r"[^\t\n -~]")
_EMOJI_JOINERS = "\u200d\ufe0f"


def visible(text: str, *, keep_emoji: bool = False) -> str:
    """Spell out control, invisible and direction-changing characters as Python escapes."""

    def spell(match: re.Match[str]) -> str:
        char = match[0]
        if keep_emoji and char in _EMOJI_JOINERS:
            return char
        if char.isprintable() and not _BLANK.match(char):
            return char
        return char.encode("unicode_escape").decode()

    return _UNUSUAL.sub(spell, text)


def one_line(text: str) -> str:
    """`visible`, with line breaks spelt out too, so that the text cannot forge a second line."""
    return visible(text, keep_emoji=True).replace("\n", "\\n")


def encodable(text: str) -> str:
    """With each lone surrogate spelt out, since JSON in UTF-8 cannot hold one."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, ending in an ellipsis if any were cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    """`1 step`, `1,200 steps`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
