"""Making the condition that a clause stands for. Each kind is imported when a rule needs it."""

from pathlib import Path

from .base import Condition
from .exact import Exact
from .globs import Glob
from .patterns import BRACE_LIMIT, EXPANDED_LIMIT, expand_braces, has_braces, has_wildcard
from .syntax import Clause


def build(clause: Clause, kind: str, folder: Path | None) -> Condition:
    """Raises `ValueError`, with a message that follows the rule's label."""
    if clause.operator == "=":
        return _exact(clause) if kind == "allow" else _glob(clause)
    if clause.operator.endswith("read-only"):
        _check_read_only(clause, kind)
    elif not clause.operand:
        raise ValueError(f"has nothing after {clause.operator!r}.")
    try:
        return _condition(clause, folder)
    except ValueError as error:
        raise ValueError(f"cannot be used: {error}") from None


def _condition(clause: Clause, folder: Path | None) -> Condition:
    argument, operator, operand, _ = clause
    if operator == "runs":
        from .shell import Runs

        return Runs(argument, operand)
    if operator == "under":
        from .paths import Under

        return Under(argument, operand, folder)
    if operator == "on":
        from .urls import On

        return On(argument, operand)
    if operator.endswith("read-only"):
        from .sql import ReadOnly

        return ReadOnly(argument)
    from .numbers import Comparison

    return Comparison(argument, operator, operand)


def _exact(clause: Clause) -> Exact:
    if has_wildcard(clause.operand) or has_braces(clause.operand):
        from .hints import wildcard_hint

        raise ValueError(
            "cannot be safe, as 'SELECT *' also matches 'SELECT 1; DROP TABLE t'. In allow, '=' "
            f"takes one exact value. {wildcard_hint(clause)}"
        )
    return Exact(clause.argument, clause.operand, is_quoted=clause.is_quoted)


def _glob(clause: Clause) -> Glob:
    if expand_braces(clause.operand) is None:
        limits = f"{BRACE_LIMIT:,} globs or {EXPANDED_LIMIT:,} characters"
        raise ValueError(f"has braces that make over {limits}. Use a wildcard.")
    return Glob(clause.argument, clause.operand)


def _check_read_only(clause: Clause, kind: str) -> None:
    right = "is read-only" if kind == "allow" else "is not read-only"
    if clause.operator != right:
        raise ValueError(
            f"is the wrong way round. Write '{clause.argument} is read-only' in allow, or "
            f"'{clause.argument} is not read-only' in block or ask."
        )
    if clause.operand:
        raise ValueError(f"has text after {right!r}. Join conditions with 'and'.")
