"""The checks that need a query's syntax tree.

sqlglot gets a copy with no comments, and with every string and quoted name replaced. So its
dialects differ only in grammar, and it is enough that one of them can parse the query.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

from . import vocabulary
from .parser import TooManySteps, parse
from .refusal import CANNOT_PARSE, MAY_CALL, MAY_READ_FILE, TOO_DEEP, UNKNOWN, NotReadOnly
from .tokens import Token, span_of

if TYPE_CHECKING:
    from sqlglot import exp

_STAND_INS = {"string": "'1'", "quoted": "q", "parameter": "q", "number": "1"}
_PATH = re.compile(rf"[/\\:*]|\.(?:{'|'.join(vocabulary.FILE_EXTENSIONS)})(?:\?|$)")
_LONGEST_KEPT = 1_000


def check_syntax(query: list[Token], statement: list[Token]) -> set[int]:
    """Refuse what is no plain query. Returns the position of each table alias, as in `t(a, b)`."""
    from sqlglot import exp

    text, tokens = _simplify(query)
    qualified = [(query[i - 1], query[i + 1]) for i in range(len(query) - 1) if query[i].key == "."]
    aliases: list[Token] = []
    for node in _nodes(text, statement):
        if isinstance(node, _writing_kinds()):
            raise NotReadOnly(UNKNOWN, span_of(statement))
        if isinstance(node, exp.TableAlias):
            aliases += _tokens_of([node.this], tokens)
        elif isinstance(node, exp.Table) and isinstance(node.this, (exp.Identifier, exp.Dot)):
            _check_table(node, tokens, statement)
            _check_bare_function(node, qualified)
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Parameter | exp.Placeholder):
            raise NotReadOnly(MAY_READ_FILE, span_of(statement))  # Snowflake's `from @stage`.
        elif isinstance(node, (exp.Table, exp.Unnest, exp.Lateral)):
            _check_table_function(node, tokens, qualified)
    return _sure_aliases(aliases, query)


def _nodes(text: str, statement: list[Token]) -> "Sequence[exp.Expr]":
    try:
        nodes = _cached_nodes(text) if len(text) <= _LONGEST_KEPT else _nodes_to_check(text)
    except TooManySteps:
        raise NotReadOnly(TOO_DEEP, span_of(statement)) from None
    if nodes is None:
        raise NotReadOnly(CANNOT_PARSE, span_of(statement))
    return nodes


def _nodes_to_check(text: str) -> "Sequence[exp.Expr] | None":
    """The nodes of the kinds that `check_syntax` looks at. `None` if the text is no query."""
    from sqlglot import exp

    if not isinstance(tree := parse(text), (exp.Query, exp.Values)):
        return None
    kinds = (*_writing_kinds(), exp.TableAlias, exp.Table, exp.Unnest, exp.Lateral)
    return [node for node in tree.walk() if isinstance(node, kinds)]


# Queries that differ only in their values have the same simplified text. No check changes a node.
_cached_nodes = lru_cache(maxsize=64)(_nodes_to_check)


@cache
def _writing_kinds() -> "tuple[type, ...]":
    from sqlglot import exp

    return exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock


def _simplify(query: list[Token]) -> tuple[str, dict[int, Token]]:
    """The text for sqlglot, and the token that stands at each position in it."""
    pieces, tokens = [], {}
    length = 0
    previous = query[0]
    for token in query:
        is_joined = previous.kind == token.kind == "symbol" and previous.end == token.start
        piece = _stand_in(token, previous if is_joined else None)
        pieces.append(piece if is_joined else " " + piece)
        length += len(pieces[-1])
        tokens[length - len(piece)] = previous = token
    return "".join(pieces), tokens


def _stand_in(token: Token, joined_to: Token | None) -> str:
    if token.key == "#":  # It would start a comment in one dialect. `#>` parses as `->` does.
        return " -"
    if joined_to and joined_to.key == token.key and token.key in "/%":
        return " "
    return _STAND_INS.get(token.kind) or (token.key if token.key.isascii() else "q")


def _tokens_of(nodes: "list[exp.Expr]", tokens: dict[int, Token]) -> list[Token]:
    starts = (node.meta.get("start", -1) for node in nodes if node is not None)
    return [tokens[start] for start in starts if start in tokens]


def _sure_aliases(aliases: list[Token], query: list[Token]) -> set[int]:
    """In `from only x`, a dialect that lacks the keyword takes the table for an alias."""
    doubtful = {b.start for a, b in pairwise(query) if a.key in vocabulary.BEFORE_TABLE}
    for alias in aliases:
        if alias.start in doubtful:
            _check_path([alias])
    return {alias.start for alias in aliases} - doubtful


def _check_table(table: "exp.Table", tokens: dict[int, Token], statement: list[Token]) -> None:
    parts = _tokens_of(list(table.parts), tokens)
    if len(parts) != len(table.parts):
        raise NotReadOnly(CANNOT_PARSE, span_of(statement))
    _check_path(parts)


def _check_path(parts: list[Token]) -> None:
    """DuckDB reads a file or URL for `from 'a'`, `from "a.b"` and even `from a.csv`."""
    is_quoted_path = any(p.kind == "string" or (p.text[0] == '"' and "." in p.text) for p in parts)
    if is_quoted_path or _PATH.search(".".join(part.name for part in parts)):
        raise NotReadOnly(MAY_READ_FILE, span_of(parts))


def _check_bare_function(table: "exp.Table", qualified: list[tuple[Token, Token]]) -> None:
    """`from user u` is a table to most databases, but a table function to PostgreSQL."""
    if table.name in vocabulary.BARE_FUNCTIONS:
        for qualifier, name in qualified:
            if name.name.startswith("pg_"):
                raise NotReadOnly(MAY_CALL, span_of([qualifier, name]))


def _check_table_function(
    source: "exp.Expr", tokens: dict[int, Token], qualified: list[tuple[Token, Token]]
) -> None:
    """After `from unnest(...) u`, PostgreSQL reads `u.f` as `f(u)` if there is no such column."""
    from sqlglot import exp

    if isinstance(source.this, exp.Subquery):
        return
    alias = source.args.get("alias")
    names = _tokens_of([alias.this], tokens) if alias else []
    declared = [c.this if isinstance(c, exp.ColumnDef) else c for c in _declared_columns(source)]
    columns = {column.key or column.text for column in _tokens_of(declared, tokens) or names}
    qualifiers = {name.name for name in names} or vocabulary.FUNCTIONS
    if not names and isinstance(source.this, exp.Cast):  # It is named after its type.
        qualifiers = {qualifier.name for qualifier, _ in qualified}
    for qualifier, name in qualified:
        if qualifier.name not in qualifiers or name.name in vocabulary.COLUMNS:
            continue
        if (name.key or name.text) not in columns:
            raise NotReadOnly(MAY_CALL, span_of([qualifier, name]))


def _declared_columns(source: "exp.Expr") -> "list[exp.Expr]":
    alias, offset = source.args.get("alias"), source.args.get("offset")
    # sqlglot moves the last column of `with ordinality` to `offset`.
    return [*(alias.columns if alias else []), *([offset] if offset and offset is not True else [])]
