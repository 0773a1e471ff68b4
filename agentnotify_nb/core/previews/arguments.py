"""Choosing a view for each argument of a call, and for each argument that a person has edited."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from ..conditions.base import Call
from ..redaction.review import review
from ..redaction.secrets import MASK, Masker
from ..tools.edits import Edit, as_text
from . import pyplot
from .code import code_view, language_of, language_of_file
from .diffs import files
from .diffs.blocks import diff_view
from .diffs.lines import Lines
from .diffs.patches import is_patch, patch_view
from .diffs.replacements import edits_view, is_list_of_edits, old_and_new, replacement_view
from .images import image_view, is_image
from .tables import is_table, table_view
from .view import View, note

_QUICK = 50_000  # Characters that are compared sooner than a request would stop waiting.


class Plan(NamedTuple):
    """A view that is yet to be made, for the arguments with these `names`."""

    names: list[str]
    make: Callable[[], View | None]
    slow_kind: str | None = None  # If it needs a thread: a name for the limit on such threads.
    is_object: bool = False  # Whether it depends on nothing but the one argument.


def plans_for(
    call: Call, shown: Mapping[str, Any], masker: Masker, *, may_read_files: bool
) -> Iterator[Plan]:
    joint = _joint_plan(call, shown, masker, may_read_files)
    for name, value in shown.items():
        if joint and name in joint.names:
            if name == joint.names[0]:
                yield joint
        elif value != MASK and (plan := _own_plan(call, name, value, masker)):
            yield plan


def _joint_plan(
    call: Call, shown: Mapping[str, Any], masker: Masker, may_read_files: bool
) -> Plan | None:
    """The view that needs two arguments, if the call has one."""
    if pair := old_and_new(shown, call.arguments):
        make = partial(replacement_view, shown, call.arguments, masker)
        return Plan(list(pair), make, _if_long(*(shown[name] for name in pair)))
    if (found := files.path_and_content(call, shown)) is None:
        return None
    path, content = found
    if may_read_files and files.is_local(call, path):
        return Plan([content], partial(files.file_view, call, shown, path, content, masker), "file")
    language = language_of_file(shown[path])
    return Plan([content], partial(code_view, shown[content], language)) if language else None


def _own_plan(call: Call, name: str, shown: Any, masker: Masker) -> Plan | None:
    real = call.arguments.get(name)
    if is_table(real):
        return Plan([name], partial(table_view, real, masker), "table", is_object=True)
    if is_image(real) and isinstance(shown, str) and not isinstance(real, str):
        return Plan([name], partial(_image, real, shown, masker), "image", is_object=True)
    if is_list_of_edits(shown, real):
        return Plan([name], partial(edits_view, shown, real, masker), _if_long(shown))
    if isinstance(shown, dict | list):
        return Plan([name], lambda: code_view(as_text(shown), "json"), _if_long(shown))
    if not isinstance(real, str) or not isinstance(shown, str) or as_text(shown) != shown:
        return None
    language = language_of(call.tool.name, name, shown) if shown else None
    if is_patch(call.tool.name, name, shown, is_code=language is not None):
        lines = partial(Lines.of_argument, shown, real, masker)
        return Plan([name], lambda: patch_view(lines()), _if_long(shown))
    return Plan([name], partial(code_view, shown, language)) if language else None


def _image(real: Any, shown: str, masker: Masker) -> View | None:
    with pyplot.own_figures():
        view = image_view(real, masker)
    if view["kind"] != "image":
        return None
    # Bytes can hold more than the picture. Of an object, plain text gives only the type.
    return view if shown.startswith("<") else {**view, "source": shown}


def _if_long(*values: Any) -> str | None:
    return "text" if sum(len(str(value)) for value in values) > _QUICK else None


def plans_for_edit(
    real: Mapping[str, Any], shown: Mapping[str, Any], edit: Edit, masker: Masker
) -> Iterator[Plan]:
    for name, after in edit.shown.items():
        before = shown.get(name, "")
        sides = (before, real.get(name)), (after, edit.received.get(name))
        yield Plan([name], partial(_change, name, sides, masker), _if_long(before, after))


def _change(name: str, sides: tuple[tuple[Any, Any], ...], masker: Masker) -> View:
    old, new = (_as_lines(name, shown, real, masker) for shown, real in sides)
    if old == new:  # An object, of which only the type is shown.
        return note("It is replaced by another value that reads the same.")
    return diff_view(old, new)


def _as_lines(name: str, shown: Any, real: Any, masker: Masker) -> Lines:
    text = as_text(shown)
    unmasked = review({name: real}, masker).unmasked if MASK in text else None
    return Lines.of_argument(text, unmasked and as_text(unmasked(name)), masker)
