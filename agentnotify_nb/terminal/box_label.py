"""The start of an input box's label, saying what is asked. VS Code shows it far from the cell."""

import json
import re
from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from ..core.prompts.prompt import Prompt
from ..core.tools.edits import fields_for
from ..core.util.text import shorten, visible

_LIMIT = 240
_NAME_LIMIT = 60
# VS Code draws `$(name)` as an icon, and `[words](address)` as a link that can run a command.
_MARKUP = re.compile(r"(?<=[$\]])\(")
_IN_PART = "NOT ALL OF IT IS SHOWN HERE: read it in the cell's output first."


@runtime_checkable
class StandsApart(Protocol):
    """A console whose label may be shown without the text that was written before it."""

    stands_apart: bool


def subject_of(prompt: Prompt, edits: Mapping[str, str]) -> str:
    """Who asks what, on one line. `edits` are the typed arguments, masked."""
    who = shorten(plain(prompt.agent or "Your code"), _NAME_LIMIT)
    if prompt.tool_name is None:
        return f"{who} asks: {_fitted(_question(prompt), is_exact=True)} "
    call = f"{prompt.tool_name}({', '.join(_arguments(prompt, edits))})"
    # A page draws several spaces as one, which could change what code means.
    shown = _fitted(call, is_exact="  " not in call)
    if prompt.result is not None:
        return f"{who} ran {shown}, and its result needs a review. "
    return f"{who} wants to run{', with your edits,' * bool(edits)} {shown} "


def plain(text: str) -> str:
    """With all that a host would hide or interpret spelt out."""
    return _MARKUP.sub(r"\\x28", visible(text).replace("\n", "\\n").replace("\t", "\\t"))


def _fitted(text: str, *, is_exact: bool) -> str:
    start = plain(text[: _LIMIT + 1])
    return start if is_exact and len(start) <= _LIMIT else f"{shorten(start, _LIMIT)} {_IN_PART}"


def _question(prompt: Prompt) -> str:
    choices = (f"{number}. {label}" for number, label in enumerate(prompt.choices or (), 1))
    default = prompt.details.default
    ending = [f"An empty answer means {_quoted(default)}."] if default else []
    return " ".join([prompt.reason, *choices, *ending])


def _arguments(prompt: Prompt, edits: Mapping[str, str]) -> list[str]:
    arguments = []
    for field in fields_for(prompt.shown):
        if (text := edits.get(field.name)) is None:
            text = _quoted(prompt.shown.arguments[field.name])
        elif field.kind == "text" and text not in ("null", '"null"'):
            text = _quoted(text)
        name = field.name if field.name.isidentifier() else _quoted(field.name)
        arguments.append(f"{name}={text}")
    return arguments


def _quoted(value: object) -> str:
    """As JSON, so that no value can pass for the call's end or for another argument."""
    return json.dumps(value, ensure_ascii=False)
