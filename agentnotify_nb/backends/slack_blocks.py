"""Lays out events as Slack Block Kit, within Slack's size limits.

Text from an agent goes into `plain_text`, in which Slack makes no links or mentions. The text is
also escaped, and lengths are counted after escaping, in UTF-16 units.
"""

import re
from collections.abc import Sequence
from typing import Any

from ..core.prompts.buttons import Button
from ..core.util.text import visible
from .rendering import NOT_WHOLE, RenderedMessage, fit

MAX_MERGED = 40
MAX_BUTTONS, LABEL = 25, 75
ACTION = "agentnotify_"  # The prefix of our buttons' action ids.
_HEADER, _SECTION, _FIELD, _FIELDS, _FALLBACK = 150, 3000, 2000, 10, 1000
_ARGUMENTS = 30
# Slack has an undocumented limit on all blocks (https://github.com/slackapi/bolt-js/issues/2509).
_BUDGET = 9000
_BROADCAST = re.compile(r"@(?=(?:channel|here|everyone)\b)", re.IGNORECASE)

Block = dict[str, Any]


def escape(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _BROADCAST.sub("@\u200b", text)  # Legacy webhooks turn a bare @here into a ping.


def _within(text: str, limit: int) -> str:
    return escape(fit(text, limit, lambda part: len(escape(part).encode("utf-16-le")) // 2))


def _non_empty(text: str) -> str:
    return text.strip() or "(no text)"  # Slack refuses an empty text.


def plain(text: str, limit: int) -> Block:
    return {"type": "plain_text", "text": _within(_non_empty(text), limit), "emoji": False}


def section(text: str, limit: int = _SECTION) -> Block:
    return {"type": "section", "text": plain(text, limit)}


def _fields(pairs: Sequence[tuple[str, str]], budget: int) -> list[Block]:
    """Short values are shown in full, and long values share the rest of the budget."""
    texts = [f"{name}: {value}" for name, value in pairs]
    limit = _FIELD
    while limit > 100 and sum(min(len(escape(text)), limit) for text in texts) > budget:
        limit = limit * 3 // 4
    fields = [plain(text, limit) for text in texts]
    starts = range(0, len(fields), _FIELDS)
    return [{"type": "section", "fields": fields[start : start + _FIELDS]} for start in starts]


def _context(words: str, link: str | None) -> Block:
    elements = [plain(words, 300)]
    if link is not None and len(link) < 2000:
        target = escape(link).replace("|", "%7C")
        elements.append({"type": "mrkdwn", "text": f"<{target}|Open>", "verbatim": True})
    return {"type": "context", "elements": elements}


def shows_whole(rendered: RenderedMessage) -> bool:
    """Whether a prompt's message shows everything that a person needs to approve it."""
    if rendered.arguments:
        shown = [field["text"] for block in _arguments(rendered) for field in block["fields"]]
        whole = [f"{name}: {value}" for name, value in rendered.arguments]
    else:
        shown, whole = [section(_body_text(rendered))["text"]["text"]], [_body_text(rendered)]
    return rendered.is_whole and shown == [escape(_non_empty(text)) for text in whole]


def fits_a_button(label: str) -> bool:
    return bool(plain(visible(label), LABEL)["text"] == escape(_non_empty(visible(label))))


def _actions(buttons: Sequence[Button]) -> list[Block]:
    elements = []
    for number, button in enumerate(buttons):
        text = plain(visible(button.label), LABEL)
        element = {"type": "button", "action_id": f"{ACTION}{number}", "text": text}
        style = {"style": button.style} if button.style else {}
        elements.append({**element, "value": button.token, **style})
    return [{"type": "actions", "elements": elements}] if elements else []


def message_of(
    renderings: Sequence[RenderedMessage], link: str | None, buttons: Sequence[Button] = ()
) -> dict[str, Any]:
    last = renderings[-1]
    title = last.title if len(renderings) == 1 else f"{len(renderings)} updates"
    body = _one(last) if len(renderings) == 1 else _merged(renderings)
    header = {"type": "header", "text": plain(title, _HEADER)}
    summary = f"{title}\n{last.message}".strip()
    return {
        "text": _within(summary, _FALLBACK),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [header, *body, *_actions(buttons), _context(last.when, link)],
    }


def _one(rendered: RenderedMessage) -> list[Block]:
    facts = [pair for pair in rendered.facts if pair[0] != "Question"] or [("Time", rendered.when)]
    blocks = [section(_body_text(rendered)), *_fields(facts, 1500)]
    if rendered.cause and rendered.cause not in rendered.message:
        blocks.append(section(f"Cause: {rendered.cause}"))
    if rendered.arguments:
        blocks += [{"type": "divider"}, *_arguments(rendered)]
    if rendered.is_prompt and not shows_whole(rendered):
        blocks.append(section(NOT_WHOLE))
    return blocks


def _body_text(rendered: RenderedMessage) -> str:
    """The message, plus the prompt's question if a custom formatter left that out."""
    question = dict(rendered.facts).get("Question", "")
    return rendered.message if question in rendered.message else f"{rendered.message}\n{question}"


def _arguments(rendered: RenderedMessage) -> list[Block]:
    left_out = len(rendered.arguments) - _ARGUMENTS
    more = [("…", f"{left_out} more arguments")] if left_out > 0 else []
    return _fields([*rendered.arguments[:_ARGUMENTS], *more], 4500)


def _merged(renderings: Sequence[RenderedMessage]) -> list[Block]:
    limit = min(_SECTION, _BUDGET // len(renderings))
    return [section(f"{rendered.title}\n{rendered.text()}", limit) for rendered in renderings]
