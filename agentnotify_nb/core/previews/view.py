"""The JSON of a view, which `notebook/static/views/` and `terminal/views.py` draw.

Each has a `kind`, and may have a `title` and `notes`. All its text is masked.

| Kind  | Members |
|-------|---------|
| note  | `text`, `is_warning` |
| code  | `tokens`, pairs of a style and its text |
| diff  | `blocks` (see `diffs/blocks.py`), `added`, `removed`, `is_numbered` |
| table | `columns`, `rows`, `has_index`, `row_count`, `column_count` |
| image | `media_type`, `data` in base64, `width`, `height`; `source`, if it was given as bytes |
| group | `views` |
"""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from ..errors import describe
from ..redaction.secrets import MASK, Masker
from ..util.text import encodable

View: TypeAlias = dict[str, Any]

LONGEST_TEXT = 2_000_000  # Characters in a preview's text, and bytes in a file or an image.
_LONGEST_LABEL = 300


def note(text: str, *, is_warning: bool = False) -> View:
    return {"kind": "note", "text": text, "is_warning": is_warning}


def failure(what: str, error: BaseException, masker: Masker, secrets: Iterable[str] = ()) -> View:
    """`secrets` are masked too, as a masker does not look for a password that is a plain word."""
    text = masker.mask(describe(error))
    for secret in filter(None, secrets):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", MASK, text)
    return note(f"{what}: {label(text, masker)}", is_warning=True)


def label(text: str, masker: Masker, limit: int = _LONGEST_LABEL) -> str:
    """Masked and cut, with the number of characters that were left out."""
    more = f"… ({len(text) - limit:,} more characters)" if len(text) > limit else ""
    return encodable(masker.mask(text, limit)) + more
