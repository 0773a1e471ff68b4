"""Lays out events as Slack Block Kit, within Slack's size limits.

Text from an agent goes into `plain_text`, in which Slack makes no links or mentions. The text is
also escaped, and lengths are counted after escaping, in UTF-16 units.
"""

import re
from collections.abc import Sequence
from typing import Any

from ..core.prompts.buttons import Button
from .rendering import NOT_WHOLE, RenderedMessage, fit, labelled

MAX_MERGED = 40
MAX_BUTTONS, LABEL = 25, 75
ACTION = "agentnotify_"  # The prefix of our buttons' action ids.
_HEADER, _SECTION, _FIELD, _FIELDS, _FALLBACK = 150, 3000, 2000, 10, 1000
_ARGUMENTS = 30
_LABEL_SHOWN = 24  # Slack takes a longer label, but may draw only about 30 characters.
# Slack has an undocumented limit on all blocks (https://github.com/slackapi/bolt-js/issues/2509).
_BUDGET = 9000
_BROADCAST = re.compile(r"@(?=(?:channel|here|everyone)\b)", re.IGNORECASE)

Block = dict[str, Any]


def escape(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _BROADCAST.sub("@\u200b", text)  # Legacy webhooks turn a bare @here into a ping.


def _within(text: str, limit: int) -> str:
    return escape(fit(text, limit, _length))


def _length(text: str) -> int:
    return len(escape(text).encode("utf-16-le")) // 2


def _non_empty(text: str) -> str:
    return text.strip() or "(no text)"  # Slack refuses an empty text.


def plain(text: str, limit: int) -> Block:
    return {"type": "plain_text", "text": _within(_non_empty(text), limit), "emoji": False}


def section(text: str, limit: int = _SECTION, *, expand: bool = False) -> Block:
    """Without `expand`, Slack may fold the text behind "see more"."""
    return {"type": "section", "text": plain(text, limit), **({"expand": True} if expand else {})}


def _share(texts: Sequence[str], budget: int) -> int:
    """A limit for each text. Short ones are shown in full, and long ones share the rest."""
    limit = _FIELD
    while limit > 100 and sum(min(_length(text), limit) for text in texts) > budget:
        limit = limit * 3 // 4
    return limit


def _fields(pairs: Sequence[tuple[str, str]], budget: int) -> list[Block]:
    texts = [f"{name}: {value}" for name, value in pairs]
    limit = _share(texts, budget)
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
    is_uncut = all(_length(text) <= limit for text, limit in _asked(rendered))
    return rendered.is_whole and is_uncut and len(rendered.arguments) <= _ARGUMENTS


def fits_a_button(label: str) -> bool:
    return len(label.encode()) <= _LABEL_SHOWN and _length(label) <= LABEL


def _actions(buttons: Sequence[Button]) -> list[Block]:
    elements = []
    for number, button in enumerate(buttons):
        text = plain(button.label, LABEL)
        element = {"type": "button", "action_id": f"{ACTION}{number}", "text": text}
        style = {"style": button.style} if button.style else {}
        elements.append({**element, "value": button.token, **style})
    return [{"type": "actions", "elements": elements}] if elements else []


def message_of(
    renderings: Sequence[RenderedMessage], link: str | None, buttons: Sequence[Button] = ()
) -> dict[str, Any]:
    last = renderings[-1]
    title = last.title if len(renderings) == 1 else f"{len(renderings)} updates"
    one = _prompt if last.is_prompt else _one
    body = one(last) if len(renderings) == 1 else _merged(renderings)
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
    facts = rendered.facts or [("Time", rendered.when)]
    blocks = [section(rendered.message), *_fields(facts, 1500)]
    if rendered.cause and rendered.cause not in rendered.message:
        blocks.append(section(f"Cause: {rendered.cause}"))
    return blocks


def _prompt(rendered: RenderedMessage) -> list[Block]:
    """What is asked is never in `fields`, since `expand` is documented only for `text`."""
    blocks = [section(text, limit, expand=True) for text, limit in _asked(rendered)]
    if rendered.is_custom or (rendered.arguments and _length(rendered.message) <= 1000):
        blocks.insert(0, section(rendered.message, 1500, expand=True))
    if not shows_whole(rendered):
        blocks.append(section(NOT_WHOLE, expand=True))
    facts = [pair for pair in rendered.facts if pair[0] not in ("Question", "Why")]
    return [*blocks, *_fields([*rendered.origin, *facts], 900)]


def _asked(rendered: RenderedMessage) -> list[tuple[str, int]]:
    """Each text that a person must read before a yes, with its limit."""
    if not rendered.tool_name:
        _, listed = rendered.button_labels(fits_a_button)
        question = labelled("Question", rendered.fact("Question"))
        texts = [question, listed] if rendered.is_custom or listed else [rendered.message]
        return [(text, _SECTION) for text in texts if text]
    arguments = [labelled(*pair) for pair in rendered.arguments[:_ARGUMENTS]]
    if (left_out := len(rendered.arguments) - _ARGUMENTS) > 0:
        arguments.append(f"…: {left_out} more arguments")
    limit, why = _share(arguments, 4500), rendered.fact("Why")
    return [
        *([(labelled("Why", why), 1500)] if why else []),
        (labelled("Tool", rendered.tool_name), 500),
        *((text, limit) for text in arguments),
    ]


def _merged(renderings: Sequence[RenderedMessage]) -> list[Block]:
    limit = min(_SECTION, _BUDGET // len(renderings))
    return [section(f"{rendered.title}\n{rendered.text()}", limit) for rendered in renderings]
