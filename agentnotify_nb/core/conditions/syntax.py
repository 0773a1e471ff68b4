"""Reading and writing the text of a rule. An error's message follows the rule's label."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from .exact import KEYWORDS, keyword_for, texts_of
from .patterns import has_braces, has_wildcard

_LENGTH_LIMIT = 100_000
_BRACKET_LIMIT = 200  # `fnmatch` reads to the end of the glob for each `[` that is not closed.

_RULE = re.compile(r"([^\s(),=#]+)\s*(?:\((.*)\))?", re.DOTALL)
_NAME = r"[^\s=()<>!~'\"]+"
_WORD_OPERATOR = r"(?:runs|under|on|is\s+(?:not\s+)?read-only)(?!\S)"
_HEAD = re.compile(rf"\s*({_NAME})(?:\s*([<>]=?|=(?!=))|\s+({_WORD_OPERATOR}))")
_OTHER_COMPARISON = re.compile(rf"{_NAME}\s*[=!~]=")
_REVERSED_COMPARISON = re.compile(r"=[<>]\s*-?\d")
_ONE_GLOB = re.compile(r"\s*([^\s=()]*[^\s=()<>!~])\s*=(.*)", re.DOTALL)
_QUOTED = re.compile(r"""(?<!\S)(?:"[^"]*"|'[^']*')""")
_QUOTED_OR_AND = re.compile(rf"{_QUOTED.pattern}|(?<=\s)(and)(?!\S)")
_COMMA_THEN_NAME = re.compile(r",\s*\w+\s*=")
_OTHER_JOIN = re.compile(
    rf"(?:,|\s(?:or|OR|AND|And|&&)\s)\s*[A-Za-z_]\w*(?:\s*=|\s*[<>]=?\s*-?\d|\s+{_WORD_OPERATOR})"
)
_OPERATORS = ("runs", "under", "on", "is read-only", "is not read-only")
_SYNONYMS = {"in": "under", "inside": "under", "within": "under", "below": "under", "at": "on"}
_COMPARISONS = {"above": ">", "over": ">", "greater": ">", "below": "<", "less": "<"}
_NOT_A_RULE = (
    "is not a rule. Write 'delete_*', 'write_file(path=*.env)' or 'shell(command runs ls *)', "
    "and give several as a list."
)


class Clause(NamedTuple):
    """One condition as it is written. `operand` has lost any quotes around it."""

    argument: str
    operator: str
    operand: str
    is_quoted: bool = False


def split_rule(text: str) -> tuple[str, str | None]:
    """The glob on the tool's name, and what is in the brackets, if there are any."""
    if len(text) > _LENGTH_LIMIT or text.count("[") > _BRACKET_LIMIT:
        raise ValueError(
            f"has over {_LENGTH_LIMIT:,} characters or {_BRACKET_LIMIT} '['. "
            "Give several rules, or a function."
        )
    if (parsed := _RULE.fullmatch(text)) is None:
        raise ValueError(_NOT_A_RULE)
    return parsed[1], parsed[2]


def as_one_glob(body: str) -> Clause | None:
    """The reading in which all that follows the first `=` is one glob, if there is one."""
    if (parsed := _ONE_GLOB.fullmatch(body)) is None:
        return None
    value = parsed[2].strip()
    if value.startswith("=") or _COMMA_THEN_NAME.search(value):
        return None
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return Clause(parsed[1], "=", value[1:-1] if is_quoted else value, is_quoted)


def starts_with_condition(body: str) -> bool:
    return _HEAD.match(body) is not None or _OTHER_COMPARISON.match(body) is not None


def clauses(body: str) -> list[Clause]:
    """The conditions in a rule's brackets. Raises `ValueError`."""
    return list(_clauses(body))


def _clauses(body: str) -> Iterator[Clause]:
    rest: str | None = body
    while rest is not None:
        if (head := _HEAD.match(rest)) is None:
            raise ValueError(_no_condition(rest.strip(), is_first=rest is body))
        operand, rest = _until_and(rest[head.end() :])
        yield _clause(head[1], head[2] or " ".join(head[3].split()), operand.strip())


def _until_and(text: str) -> tuple[str, str | None]:
    for found in _QUOTED_OR_AND.finditer(text):
        if found[1]:
            return text[: found.start()], text[found.end() :]
    return text, None


