"""The buttons on a channel's message. Each is an unguessable token for one answer to one prompt."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from .card import Result, apply_answer
from .prompt import Prompt

NOT_YOURS = Result("forbidden", "You are not on this agent's list of approvers.")
_LABELS = {
    "approval": ("Approve", "Deny"),
    "budget": ("Allow more", "Stop"),
    "result": ("", "Withhold"),  # A channel is not sent the result, so nobody there can pass it.
}


class Button(NamedTuple):
    label: str
    token: str
    style: str  # "primary", "danger" or "".


class _Issued(NamedTuple):
    prompt: Prompt
    message: Mapping[str, Any]
    via: str
    approvers: Collection[str] | None


_issued: dict[str, _Issued] = {}


def issue_buttons(
    prompt: Prompt,
    via: str,
    *,
    is_whole: bool,
    most: int,
    labels: Sequence[str] = (),
    approvers: Collection[str] | None = None,
) -> list[Button]:
    """At most `most` buttons. They can approve or answer only if the message `is_whole` (uncut).

    `labels` has the text of each choice's button, if that is not the choice itself.
    """
    buttons = []
    for label, message, style in _offered(prompt, is_whole, most, labels):
        token = _new_token(prompt)
        _issued[token] = _Issued(prompt, message, via, approvers)
        buttons.append(Button(label, token, style))
    prompt.when_settled(lambda: [_issued.pop(button.token, None) for button in buttons])
    return buttons


def draft_buttons(prompt: Prompt, *, most: int, labels: Sequence[str] = ()) -> list[Button]:
    """The buttons of a whole message, for measuring it. Their tokens answer nothing."""
    offered = _offered(prompt, True, most, labels)
    return [Button(label, _new_token(prompt), style) for label, _, style in offered]


def _offered(
    prompt: Prompt, is_whole: bool, most: int, labels: Sequence[str]
) -> list[tuple[str, dict[str, Any], str]]:
    yes, no = _LABELS.get(prompt.name, ("", "Skip"))
    offered: list[tuple[str, dict[str, Any], str]] = []
    if is_whole and yes:
        offered.append((yes, {"action": "approve"}, "primary"))
    elif is_whole and len(choices := list(prompt.choices or ())) <= most:
        pairs = zip(labels or choices, choices, strict=True)
        offered += ((label, {"action": "answer", "value": choice}, "") for label, choice in pairs)
    offered.append((no, {"action": "deny"}, "danger" if yes else ""))
    return offered[:most]


def _new_token(prompt: Prompt) -> str:
    return f"{prompt.ticket}.{secrets.token_urlsafe(24)}"


def ticket_in(token: str) -> str:
    return token.partition(".")[0]


def press_button(token: str, via: str, user: str | None, name: str | None) -> Result | None:
    """Apply a button. `None` unless this process issued the token to `via` for an open prompt."""
    issued = _issued.get(token)
    if issued is None or issued.via != via:
        return None
    if issued.approvers is not None and user not in issued.approvers:
        return NOT_YOURS
    return apply_answer(issued.prompt, issued.message, name, via)


def forget_all() -> None:
    """After a fork: a child's copy of a prompt must not take an answer meant for its parent."""
    _issued.clear()
