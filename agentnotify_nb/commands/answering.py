"""`pending`, and the commands that settle a prompt."""

import argparse
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import asdict, replace

from ..core.origin import user_name
from ..core.prompts import card
from ..core.prompts.card import Card
from ..core.tools.edits import as_text
from ..core.util.text import one_line
from ..diagnostics import warn
from ..inbox import client
from ..terminal import prompt_text
from . import grant_options, inbox_address
from .context import CommandError, Context, key_value_pairs

_TICKET_HELP = "as pending lists it"
_GRANT_HINT = "To allow later calls too, see: {}agentnotify approve TICKET --choices"
_SET_HELP = """edit an argument. KEY=null is None, and KEY='"null"' is that word"""


class Pending:
    """List the open prompts of all your notebooks and scripts."""

    def declare(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="as a list of objects")

    def run(self, args: argparse.Namespace, context: Context) -> bool:
        if context.session is not None:
            context.session.prompt_server.sync()
        found = client.open_prompts()
        if context.session is not None:  # A magic's output is saved with its notebook.
            found = [replace(it, result=None, fields=[]) if it.call else it for it in found]
        if args.json:
            form = ("fields", "asks_for_secret", "call")
            listed = [{k: v for k, v in asdict(each).items() if k not in form} for each in found]
            context.write(f"{json.dumps(listed, indent=2)}\n")
        else:
            texts = ["\n".join(_lines(prompt)) for prompt in found]
            if any(prompt.can_grant for prompt in found):
                texts.append(_GRANT_HINT.format("%" if context.session else ""))
            context.write(("\n\n".join(texts) or "No prompt is waiting.") + "\n")
            if where := inbox_address.sentences() or ([inbox_address.NO_SERVER] if found else []):
                context.write("\n" if found else "")
                for sentence in where:
                    context.line(sentence)
        return True


def _lines(prompt: Card) -> Iterator[str]:
    who, tool = one_line(prompt.agent or "Your code"), prompt.tool_name
    left = "" if prompt.remaining is None else f" ({prompt.remaining:.0f} s left)"
    heading = prompt_text.heading(who, tool, prompt.name) if tool else f"{who} asks"
    yield f"{prompt.ticket}  {heading}{left}"
    yield f"  {prompt_text.block(prompt.reason)}"
    yield from prompt_text.description_lines(prompt.details)
    for name, value in prompt.arguments.items():
        yield prompt_text.argument_line(name, as_text(value))
    if prompt.name == "result":
        shown = [f"  Its {field.name}: {prompt_text.block(field.text)}" for field in prompt.fields]
        yield from shown or [prompt_text.RESULT_ELSEWHERE]
    yield from (f"    - {one_line(choice)}" for choice in prompt.choices or ())
    yield from prompt_text.default_lines(prompt.details)
    yield from prompt_text.context_lines(prompt.details)
    yield from prompt_text.origin_lines(prompt.details, "task", "source")


class Settle:
    def __init__(self, action: str, description: str) -> None:
        self._action, self.__doc__ = action, description

    def declare(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("ticket", metavar="TICKET", help=_TICKET_HELP)
        if self._action == "answer":
            add("value", metavar="VALUE", help='text, or one of the choices. "" is the default')
        else:
            add("--reason", default="", metavar="TEXT", help="the model reads it")

    def run(self, args: argparse.Namespace, context: Context) -> bool:
        given = {key: value for key, value in vars(args).items() if key in ("reason", "value")}
        return _Ticket(args.ticket, context).answer({"action": self._action, **given})


class Approve:
    """Let a call run, and perhaps later ones like it; pass a result on; or give more budget."""

    def declare(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("ticket", metavar="TICKET", help=_TICKET_HELP)
        add("--set", nargs="+", action="extend", metavar="KEY=VALUE", help=_SET_HELP)
        add("--reason", default="", metavar="TEXT", help="it goes on record")
        grant_options.declare(parser)

    def run(self, args: argparse.Namespace, context: Context) -> bool:
        grant_options.check(args)
        edits = key_value_pairs("--set", args.set or [], example="--set path=old.csv")
        ticket = _Ticket(args.ticket, context)
        message = {"action": "approve", "edits": edits, "reason": args.reason}
        if args.grant is None and not args.choices:
            return ticket.answer(message)
        rule = grant_options.typed_rule(args.grant)
        choices = ticket.grant_choices({"edits": edits, "rule": rule})
        if "error" in choices:
            return ticket.fail(choices["error"])
        if not args.choices:
            return _grant(ticket, message, choices, args)
        ticket.say(grant_options.choice_lines(choices, is_typed=rule is not None))
        return True


class Respond:
    """Give the model VALUE as a tool's result, in place of running it or of what it returned."""

    def declare(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("ticket", metavar="TICKET", help=_TICKET_HELP)
        add("value", metavar="VALUE", help="the result, as text")
        add("--json", action="store_true", help="read VALUE as JSON, for a number, list or object")

    def run(self, args: argparse.Namespace, context: Context) -> bool:
        try:
            value = json.loads(args.value) if args.json else args.value
        except (ValueError, RecursionError) as error:
            raise CommandError(f"VALUE is not JSON ({error}). Without --json it is text.") from None
        return _Ticket(args.ticket, context).answer({"action": "respond", "value": value})


class _Ticket:
    """A prompt of this process or of another, and where to report on it."""

    def __init__(self, typed: str, context: Context) -> None:
        self._ticket, self._context = typed.strip().lower(), context
        own = list(context.session.prompts) if context.session else []
        self._own = next((prompt for prompt in own if prompt.ticket == self._ticket), None)

    def grant_choices(self, message: Mapping[str, Any]) -> dict[str, Any]:
        if self._own is not None:
            return card.grant_choices(self._own, message)
        return client.grant_choices(self._ticket, message)

    def answer(self, message: Mapping[str, Any]) -> bool:
        via = "command line" if self._context.session is None else "magic"
        if self._own is not None:
            result = card.apply_answer(self._own, message, user_name(), via)
        else:
            result = client.answer(self._ticket, message, user_name(), via)
        if result.status != "accepted":
            return self.fail(result.text)
        self.say([result.text])
        return True

    def say(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._context.line(line)

    def fail(self, cause: str) -> bool:
        if self._context.session is not None:
            raise CommandError(cause)
        warn(cause)
        return False


def _grant(
    ticket: _Ticket, message: dict[str, Any], choices: dict[str, Any], args: argparse.Namespace
) -> bool:
    try:
        selection = grant_options.Selection.of(choices, args.grant, args.keep)
    except ValueError as error:
        return ticket.fail(str(error))
    if is_accepted := ticket.answer({**message, **selection.answer()}):
        ticket.say(selection.granted_lines())
    return is_accepted


COMMANDS = {
    "pending": Pending(),
    "approve": Approve(),
    "deny": Settle("deny", "Refuse a call, withhold a result or skip a question. The run goes on."),
    "respond": Respond(),
    "answer": Settle("answer", "Answer a question."),
    "stop": Settle("stop", "End the run that a prompt belongs to."),
}
