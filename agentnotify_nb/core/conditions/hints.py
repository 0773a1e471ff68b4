"""The right spelling of a rule that is refused: one of Claude Code's, or an unsafe `allow`."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .patterns import expand_braces, has_wildcard
from .syntax import Clause, quote, respelled, starts_with_condition

_SHELL_TOOL = re.compile(r"(?i)bash|shell|terminal|command|cmd|exec|^z?sh$")
_FILE_TOOLS = {"Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Glob", "Grep"}
_FILE_TOOL = re.compile(r"(?i)file|read|write|edit")
_COMMAND = re.compile(r"(?i)(?:\w*_)?(?:commands?|cmds?|script|args|argv|line|input|code)\b")
_PATH = re.compile(r"(?i)path|file|dir|folder|cwd")
_SQL = re.compile(r"(?i)(?:select|with|show|explain)\b")
_ASSIGNMENTS = re.compile(r"(?:[A-Z_][A-Z0-9_]*=\S*\s+)+")
_REDIRECTION = re.compile(r"\w+\s*[<>].*[/*]")
_FIXED_FOLDER = re.compile(r"[^*?\[{]*/")


class _Spelling(NamedTuple):
    bodies: list[str]  # What goes in the brackets, for each rule that is needed.
    note: str = ""


def claude_code_hint(tool: str, body: str, kind: str, loads: Callable[[str], bool]) -> str | None:
    """What to write in place of `tool(body)`, if that is Claude Code's syntax."""
    body = body.strip()
    if body == "*":
        return f'Write {kind}="{tool}".'
    if not body or _is_ours(tool, body):
        return None
    for bodies, note in _spellings(tool, body, kind):
        if all(map(loads, bodies)):
            rules = [_literal(f"{tool}({each})") for each in bodies]
            value = rules[0] if len(rules) == 1 else f"[{', '.join(rules)}]"
            fix = f"Write {kind}={value}, with your tool's own name for the argument."
            return f"{fix} {note}".strip() if bodies else note
    return None


def _literal(text: str) -> str:
    return repr(text) if '"' in text or "\\" in text else f'"{text}"'


def _is_ours(tool: str, body: str) -> bool:
    """Whether this is more likely a mistake in a condition. `npm run x` is no misspelt `runs`."""
    if _ASSIGNMENTS.match(body):
        return _SQL.match(body.partition("=")[2]) is not None
    if starts_with_condition(body):
        return not (_SHELL_TOOL.search(tool) and _REDIRECTION.match(body))
    if tool == "Bash":
        return _COMMAND.match(body) is not None
    fixed = respelled(body)
    return fixed is not None and (fixed.split()[1] != "runs" or _COMMAND.match(body) is not None)


def _spellings(tool: str, body: str, kind: str) -> Iterator[_Spelling]:
    """The best comes first."""
    is_for_files = _FILE_TOOL.search(tool) and not body.endswith(":*")
    if body.startswith("domain:"):
        yield _Spelling([f"url on {body.removeprefix('domain:').strip()}"])
    elif tool in _FILE_TOOLS:
        yield from _path_spellings("file_path", body, kind)
    elif _SHELL_TOOL.search(tool) or (re.search(r"\s.*\*|:\*$", body) and not is_for_files):
        yield from _command_spellings(_with_spaced_wildcard(body), kind)
    elif re.search(r"[/*.~]", body):
        yield from _path_spellings("path", body, kind)


def _with_spaced_wildcard(line: str) -> str:
    return f"{line[:-2].rstrip()} *" if line.endswith(":*") else line


def _command_spellings(line: str, kind: str) -> Iterator[_Spelling]:
    words, note = line, ""
    if assignments := _ASSIGNMENTS.match(line):
        words, note = line[assignments.end() :], "It matches with or without the variable."
        if kind == "allow":
            note = (
                "It does not cover a line that sets a variable. Allow such a line whole, with no "
                "wildcard, as in 'command=CI=1 make test'."
            )
    parts = [f"command runs {quote(each.strip())}" for each in re.split(r"\|\|?|&&|;", words)]
    if kind != "allow":
        yield _Spelling([" and ".join(parts)], note)
        yield _Spelling([f"command={quote(line)}"])
        return
    if assignments or len(parts) > 1:
        yield _Spelling([f"command={quote(line)}"])  # It loads only if it has no wildcard.
    yield _Spelling(parts, note if len(parts) == 1 else "Each command is then allowed alone too.")
    yield _Spelling([f"command={quote(line)}"])
    yield _Spelling([], "No allow rule covers a redirection or a substitution with a wildcard.")


def _path_spellings(argument: str, pattern: str, kind: str) -> Iterator[_Spelling]:
    path, note = pattern.removeprefix("./"), ""
    if pattern.startswith("/"):
        path = pattern[1:]
        if not path.startswith("/"):
            note = "There, one leading / is the project's folder. Keep it for an absolute path."
    folder = "." if path == "**" else re.sub(r"(?<=.)/(?:\*\*(?:/\*)?)?$", "", path)
    is_at_any_depth = "/" not in pattern and pattern[0] not in "*~"
    if not has_wildcard(folder) and (kind == "allow" or folder != path):
        choices = expand_braces(folder) or [folder]
        yield _Spelling([f"{argument} under {quote(each)}" for each in choices], note)
    elif kind != "allow":
        yield _Spelling([f"{argument}={quote('**/' * is_at_any_depth + path)}"], note)
    else:
        note = "That allows every file in the folder. To allow fewer, give a function."
        yield _Spelling([f"{argument} under {quote(_folder_of(path))}"], note)


def _folder_of(pattern: str) -> str:
    fixed = _FIXED_FOLDER.match(pattern)
    return fixed[0].rstrip("/") or "/" if fixed else "."


def wildcard_hint(clause: Clause) -> str:
    """What to write in place of an exact value that has a wildcard or braces."""
    argument, _, value, _ = clause
    if not has_wildcard(value):
        examples = (f"'{argument}={each}'" for each in (expand_braces(value) or [])[:2])
        return f"Give one rule for each value: {', '.join(examples) or 'list them'}."
    if "://" in value or "url" in argument.lower():
        host = value.rpartition("://")[2].partition("/")[0].rstrip("*")
        better = f"on {host or 'example.com'}"
    elif _SQL.match(value) or "sql" in argument.lower():
        better = "is read-only"
    elif _COMMAND.match(argument):
        better = "runs " + re.sub(r"(?<=[^\s:])[\s:]*\*$", " *", value)
    elif _PATH.search(argument) or "/" in value:
        better = f"under {_folder_of(value)}"
    else:
        return (
            "Give one rule for each value; or a condition with 'runs', 'under', 'on' or "
            "'is read-only'; or a function that checks the argument."
        )
    return f"Write '{argument} {better}', or give a function that checks the argument."
