"""The view of a pandas or polars DataFrame: its shape and its first rows. Neither is imported."""

from collections.abc import Mapping
from typing import Any

from ..redaction.copies import Copier
from ..redaction.secrets import Masker
from ..tools.edits import as_text
from ..util.attributes import package_of
from ..util.values import parts_of
from .view import View, label

MOST_ROWS = 50
MOST_COLUMNS = 30
_LONGEST_CELL = 200
_LIBRARIES = ("pandas", "polars")


def _library_class(value: object) -> tuple[str, str] | None:
    for base in type(value).__mro__:
        if base.__name__ in ("DataFrame", "Series") and package_of(base) in _LIBRARIES:
            return package_of(base), base.__name__
    return None


def is_table(value: object) -> bool:
    return _library_class(value) is not None


def table_view(frame: Any, masker: Masker) -> View:
    library, kind = _library_class(frame) or ("", "")
    head = frame.head(MOST_ROWS)
    head = head.to_frame() if kind == "Series" else head
    names = [_name(column) for column in head.columns[:MOST_COLUMNS]]
    has_index = library == "pandas" and _has_labels(head.index)
    if library == "pandas":
        rows = list(head.iloc[:, :MOST_COLUMNS].itertuples(index=has_index, name=None))
    else:
        rows = [row[:MOST_COLUMNS] for row in head.rows()]
    if has_index:
        names.insert(0, _name(tuple(head.index.names)))
    cells = _Cells(masker, learn=False)
    return {
        "kind": "table",
        "columns": [label(name, masker, _LONGEST_CELL) for name in names],
        "rows": [cells.row(names, row, has_index) for row in rows],
        "has_index": has_index,
        "row_count": len(frame),
        "column_count": len(head.columns),
    }


def _has_labels(index: Any) -> bool:
    """Whether a pandas index says more than the position of each row."""
    is_counting = all(str(item) == str(position) for position, item in enumerate(index))
    return not is_counting or any(name is not None for name in index.names)


def _name(column: Any) -> str:
    levels = column if isinstance(column, tuple) else (column,)
    return " ".join(str(level) for level in levels if level is not None)


class _Cells(Copier):
    members_limit = 20

    def text(self, text: str) -> str:
        return label(text, self.masker, _LONGEST_CELL)

    def may_enter(self, depth: int, size: int) -> bool:
        return depth < 2

    def row(self, names: list[str], values: tuple[Any, ...], has_index: bool) -> list[str]:
        """A cell is a secret by its text, its column's name, or a name in its row."""
        by_name, texts = dict(zip(names, values, strict=True)), []
        row_name = _name(values[0]) if has_index else ""
        for at, (name, value) in enumerate(zip(names, values, strict=True)):
            value = _plain(value)
            is_secret = self.hides(by_name, name, value)
            if at and 0 < len(row_name) < 60:
                is_secret = is_secret or self.masker.is_secret(row_name, value)
            texts.append(self._cell(value, is_secret))
        return texts

    def _cell(self, value: Any, is_secret: bool) -> str:
        copy = self.copy(value, is_secret)
        if isinstance(copy, Mapping | list):
            return self.text(" ".join(line.strip() for line in as_text(copy).split("\n")))
        return copy if isinstance(copy, str) else self.text(str(copy))


def _plain(value: Any) -> Any:
    """The libraries' own values, such as `NA` and intervals, are shown by their text."""
    is_theirs = package_of(type(value)) in _LIBRARIES and parts_of(value) is None
    return str(value) if is_theirs and not is_table(value) else value
