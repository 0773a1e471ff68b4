"""The subcommands that `%agentnotify` and the `agentnotify` command share, from one parser."""

import shlex
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from ..core.errors import AgentNotifyError, suggest
from . import answering, checks, doctor, explain, grants, history, status, watching
from .arguments import Parser
from .context import CommandError, Context

_SHARED = {
    **answering.COMMANDS,
    **grants.COMMANDS,
    "explain": explain,
    "history": history,
    "test": checks,
    "doctor": doctor,
}
_IN_A_SHELL = {"status": status, "watch": watching, **_SHARED}


def _parser(name: str, in_shell: bool) -> Parser:
    command: Any = _IN_A_SHELL[name]
    parser = Parser(f"{'%' if in_shell else ''}agentnotify {name}", command.__doc__)
    command.declare(parser)
    return parser


def help_text(*, in_shell: bool) -> str:
    names = _IN_A_SHELL if in_shell else _SHARED
    return "\n".join(_parser(name, in_shell).format_help() for name in names)


def split(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.escape = ""  # A backslash in a rule is part of a Windows path.
    try:
        return list(lexer)
    except ValueError as error:
        raise CommandError(f"{error}.") from None


def run(words: Sequence[str], context: Context) -> bool:
    """Run a command, and return whether it succeeded. A mistake in it raises `CommandError`."""
    in_shell = context.session is not None
    name, *rest = words or ["status" if in_shell else "--help"]
    commands: dict[str, Any] = _IN_A_SHELL if in_shell else _SHARED
    if name in ("-h", "--help", "help"):
        context.write(help_text(in_shell=in_shell))
    elif name not in commands:
        raise CommandError(f"There is no command {name!r}.{suggest(name, commands)}")
    elif {"-h", "--help"} & {*takewhile(lambda word: word != "--", rest)}:
        context.write(_parser(name, in_shell).format_help())
    else:
        args = _parser(name, in_shell).parse(rest, context.namespace if name == "watch" else ())
        try:
            return bool(commands[name].run(args, context))
        except AgentNotifyError as error:
            raise CommandError(str(error)) from None
    return True