def _clause(argument: str, operator: str, operand: str) -> Clause:
    if _QUOTED.fullmatch(operand):
        return Clause(argument, operator, operand[1:-1], is_quoted=True)
    if operator == "=" and _REVERSED_COMPARISON.match(f"={operand}"):
        raise ValueError(
            f"has {'=' + operand[0]!r}. Write {operand[0] + '='!r}, or quote the value."
        )
    joined = _COMMA_THEN_NAME if operator == "=" else _OTHER_JOIN
    if joined.search(_QUOTED.sub("''", operand)):
        raise ValueError(
            "names more than one argument. Join conditions with 'and', or give one rule for each "
            "alternative. If it is all one value, put it in quotes."
        )
    if operator != "=":
        _check_unquoted(operator, operand)
    return Clause(argument, operator, operand)


def _check_unquoted(operator: str, operand: str) -> None:
    """Refuse what would make a rule that loads and never matches."""
    if re.search(r"[^\S \t\r\n]", _QUOTED.sub("", operand)):
        raise ValueError(
            "has a no-break or other unusual space. Type an ordinary one, or quote it."
        )
    if operator == "under" and re.search(r",\s|\s(?:or|OR|AND)\s", operand):
        raise ValueError("names several folders. Give one rule for each, or quote the name.")
    stray = "\u201c\u2018\u201e" + ("'\"`" if operator == "under" else "")
    if operand.startswith(tuple(stray)):
        raise ValueError("has a stray quote. Put straight quotes around the whole value.")


def _no_condition(text: str, *, is_first: bool) -> str:
    if _OTHER_COMPARISON.match(text):
        return (
            "compares in a way that rules do not. Write one '=' for text, or >, >=, < or <= for a "
            "number, or give a function that checks the argument."
        )
    if re.match(rf"{_NAME}\s+(?:is\s+)?not\s+(?:runs?|under|on)\s", text):
        return "has 'not', which only 'is not read-only' takes. Allow the rest, and set otherwise."
    hint = f" Did you mean {fixed!r}?" if (fixed := respelled(text)) else ""
    if not is_first:
        return (
            f"has no condition after 'and'.{hint} If 'and' is part of the value, quote the value."
        )
    return f"has no such condition.{hint}" if hint else _NOT_A_RULE


def respelled(text: str) -> str | None:
    """The text of a condition with its misspelt operator put right, if it looks like one."""
    argument, *words = text.split() or [""]
    if not words or not argument.isidentifier():
        return None
    rest = " ".join(words).lower()
    if re.fullmatch(r"(?:is\w*\W+)?(?:not\W+)?re\w+\W*only", rest):
        return f"{argument} is {'not ' if re.search('not|n.?t ', rest) else ''}read-only"
    if words[0] == "is" and len(words) > 2:
        words = words[1:]
    word = words[0].lower()
    if word in _COMPARISONS and re.fullmatch(r"-?[\d.]+", words[-1]):
        return f"{argument} {_COMPARISONS[word]} {words[-1]}"
    near = get_close_matches(word, _OPERATORS[:3], n=1, cutoff=0.7)
    operator = _SYNONYMS.get(word) or (near[0] if near else None)
    return " ".join([argument, operator, *words[1:]]) if operator and len(words) > 1 else None


def may_be_conditions(body: str, arguments: set[str]) -> bool:
    """Whether this has the form of conditions, or has one of the arguments after an `and`."""
    try:
        return bool(clauses(body))
    except ValueError:
        unquoted = _QUOTED.sub("", body)
        names = re.findall(r"\sand\s+(\w+)", unquoted)
        return not arguments.isdisjoint(names) or bool(_REVERSED_COMPARISON.search(unquoted))


def quote(text: str) -> str | None:
    """`text` as the operand of `under`, `on` or `runs`, or `None` if no quotes can hold it."""
    return _spelled("x", " under ", text, may_be_bare=bool(text))


def spell_exact(argument: str, value: object) -> str | None:
    """The `allow` condition that this very value meets, or `None` if it cannot be written."""
    if keyword := keyword_for(value):
        operand = _spelled(argument, "=", keyword, may_be_bare=True)
    elif (texts := texts_of(value)) and not (has_wildcard(texts[0]) or has_braces(texts[0])):
        may_be_bare = texts[0] not in ("", *KEYWORDS)
        operand = _spelled(argument, "=", texts[0], may_be_bare=may_be_bare)
    else:
        return None
    return None if operand is None else f"{argument}={operand}"


def _spelled(argument: str, operator: str, text: str, *, may_be_bare: bool) -> str | None:
    """The first spelling that reads back as `text`, even with another condition after it."""
    wanted = (argument, operator.strip(), text)
    for operand in [text] * may_be_bare + [f'"{text}"', f"'{text}'"]:
        try:
            first, *others = clauses(f"""{argument}{operator}{operand} and y="'" """)
        except ValueError:
            continue
        if first[:3] == wanted and others == [Clause("y", "=", "'", is_quoted=True)]:
            return operand
    return None
