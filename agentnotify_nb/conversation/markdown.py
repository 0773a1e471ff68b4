"""Markdown as nodes: with no raw HTML, nothing that a browser would fetch, and no hidden target."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .nodes import Element, Node, element

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MAX_STEPS = 6_000  # Of the inline parser. Open brackets make it read the same text many times.
_MAX_CELLS = 3_000  # Short rows are filled up, so a small text can make a huge table.
_MAX_DEPTH = 16  # The parser drops what is nested deeper.
_MARKUP = re.compile(r"[\n\r\\`*_\[<&~]|^[\s#>+\d-]")
# No user name, since `https://good.example@evil.example` reads as another host than it is.
_WEB_ADDRESS = re.compile(r"(?i)https?://[\w.:%\[\]-]+(?:[/?#][!-~]*)?")


class _TooComplex(Exception):
    pass


def render(text: str, mask: Callable[[str], str]) -> list[Node]:
    """`text` is already masked. `mask` is for what escapes and entities turn into."""
    if not _MARKUP.search(text):
        return [element("p", text)] if text else []
    try:
        if _most_cells(text) > _MAX_CELLS:
            raise _TooComplex
        tokens = _parser().parse(text, {"steps": 0})
        return _nodes(tokens, mask if "\\" in text or "&" in text else str)
    except Exception:  # Also a fault of the parser's: a panel that cannot draw denies its prompts.
        return [element("p", text, kind="an-chat-plain")]


def _most_cells(text: str) -> int:
    blocks = (re.split(r"[\r\n]", block) for block in text.split("\n\n") if "|" in block)
    return sum(len(lines) * max(line.count("|") + 1 for line in lines) for lines in blocks)


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _MAX_DEPTH})
    # A reference's definition would not be shown, and `[redacted]: ...` reads as one.
    parser.enable(["table", "strikethrough"]).disable("reference")
    parser.validateLink = lambda url: bool(_WEB_ADDRESS.fullmatch(url))  # type: ignore[method-assign]
    parser.inline.ruler.before("text", "count_steps", _count_step)
    parser.parse("a", {"steps": 0})  # It builds its rule lists on first use, with no lock.
    return parser


def _count_step(state: Any, silent: bool) -> bool:
    state.env["steps"] += 1
    if state.env["steps"] > _MAX_STEPS:
        raise _TooComplex
    return False


def _nodes(tokens: Sequence["Token"], mask: Callable[[str], str]) -> list[Node]:
    stack: list[tuple[Token | None, list[Node]]] = [(None, [])]
    for token in tokens:
        if token.nesting > 0:
            stack.append((token, []))
            if len(stack) > _MAX_DEPTH:
                raise _TooComplex
        elif token.nesting < 0:
            opening, children = stack.pop()
            stack[-1][1].extend(_container(opening or token, children, mask))
        else:
            stack[-1][1].extend(_leaf(token, mask))
    return stack[0][1]


def _container(token: "Token", children: list[Node], mask: Callable[[str], str]) -> list[Node]:
    if token.hidden:  # A paragraph in a tight list.
        return children
    if token.type == "link_open":
        return _link([] if token.markup == "autolink" else children, token, "href", mask)
    if token.type == "heading_open":  # A real heading would enter the notebook's outline.
        return [element("p", element("strong", *children))]
    made: Element = element(token.tag, *children)
    if "start" in token.attrs:
        made[1]["start"] = int(token.attrs["start"])
    if "style" in token.attrs:
        made[1]["align"] = str(token.attrs["style"]).removeprefix("text-align:")
    return [made]


def _leaf(token: "Token", mask: Callable[[str], str]) -> list[Node]:
    if token.type == "inline":
        return _nodes(token.children or (), mask)
    if token.type == "image":
        return _link([f"Image: {mask(token.content)}".rstrip(": ")], token, "src", mask)
    if token.type in ("softbreak", "hardbreak", "hr"):
        return [element(token.tag)]
    if token.type == "code_inline":
        return [element("code", token.content)]
    if token.type in ("fence", "code_block"):
        code = element("pre", token.content.removesuffix("\n"))
        return [element("div", token.info, kind="an-muted"), code] if token.info.strip() else [code]
    return [mask(token.content)] if token.content else []


def _link(label: list[Node], token: "Token", key: str, mask: Callable[[str], str]) -> list[Node]:
    """Only the address itself can be clicked, so no label can stand for another target."""
    address = str(token.attrs[key])
    shown = mask(address)
    is_link = shown == address and _WEB_ADDRESS.fullmatch(address)
    target = element("a", address, href=address) if is_link else shown
    title = [f" {mask(str(token.attrs['title']))}"] if token.attrs.get("title") else []
    if not label or label == [address]:
        return [target, *title]
    return [*label, " (", target, *title, ")"]
