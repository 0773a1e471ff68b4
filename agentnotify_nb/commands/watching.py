"""Watch the agent that a variable holds."""

import argparse

from ..diagnostics import warn
from ..watching import watch
from .context import CommandError, Context


def declare(parser: argparse.ArgumentParser) -> None:
    parser.argument_default = argparse.SUPPRESS
    add = parser.add_argument
    add("agent", metavar="NAME", help="the variable that holds the agent")
    for kind, effect in (("ask", "wait for a yes"), ("block", "never run"), ("allow", "just run")):
        add(f"--{kind}", nargs="+", action="extend", metavar="RULE", help=f"calls that {effect}")
    add("--review", nargs="+", action="extend", metavar="RULE", help="results that wait for a yes")
    add("--otherwise", choices=["allow", "ask", "block"], help="for calls that match no rule")
    add("--ask-timeout", metavar="TIME", help="deny a prompt after this long, such as 5m")
    add("--unattended", choices=["deny", "wait"], help="when no page or terminal is there")
    add("--budget", nargs="+", action="extend", metavar="KIND=N", help="such as tokens=50000")
    add("--loop-alarm", metavar="N", type=_or_off, help="the same call this often running; or off")
    add("--stall-alarm", metavar="TIME", type=_or_off, help="no event for this long; or off")
    add("--notifications", action=argparse.BooleanOptionalAction, help="print events, or silence")
    add("--notification-events", nargs="+", action="extend", metavar="TYPE", help="only these")
    add("--name", help="the agent's name in events")


def _or_off(text: str) -> str | bool:
    return text if text.lower() not in ("off", "false") else False


def run(args: argparse.Namespace, context: Context) -> bool:
    assert context.session is not None
    options = vars(args)
    name = options.pop("agent")
    if "budget" in options:
        options["budget"] = dict(pair.partition("=")[::2] for pair in options["budget"])
    first, *attributes = name.split(".")
    try:
        agent = context.namespace[first]
        for attribute in attributes:
            agent = getattr(agent, attribute)
    except (KeyError, AttributeError):
        raise CommandError(f"There is no variable {name!r}. Build the agent first.") from None
    try:
        warnings = watch(context.session, agent, options)
    except TypeError as error:
        raise CommandError(str(error)) from None
    context.line(f"Watching {name}.")
    for warning in warnings:
        warn(warning)
    return True
