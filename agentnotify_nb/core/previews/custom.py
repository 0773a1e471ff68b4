"""Running the user's preview function, and making views of what it returns."""

import asyncio
import inspect
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from ..events import ToolStart
from ..redaction.secrets import Masker
from ..util.context import HookContext
from ..util.text import count
from . import pyplot
from .code import code_view
from .copying import copy_of
from .diff import Diff
from .diffs.blocks import diff_view
from .diffs.lines import Lines
from .images import figure_of, image_view, is_image
from .option import PREVIEW_CONTEXT, PreviewFunction
from .tables import is_table, table_view
from .view import LONGEST_TEXT, View, failure, label, note

MOST_VIEWS = 10
_FIX = "Return text, a Diff, a DataFrame, a figure, an image, or a list of those."


def run_preview(
    function: PreviewFunction, start: ToolStart, arguments: Mapping[str, Any], masker: Masker
) -> list[View]:
    items = _items(function, start, arguments)
    known = [item for item in items if _can_show(item)]
    with pyplot.own_figures():
        views = [_view_or_failure(item, masker) for item in known[:MOST_VIEWS]]
    if others := sorted({type(item).__name__ for item in items if not _can_show(item)}):
        kinds = label(", ".join(others), masker)
        views.append(note(f"The preview gave {kinds}, which is not shown. {_FIX}", is_warning=True))
    if (more := len(known) - MOST_VIEWS) > 0:
        views.append(note(f"The preview gave {count(more, 'more item')}, not shown."))
    return views


def _items(function: PreviewFunction, start: ToolStart, arguments: Mapping[str, Any]) -> list[Any]:
    with pyplot.own_figures() as are_apart, HookContext(PREVIEW_CONTEXT):
        copies = {name: copy_of(value) for name, value in arguments.items()}
        result = function(replace(start, arguments=copies, state=dict(start.state)))
        if inspect.iscoroutine(result):
            result = asyncio.run(result)
    listed = result if isinstance(result, list | tuple) else [result]
    for figure in () if are_apart else filter(None, map(figure_of, listed)):
        pyplot.close(figure)
    return [item for item in listed if item is not None]


def _can_show(item: Any) -> bool:
    return isinstance(item, str | Diff) or is_table(item) or is_image(item)


def _view_or_failure(item: Any, masker: Masker) -> View:
    try:
        return _view(item, masker)
    except Exception as error:
        return failure("The preview could not be shown", error, masker)


def _view(item: Any, masker: Masker) -> View:
    if isinstance(item, str):
        return (
            code_view(label(item, masker, LONGEST_TEXT)) if item else note("The preview is empty.")
        )
    if isinstance(item, Diff):
        if max(len(item.old), len(item.new)) > LONGEST_TEXT:
            raise ValueError(f"a Diff takes texts of up to {LONGEST_TEXT:,} characters.")
        old, new = Lines.of_text(item.old, masker), Lines.of_text(item.new, masker)
        return diff_view(old, new, label(item.name, masker), is_numbered=True)
    return table_view(item, masker) if is_table(item) else image_view(item, masker)
