"""Checking a person's edit before it counts as an answer."""

import json
from collections.abc import Mapping
from typing import Any

from .digests import content_of
from .edits import check_faithful, real_changes
from .errors import suggest
from .interrupts import Edit
from .masking import Masker
from .redaction import Review, Unreviewable, review
from .tools import Arguments, Tool
from .values import fingerprint


def vet(
    tool: Tool,
    given: Arguments,
    received: Arguments,
    shown: Review,
    edited: Mapping[str, Any],
    masker: Masker,
) -> Edit | None:
    """The edit, or `None` if it changes nothing. Raises `ValueError` if it does not fit."""
    for name in edited:
        if name not in received and not tool.takes(name):
            hint = suggest(str(name), tool.parameters or ())
            raise ValueError(f"{tool.name} has no argument {name!r}.{hint}")
    changes = real_changes(edited, shown.arguments, received)
    if not changes:
        return None
    _masked(changes, masker)  # First, so that the tool's own errors cannot show a new secret.
    changes, given = _fit(tool, given, received, changes)
    after = tool.bind(given)
    check_faithful(changes, received, after)
    return Edit(given, after, _masked(changes, masker), fingerprint(given), content_of(after))


def _masked(changes: Arguments, masker: Masker) -> Arguments:
    try:
        return review(changes, masker).arguments
    except Unreviewable as cause:
        raise ValueError(f"The edited arguments cannot be used: {cause}.") from None


def _fit(
    tool: Tool, given: Arguments, received: Arguments, changes: Arguments
) -> tuple[Arguments, Arguments]:
    try:
        return changes, tool.edit(given, changes)
    except ValueError as error:
        # Where there was no value, nothing told the form that 12345 was meant as text.
        numbers = (name for name, new in changes.items() if type(new) is int)
        as_text = {
            name: json.dumps(changes[name]) for name in numbers if received.get(name) is None
        }
        try:
            return {**changes, **as_text}, tool.edit(given, {**changes, **as_text})
        except ValueError:
            raise error from None
