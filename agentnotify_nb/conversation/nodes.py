"""A tree of elements and text, as JSON. A page makes DOM nodes of it, and `to_html` static HTML."""

import re
from html import escape
from typing import Any

from ..core.util.text import visible

Element = list[Any]  # The tag, the attributes, and then each child.
Node = str | Element

# In VS Code, the theme's text moved towards black or white, whichever its ground is not, so that a
# faint theme can still be read. Elsewhere the variable is undefined, and the colour is inherited.
STRONG_TEXT = (
    "color:color-mix(in srgb,currentColor 55%,"
    "oklch(from var(--vscode-editor-background) clamp(0,(.6 - l)*999,1) 0 0))"
)
_LINE = "1px solid #8884"
_CODE = "color:inherit;background:none;font-size:12px;white-space:pre-wrap;overflow-wrap:anywhere"
# By class, or else by tag. They are optional, since GitHub and untrusted notebooks strip them.
_STYLES = {
    "an-muted": "opacity:.8",
    "an-chat-heading": f"margin:8px 0 2px;border-bottom:{_LINE}",
    "an-chat-message": "margin:6px 0",
    "an-chat-step": f"margin:4px 0;padding-left:8px;border-left:{_LINE}",
    "an-chat-inline": f"{_CODE};padding:0",
    "an-chat-plain": "white-space:pre-wrap",
    "a": "color:inherit;text-decoration:underline",
    "blockquote": "background:none",
    "code": "color:inherit;background:#8882",
    "p": "margin:0 0 4px",
    "pre": f"{_CODE};margin:2px 0 4px 8px",
    "table": "margin:4px 0",
    "summary": "display:list-item;cursor:pointer",
}
_EMPTY = ("br", "hr")
_MATH = re.compile(r"[$\\]")


def element(tag: str, *children: Node | None, kind: str = "", **attributes: object) -> Element:
    """`kind` is its class. Empty children are left out."""
    return [tag, {**attributes, "class": kind} if kind else attributes, *filter(None, children)]


def to_html(node: Node, *, is_code: bool = False) -> str:
    if isinstance(node, str):
        text = escape(visible(node, keep_emoji=True), quote=False)
        # MathJax skips code, and finds no delimiter that is in an element of its own.
        return text if is_code else _MATH.sub(r"<span>\g<0></span>", text)
    tag, attributes, *children = node
    if tag in _EMPTY:
        return f"<{tag}>"
    shown = {name: attributes[name] for name in ("href", "start") if name in attributes}
    if tag == "a":
        shown |= {"target": "_blank", "rel": "noopener noreferrer"}
    if style := _STYLES.get(attributes.get("class", tag)):
        shown["style"] = style
    if tag in ("th", "td"):
        shown["style"] = f"text-align:{attributes.get('align', 'left')}"
    opening = "".join(f' {name}="{escape(str(value))}"' for name, value in shown.items())
    inner = "".join(to_html(child, is_code=is_code or tag in ("code", "pre")) for child in children)
    return f"<{tag}{opening}>{inner}</{tag}>"
