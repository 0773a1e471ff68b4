"""Text for the model about the gate's decisions. Never empty: frameworks take that as approval."""

from collections.abc import Mapping
from typing import Any

from ..events import signature
from ..util.text import shorten

_NO_RETRY = "Do not retry it, and do not try to get the same effect another way."
_REFUSALS = {
    "denied": "A person denied this call to {tool}, so it did not run.",
    "blocked": "The user's policy blocked this call to {tool}, so it did not run.",
    "timed_out": "The request to approve this call to {tool} timed out, so it did not run.",
    "unattended": "This call to {tool} needs a yes and the run is unattended, so it did not run.",
    "stopped": "A person stopped the run, so this call to {tool} did not run.",
    "cancelled": "This call to {tool} was cancelled before it ran.",
}


def refusal(tool_name: str, outcome: str, reason: str) -> str:
    because = f" Reason: {reason}{'' if reason[-1] in '.!?' else '.'}" if reason else ""
    return f"{_REFUSALS[outcome].format(tool=tool_name)}{because} {_NO_RETRY}"


def cut_short(tool_name: str) -> str:
    return f"The run was stopped while {tool_name} was running; it may not have finished."


def repeat_reason(reason: str) -> str:
    again = "The same call was just denied, so nobody was asked again."
    return f"{again} The reason given was: {reason}" if reason else again


def steering_note(text: str) -> str:
    return f"A note from the person who is watching this run: {text}"


def edit_note(tool_name: str, changes: Mapping[str, Any]) -> str:
    changed = shorten(signature("", changes)[1:-1], 4000)
    return (
        f"A person edited this call to {tool_name} before it ran, setting {changed}. "
        "The result is for the edited call. Do not repeat the original."
    )
