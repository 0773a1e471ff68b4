"""Checking a worker's views for the secrets that only its parent knows.

They arrive cut into tokens and lines, so a view that holds one is dropped rather than masked.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ..redaction.secrets import Masker
from .view import View, note


def without_secrets(reply: Mapping[str, Any], masker: Masker) -> dict[str, Any]:
    """A reply of `CallViews.get`. An argument that loses its view is shown as plain text."""
    checked = dict(reply)
    for key in checked.keys() & {"arguments", "changes"}:
        checked[key] = [entry for entry in reply[key] if _is_clean(entry["view"], masker)]
    if "previews" in checked:
        withheld = note("A preview is not shown, as it holds a secret.", is_warning=True)
        checked["previews"] = [
            it if _is_clean(it, masker) else withheld for it in reply["previews"]
        ]
    return checked


def _is_clean(view: View, masker: Masker) -> bool:
    return all(masker.mask(text, review=True) == text for text in _texts(view))


def _texts(view: View) -> Iterator[str]:
    yield from (view[key] for key in ("title", "text", "source") if key in view)
    yield from view.get("notes", ())
    yield "".join(text for _, text in view.get("tokens", ()))
    for row in (view.get("columns", ()), *view.get("rows", ())):
        yield from row
    for other_side in "+-":
        blocks = (block for block in view.get("blocks", ()) if block["sign"] != other_side)
        yield "\n".join("".join(line) for block in blocks for line in block["lines"])
    for inner in view.get("views", ()):
        yield from _texts(inner)
