"""An entry's wording as nodes, for a page or for static HTML, and as lines for a terminal."""

from collections.abc import Callable, Iterator

from ..core.util.text import count, one_line, shorten, visible
from . import markdown
from .nodes import Element, element
from .wording import Wording

_INLINE_LIMIT = 240  # A longer value, or one of several lines, is folded.
_SUMMARY_LIMIT = 80


def as_element(wording: Wording, mask: Callable[[str], str], value_limit: int) -> Element:
    """Of an argument or a result, `value_limit` characters are kept."""
    is_step = wording.kind == "step"
    title = (
        element("b", wording.title, kind="" if is_step else "an-muted") if wording.title else None
    )
    detail = _code(wording.detail) if wording.detail else None
    status = element("em", wording.status, kind="an-state", tone=wording.tone)
    first = element("div", title, detail, *((" ", status) if wording.status else ()))
    return element(
        "div",
        first if title or detail else None,
        *markdown.render(wording.markdown, mask),
        element("div", wording.remark, kind="an-muted") if wording.remark else None,
        *(_fact(label, text, value_limit) for label, text in wording.facts),
        kind="an-chat-step" if is_step else "an-chat-message",
    )


def heading_element(heading: str) -> Element:
    return element("div", element("span", heading, kind="an-muted"), kind="an-chat-heading")


def _code(text: str) -> Element:
    return element("code", text, kind="an-chat-inline")


def _fact(label: str, text: str, limit: int) -> Element:
    name = element("span", f"{label}: ", kind="an-muted")
    if len(text) <= _INLINE_LIMIT and "\n" not in text.rstrip("\n"):
        return element("div", name, _code(text.rstrip("\n")))
    lines = text.strip().split("\n")
    size = count(len(lines), "line") if len(lines) > 1 else count(len(text), "character")
    start = _code(shorten(lines[0], _SUMMARY_LIMIT))
    summary = element("summary", name, start, element("span", f" ({size})", kind="an-muted"))
    more = f"… ({count(len(text) - limit, 'more character')})" if len(text) > limit else ""
    return element("details", summary, element("pre", text[:limit] + more))


def as_lines(wording: Wording) -> Iterator[str]:
    """Only the first line begins at the margin, so no text can pass for another entry."""
    status = f" [{wording.status}]" if wording.status else ""
    is_step = wording.kind == "step"
    first = one_line(f"{'> ' if is_step else ''}{wording.title}{wording.detail}{status}")
    facts = [f"{label}: {text}" for label, text in wording.facts]
    if not wording.title and facts:
        first, *rest = _lines(f"> {facts.pop(0)}")
        yield first
        yield from (f"    | {line}" for line in rest)
    else:
        yield first if is_step else f"{first}:"
    yield from (f"    {line}".rstrip() for line in _lines(wording.markdown))
    for text in (wording.remark, *facts):
        yield from (f"    {'| ' if at else ''}{line}" for at, line in enumerate(_lines(text)))


def _lines(text: str) -> list[str]:
    return visible(text.strip("\n"), keep_emoji=True).split("\n") if text else []
