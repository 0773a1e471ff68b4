"""A text as lines that are compared by their real text, and shown masked."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ...redaction.secrets import MASK, Masker
from ...tools.masked_text import hidden_values
from ...util.text import encodable


class Secret(NamedTuple):
    """A masked part of a line."""

    value: str


# A line with a secret has visible text and secrets by turns, starting and ending with text.
Line: TypeAlias = str | tuple[str | Secret, ...]


class Lines(NamedTuple):
    lines: list[Line]  # Without their "\n".
    keys: list[str]  # The real text of each line.
    ends_in_break: bool

    @classmethod
    def of_argument(cls, shown: str, real: Any, masker: Masker) -> "Lines":
        """Masked exactly as `shown` is, so that a view hides no more or less than plain text."""
        if MASK not in shown or not isinstance(real, str) or shown == real:
            return cls._of([shown], [])
        between, values = shown.split(MASK), hidden_values(shown, encodable(real), masker)
        # If it is unclear what each mask hides, they count as changed whenever the text is.
        return cls._of(between, values or [str(hash(real))] * (len(between) - 1))

    @classmethod
    def of_text(cls, text: str, masker: Masker) -> "Lines":
        """For a text that is no part of the call, and so is masked in full."""
        text = encodable(text)
        spans = masker.spans(text)
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        between = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        return cls._of(between, [text[start:end] for start, end in spans])

    @classmethod
    def _of(cls, between: Sequence[str], values: Sequence[str]) -> "Lines":
        keys = "".join(map("".join, zip(between, [*values, ""], strict=True))).split("\n")
        lines: list[Line] = _masked_lines(between, values) if values else [*keys]
        ends_in_break = len(keys) > 1 and keys[-1] == ""
        if keys[-1] == "":
            del keys[-1], lines[-1]
        return cls(lines, keys, ends_in_break)


def _masked_lines(between: Sequence[str], values: Sequence[str]) -> list[Line]:
    """A secret of several lines is masked on each, so that line numbers stay true."""
    lines: list[Line] = []
    parts: list[str | Secret] = []
    for text, value in zip(between, [*values, None], strict=True):
        first, *later = text.split("\n")
        parts.append(first)
        if later:
            lines += [tuple(parts) if len(parts) > 1 else first, *later[:-1]]
            parts = [later[-1]]
        for number, piece in enumerate(() if value is None else value.split("\n")):
            if number:
                lines.append((*parts, ""))
                parts = [""]
            parts.append(Secret(piece))
    return [*lines, tuple(parts) if len(parts) > 1 else str(parts[0])]


def shown(line: Line) -> str:
    if isinstance(line, str):
        return line
    return "".join(MASK if isinstance(part, Secret) else part for part in line)


def secrets_in(lines: Iterable[Line]) -> list[Secret]:
    masked = (line for line in lines if not isinstance(line, str))
    return [part for line in masked for part in line if isinstance(part, Secret)]
