"""The text of a row that the timeline's filter searches."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...core.events import signature
from ...core.redaction.secrets import Masker
from .masking import masked_again, may_hold_new_secret
from .sections import ARGUMENTS


def search_text(values: list[tuple[str, Any]], masker: Masker) -> str:
    """All of a row's labelled values, masked, or the filter could be used to guess a secret."""
    text = _joined(values)
    if may_hold_new_secret(text):
        text = _joined([(label, masked_again(value, masker)) for label, value in values])
    return text.casefold()


def _joined(values: list[tuple[str, Any]]) -> str:
    # Arguments are found both as the row's line spells them, `n=1`, and as the opened row does.
    calls = (it for label, it in values if label == ARGUMENTS and isinstance(it, Mapping))
    texts = [signature("", arguments) for arguments in calls]
    return "\n".join([*texts, *_texts(value for _, value in values)])


def _texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            yield from _texts((*value, *value.values()))
        elif isinstance(value, list | tuple):
            yield from _texts(value)
        elif value is not None:
            yield str(value)
