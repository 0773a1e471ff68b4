"""Say what the rules would do with a call. No tool or hook runs."""

import argparse
import json
from typing import Any, NoReturn

from ..core.policy.rule_options import RULE_OPTIONS, rule_options
from ..core.policy.scopes import Scope
from ..explanation import explain_in_scopes, explain_in_session
from .arguments import is_key_value
from .context import CommandError, Context, key_value_pairs

_KINDS = ("allow", "ask", "block")
_VALUE_HELP = "an argument: text, unless it is a JSON list, object, number, true, false or null"


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("tool", metavar="TOOL", help="the tool's name")
    add("arguments", nargs="*", default=[], metavar="KEY=VALUE", help=_VALUE_HELP)
    for kind in _KINDS:
        add(f"--{kind}", nargs="+", action="extend", metavar="RULE", help="try these rules too")
    add("--otherwise", choices=["allow", "ask", "block"], help="for calls that match no rule")
    if parser.prog.startswith("%"):
        add("--agent", metavar="NAME", help="the variable with a watched agent or guarded function")


def run(args: argparse.Namespace, context: Context) -> bool:
    _take_arguments_from_rules(args)
    pairs = key_value_pairs("explain", args.arguments, example="explain shell 'command=git diff'")
    arguments = {name: _value(text) for name, text in pairs}
    rules = {key: getattr(args, key) for key in RULE_OPTIONS}
    if context.session is not None:
        agent = None if args.agent is None else _variable(args.agent, context)
        found = explain_in_session(context.session, args.tool, arguments, agent, rules)
    else:
        options = context.settings().options or {}
        config = Scope(options=rule_options({key: options.get(key) for key in RULE_OPTIONS}))
        found = explain_in_scopes([config], args.tool, arguments, rules)
    context.line(str(found))
    return True


def _take_arguments_from_rules(args: argparse.Namespace) -> None:
    """A flag's list of rules also takes each KEY=VALUE after it. No rule has that form."""
    for kind in _KINDS:
        if words := getattr(args, kind):
            if is_key_value(words[0]):
                raise CommandError(f"--{kind} takes a rule, such as 'TOOL({words[0]})'.")
            args.arguments += filter(is_key_value, words)
            setattr(args, kind, [word for word in words if not is_key_value(word)])


def _variable(name: str, context: Context) -> object:
    first, *attributes = name.split(".")
    value = context.namespace.get(first)
    for attribute in attributes:
        value = getattr(value, attribute, None)
    if value is None:
        raise CommandError(f"There is no variable {name!r}. Build the agent first.")
    return value


def _value(text: str) -> Any:
    """Quotes are dropped only where they keep text from being read as JSON, as in `"5"`."""
    value = _json_or_text(text)
    is_needlessly_quoted = isinstance(value, str) and _json_or_text(value) is value
    return text if is_needlessly_quoted else value


def _json_or_text(text: str) -> Any:
    def refuse(constant: str) -> NoReturn:  # Python would take `NaN` and `Infinity`.
        raise ValueError(constant)

    try:
        return json.loads(text, parse_constant=refuse)
    except (ValueError, RecursionError):
        return text
