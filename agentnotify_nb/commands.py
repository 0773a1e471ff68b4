"""The subcommands of `%agentnotify`, apart from the shell that runs them."""

import argparse
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from .core.errors import AgentNotifyError, name_of, suggest
from .core.masking import Masker
from .core.options import Options
from .core.text import one_line
from .session import Session


class CommandError(Exception):
    """A mistake in a command, told in one line."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CommandError(f"{message}. See %agentnotify? for help.")


def _watch_parser() -> _Parser:
    parser = _Parser(
        prog="%agentnotify watch",
        add_help=False,
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("agent", metavar="NAME", help="the variable that holds the agent")
    for kind, effect in (("ask", "wait for a yes"), ("block", "never run"), ("allow", "just run")):
        add(f"--{kind}", nargs="+", action="extend", metavar="RULE", help=f"calls that {effect}")
    add("--otherwise", choices=["allow", "ask", "block"], help="for calls that match no rule")
    add("--ask-timeout", metavar="TIME", help="deny a prompt after this long, such as 5m")
    add("--unattended", choices=["deny", "wait"], help="when no page or terminal is there")
    add("--notifications", action=argparse.BooleanOptionalAction, help="print events, or silence")
    add("--notification-events", nargs="+", action="extend", metavar="TYPE", help="only these")
    add("--name", help="the agent's name in events")
    return parser


def watch_help() -> str:
    return _watch_parser().format_help()


def run(line: str, session: Session, namespace: Mapping[str, Any]) -> tuple[str, list[str]]:
    """Run a command. Returns its output and its warnings; raises `CommandError`."""
    command, *words = _split(line) or ["status"]
    if {command, *words} & {"-h", "--help"}:
        return watch_help(), []
    if command == "watch":
        return _watch(vars(_watch_parser().parse_args(words)), session, namespace)
    if command != "status":
        raise CommandError(
            f"There is no command {command!r}.{suggest(command, ['status', 'watch'])}"
        )
    if words:
        raise CommandError("status takes no arguments.")
    return "\n".join(map(one_line, _status(session))), []


def _split(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.escape = ""  # A backslash in a rule is part of a Windows path.
    try:
        return list(lexer)
    except ValueError as error:
        raise CommandError(f"{error}.") from None


def _watch(
    options: dict[str, Any], session: Session, namespace: Mapping[str, Any]
) -> tuple[str, list[str]]:
    name = options.pop("agent")
    first, *attributes = name.split(".")
    try:
        agent = namespace[first]
        for attribute in attributes:
            agent = getattr(agent, attribute)
    except (KeyError, AttributeError):
        raise CommandError(f"There is no variable {name!r}. Build the agent first.") from None
    try:
        return f"Watching {name}.", session.watch(agent, options)
    except (AgentNotifyError, TypeError) as error:
        raise CommandError(str(error)) from None


def _status(session: Session) -> Iterator[str]:
    yield f"Prompts appear {session.surface.describe()}."
    if settings := _settings(session.scope.options):
        yield f"For every agent: {settings}"
    scopes = sorted((adapter.scope for adapter in session.watched), key=lambda s: s.name or "")
    for scope in scopes:
        yield f"Watching {scope.name}: {_settings(scope.options) or 'no rules'}"
        if always := sorted({grant[0] for grant in scope.grants}):
            yield f"  always allowed: {', '.join(always)}"
    if not scopes:
        yield "No agent is watched. Try: %agentnotify watch NAME --ask 'delete_*'"
    for prompt in list(session.prompts):
        yield f"Waiting: {prompt.interrupt!r}"
    for route in list(session.dispatcher.routes.values()):
        counts = f"{route.sent} sent, {route.waiting} waiting, {route.failed} failed"
        dropped = f", {route.dropped} dropped" if route.dropped else ""
        cause = f" (last cause: {Masker().mask(route.last_cause)})" if route.last_cause else ""
        yield f"{name_of(route.backend)}: {counts}{dropped}{cause}"


def _settings(options: Options) -> str:
    parts = [rule.label for rule in options.rules]
    for name in ("otherwise", "unattended"):
        if value := getattr(options, name):
            parts.append(f'{name}="{value}"')
    if options.ask_timeout:
        parts.append(f"ask_timeout={options.ask_timeout:g}")
    if options.hooks:
        parts.append(f"hooks: {len(options.hooks)}")
    if options.responder:
        parts.append(f"responder={name_of(options.responder)}")
    return ", ".join(parts)
