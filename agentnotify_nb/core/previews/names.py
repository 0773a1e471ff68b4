"""Reading the names of tools and arguments, whatever their case and separators."""

import os
import re
from collections.abc import Mapping
from typing import Any

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words_of(name: str) -> list[str]:
    """`runSQL_query` has `run`, `sql` and `query`."""
    return [word.lower() for word in _WORD.findall(name[:100])]


def text_names(shown: Mapping[str, Any], real: Mapping[str, Any]) -> dict[str, str]:
    """Each text's or path's name, with its snake_case form.

    Other objects are shown as text too, but two that read the same may differ.
    """
    texts = (name for name, value in shown.items() if isinstance(value, str))
    names = (name for name in texts if isinstance(real.get(name), str | os.PathLike))
    return {name: "_".join(words_of(name)) for name in names}
