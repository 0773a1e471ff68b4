"""Finding an old and a new text among a call's arguments, or in each item of a list of edits."""

import re
from collections.abc import Mapping
from typing import Any

from ...redaction.review import CLASS_KEY
from ...redaction.secrets import Masker
from ...tools.edits import as_text
from ...util.values import parts_of
from ..names import text_names
from ..view import View
from .blocks import diff_view
from .lines import Lines
from .matching import Budget

_TEXT = r"(?:_(?:text|string|str|content|contents|code|source|value|lines?|block|body|sql|query))?"
_OLD = re.compile(rf"(old|original|search|find|target){_TEXT}")
_NEW = re.compile(rf"(new|updated|modified|replace|replacement){_TEXT}(?:_with)?")
_MOST_EDITS = 200


def old_and_new(shown: Mapping[str, Any], real: Mapping[str, Any]) -> tuple[str, str] | None:
    """The names of two texts, of which the second replaces the first."""
    names = text_names(shown, real)
    olds = [name for name, words in names.items() if _OLD.fullmatch(words)]
    news = [name for name, words in names.items() if _NEW.fullmatch(words)]
    if len(olds) != 1 or len(news) != 1 or not (shown[olds[0]] or shown[news[0]]):
        return None
    # `target` alone is as often the file to change, and `search` what to look up.
    is_pair = names[olds[0]].startswith(("old", "original")) or names[news[0]].startswith("replace")
    return (olds[0], news[0]) if is_pair and names[olds[0]] != "target" else None


def is_list_of_edits(shown: Any, real: Any) -> bool:
    if not (isinstance(shown, list) and isinstance(real, list | tuple)):
        return False
    if not 0 < len(shown) == len(real) <= _MOST_EDITS:
        return False
    items = zip(shown, map(_members, real), strict=True)
    return all(isinstance(item, dict) and old_and_new(item, members) for item, members in items)


def _members(item: Any) -> Mapping[str, Any]:
    return members if isinstance(members := parts_of(item), Mapping) else {}


def replacement_view(
    shown: Mapping[str, Any],
    real: Mapping[str, Any],
    masker: Masker,
    title: str = "",
    budget: Budget | None = None,
) -> View:
    names = old_and_new(shown, real) or ()
    old, new = (Lines.of_argument(shown[name], real.get(name), masker) for name in names)
    # To many tools that means "the whole file" or "everywhere", and a diff would not show it.
    notes = [] if old.lines else ["The old text is empty."]
    return diff_view(old, new, title, notes, budget=budget)


def edits_view(shown: list[dict[str, Any]], real: Any, masker: Masker) -> View:
    """A diff for each edit, under a title that has the edit's other members."""
    views, budget = [], Budget()
    # A class that all share says nothing. In a mapping, the key is the agent's own.
    is_one_class = len(set(map(type, real))) == 1 and not isinstance(real[0], Mapping)
    for number, (item, members) in enumerate(zip(shown, map(_members, real), strict=True), 1):
        in_diff = (*(old_and_new(item, members) or ()), *[CLASS_KEY] * is_one_class)
        others = [f"{name}: {as_text(it)}" for name, it in item.items() if name not in in_diff]
        title = ", ".join([f"Edit {number} of {len(shown)}", *others])
        views.append(replacement_view(item, members, masker, title, budget))
    return {"kind": "group", "views": views}
