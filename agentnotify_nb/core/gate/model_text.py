"""Text for the model about the gate's decisions. Never empty: frameworks take that as approval."""

from collections.abc import Mapping
from typing import Any

from ..events import signature
from ..util.text import shorten

# The history knows these two refusals by their text, since a record has no field for them.
CHANGED = " changed while the prompt was open."
UNREVIEWABLE = "Nobody can review its arguments"

_NO_RETRY = "Do not retry it, and do not try to get the same effect another way."
_REFUSALS = {
    "denied": "A person denied this call to {tool}, so it did not run.",
    "blocked": "The user's policy blocked this call to {tool}, so it did not run.",
    "timed_out": "The request to approve this call to {tool} timed out, so it did not run.",
    "unattended": "This call to {tool} needs a yes and the run is unattended, so it did not run.",
    "stopped": "A person stopped the run, so this call to {tool} did not run.",
    "cancelled": "This call to {tool} was cancelled before it ran.",
    "invalid": "This call to {tool} is invalid, so it did not run.",
}


def _because(reason: str) -> str:
    return f" Reason: {reason}{'' if reason[-1] in '.!?' else '.'}" if reason else ""


def refusal(tool_name: str, outcome: str, reason: str, *, may_retry: bool = False) -> str:
    because = _because(reason)
    advice = "Correct the call and try again." if outcome == "invalid" else _NO_RETRY
    advice = "You may make the call again." if may_retry else advice
    return f"{_REFUSALS[outcome].format(tool=tool_name)}{because} {advice}"


def withheld(tool_name: str, cause: str, reason: str = "") -> str:
    because = _because(reason)
    return (
        f"This call to {tool_name} did run, but its result is withheld from you, as {cause}."
        f"{because} Do not repeat the call, and do not try to get the result another way."
    )


def given_as_error(tool_name: str, text: str) -> str:
    """For a value that a protocol can carry only as an error."""
    return f"This is not a failure. Take the following as the result of {tool_name}:\n{text}"


def cut_short(tool_name: str) -> str:
    return f"The run was stopped while {tool_name} was running; it may not have finished."


def unknown_end(tool_name: str) -> str:
    return f"The run was stopped before this call to {tool_name} returned; it may not have run."


def result_lost(tool_name: str) -> str:
    return f"{tool_name} finished, but the run was stopped before its result was kept."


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
