"""Lays out a message for an Apprise service, so that an agent's text is not read as markup."""

import re
from typing import Any

from .rendering import RenderedMessage, fit

_TITLE = 100
# Apprise sends these the text unescaped, and they draw it as Markdown. They differ on backslashes,
# but each has code blocks. These are the names of Apprise's classes, less "Notify".
_DRAW_MARKDOWN = frozenset(
    {"Discord", "Fluxer", "HumHub", "Mattermost", "Misskey", "NextcloudTalk", "Revolt", "Ryver"}
    | {"ServerChan", "Zulip"}
)
_MENTION = r"(?<![A-Za-z0-9])@(?=[\w*])|@(?=(?:channel|here|everyone|room|all)\b)|<(?=[!@])"
_IN_A_BLOCK = re.compile(rf"{_MENTION}|`(?=`)", re.IGNORECASE)
# A link with a label or its definition, a tag or a comment, a spoiler, and an entity.
_MARKUP = r"\](?=[(:])|<(?=[a-z/#?])|\|(?=\|)|&(?=#?\w{1,32};)"
_ANYWHERE = re.compile(rf"{_MENTION}|{_MARKUP}", re.IGNORECASE)


def title_and_body(service: Any, rendered: RenderedMessage, url: str | None) -> tuple[str, str]:
    """What to give Apprise as plain text. It escapes that for a service of another format."""
    from apprise.conversion import convert_between

    target, link = service.resolve_format("text"), f"\n{url}" if url else ""
    title = fit(_broken_up(rendered.title), _TITLE)
    classes = {each.__name__.removeprefix("Notify") for each in type(service).__mro__}
    is_block = target == "text" and not classes.isdisjoint(_DRAW_MARKDOWN)
    # Apprise puts the title at the start of the body for these, and it counts towards the limit.
    shares_room = not service.title_maxlen or service.overflow_amalgamate_title
    heading = ""
    if is_block and shares_room:
        heading, title = f"{fit(rendered.title, _TITLE)}\n", ""

    def body(text: str) -> str:
        if is_block:
            return f"```\n{_broken_up(heading + text, _IN_A_BLOCK)}\n```{link}"
        return _broken_up(text) + link

    def size(text: str) -> int:
        sent = f"# {title}\r\n{body(text)}" if shares_room else body(text)
        if target == "markdown":
            sent = convert_between("text", target, sent)  # type: ignore[no-untyped-call]
        return len(sent)

    text, _ = rendered.text_within(max(service.body_maxlen, size("") + 40), size)
    return title, body(text or "(no text)")


def _broken_up(text: str, markup: re.Pattern[str] = _ANYWHERE) -> str:
    """A zero-width space inside markup disables it in any dialect, and leaves it readable."""
    return markup.sub(lambda match: f"{match[0]}\u200b", text)
