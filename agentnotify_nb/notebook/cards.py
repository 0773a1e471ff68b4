"""A prompt as the page's card, and the card's buttons as answers."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..core.edits import fields_for, parse_typed
from ..core.interrupts import Prompt
from ..delivery.dialogue import user_name
from .rows import decided


def card_for(prompt: Prompt) -> dict[str, Any]:
    return {
        "ticket": prompt.ticket,
        "agent": prompt.agent,
        "tool": prompt.tool_name,
        "reason": prompt.reason,
        "fields": [asdict(field) for field in fields_for(prompt.shown)],
        "choices": None if prompt.choices is None else list(prompt.choices),
        "remaining": prompt.remaining,
    }


def outcome_of(prompt: Prompt) -> str:
    answer = prompt.answer
    return decided(answer.outcome, answer.by, answer.via, "") if answer else ""


def press(prompt: Prompt, message: Mapping[str, Any]) -> None:
    """Do what a button says. Raises `ValueError` with words for the card."""
    interrupt, action = prompt.interrupt, message["action"]
    by, via = user_name(), "notebook"
    if action in ("approve", "always"):
        typed = {name: str(text) for name, text in message.get("edits") or ()}
        interrupt.approve(parse_typed(typed, prompt.shown), action == "always", by=by, via=via)
    elif action == "deny":
        interrupt.deny(message.get("reason", ""), by=by, via=via)
    elif action == "stop":
        interrupt.stop(message.get("reason", ""), by=by, via=via)
    elif action == "answer":
        interrupt.answer(message["value"], by=by, via=via)
    else:
        raise ValueError(f"There is no action {action!r}.")
