"""A view (see `core/previews/view.py`) as lines of text for a terminal."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from ..core.previews.view import View
from ..core.util.text import count, one_line, shorten, visible

_STYLES = {"keyword": "35", "string": "32", "number": "36", "name": "1", "comment": "3"}
_SIGNS = {"+": "32", "-": "31", "@": "1", " ": ""}
_ROWS = 5  # Of a table, until it is shown whole.
_CELL_WIDTH = 30


def lines_of(view: View, *, color: bool = False, whole: bool = False) -> list[str]:
    """Lines without a break or any control character, but for the escape codes of `color`.

    Only unchanged lines and a table's later rows are left out, and with `whole` nothing is.
    Each line may begin with the agent's text, so the caller must put a prefix before it.
    """
    lines = [one_line(text) for text in (_heading(view), *view.get("notes", ())) if text]
    match view["kind"]:
        case "code":
            lines += _code(view["tokens"], color)
        case "diff":
            lines += _diff(view, color, whole)
        case "table":
            lines += _table(view, whole)
        case "image" if "source" in view:
            lines.append(one_line(view["source"]) if whole else "… its bytes are not shown …")
        case "group":
            for inner in view["views"]:
                lines += lines_of(inner, color=color, whole=whole)
    return lines


def is_folded(view: View) -> bool:
    """Whether `lines_of` gives more with `whole`."""
    if view["kind"] == "table":
        return _table(view, whole=True) != _table(view, whole=False)
    has_fold = any(block.get("is_folded") for block in view.get("blocks", ()))
    return has_fold or "source" in view or any(map(is_folded, view.get("views", ())))


def _heading(view: View) -> str:
    title: str = view.get("title", "")
    match view["kind"]:
        case "note":
            return str(view["text"])
        case "diff" if title:
            return f"{title} (+{view['added']:,} -{view['removed']:,})"
        case "table":
            return f"{count(view['row_count'], 'row')}, {count(view['column_count'], 'column')}"
        case "image":
            return f"{title}, which a terminal cannot show"
    return title


def _painted(text: str, code: str) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if code and text else text


def _code(tokens: Sequence[Sequence[str]], color: bool) -> list[str]:
    pieces = []
    for style, text in tokens:
        code = _STYLES.get(style, "") if color else ""
        pieces.append("\n".join(_painted(line, code) for line in visible(text).split("\n")))
    return "".join(pieces).split("\n")


def _diff(view: View, color: bool, whole: bool) -> Iterator[str]:
    old = new = 1
    width = len(str(sum(len(block["lines"]) for block in view["blocks"])))
    for block in view["blocks"]:
        sign, lines = block["sign"], block["lines"]
        if block.get("is_folded") and not whole:
            yield f"… {count(len(lines), 'unchanged line')} …"
        else:
            for number, line in enumerate(lines, old if sign == "-" else new):
                margin = f"{number:>{width}} " if view["is_numbered"] else ""
                yield from _diff_line(margin, sign, line, color)
        old, new = old + len(lines) * (sign != "+"), new + len(lines) * (sign != "-")


def _diff_line(margin: str, sign: str, line: Any, color: bool) -> Iterator[str]:
    """Changed words are in reverse video, or without `color` have a line of carets below."""
    pieces = [visible(piece) for piece in ([line] if isinstance(line, str) else line)]
    pieces[1::2] = [piece.replace("\t", "\\t") for piece in pieces[1::2]]
    start = "" if sign == "@" else f"{sign} "
    if color:
        codes = (_SIGNS[sign], f"{_SIGNS[sign]};7")
        painted = (_painted(piece, codes[at % 2]) for at, piece in enumerate(pieces))
        yield margin + _painted(start, codes[0]) + "".join(painted)
        return
    yield margin + start + "".join(pieces)
    if any(pieces[1::2]):
        carets = (_underline(piece, " ^"[at % 2]) for at, piece in enumerate(pieces))
        yield (" " * len(margin + start) + "".join(carets)).rstrip()


def _underline(text: str, mark: str) -> str:
    return "\t".join(mark * _width(part) for part in text.split("\t"))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.combining(char) > 0 for char in text)


def _table(view: View, whole: bool) -> list[str]:
    rows = view["rows"] if whole else view["rows"][:_ROWS]
    cells = [[_cell(text, whole) for text in row] for row in (view["columns"], *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded = (it + " " * (width - _width(it)) for it, width in zip(row, widths, strict=True))
        lines.append("  ".join(padded).rstrip())
    columns = len(view["columns"]) - view["has_index"]
    more = {
        "more row": view["row_count"] - len(rows),
        "more column": view["column_count"] - columns,
    }
    if hidden := [count(number, noun) for noun, number in more.items() if number]:
        lines.append(f"… {' and '.join(hidden)} …")
    return lines


def _cell(text: str, whole: bool) -> str:
    text = one_line(text).replace("\t", "\\t")
    return text if whole else shorten(text, _CELL_WIDTH)
