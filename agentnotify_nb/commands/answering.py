"""`pending`, and the commands that settle a prompt."""

import argparse
import json
from collections.abc import Iterator

from msgspec.structs import asdict

from ..core.prompts import card
from ..core.prompts.card import Card, user_name
from ..core.tools.edits import as_text
from ..core.util.text import one_line, visible
from ..diagnostics import warn
from ..inbox import client
from .context import CommandError, Context


class Pending:
    """List the open prompts of all your notebooks and scripts."""

    def declare(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="as a list of objects")

    def run(self, args: argparse.Namespace, context: Context) -> bool:
        if context.session is not None:
            context.session.prompt_server.sync()
        found = client.open_prompts()
        if args.json:
            listed = [{k: v for k, v in asdict(each).items() if k != "fields"} for each in found]
            context.write(f"{json.dumps(listed, indent=2)}\n")
        else:
            texts = ("\n".join(_lines(prompt)) for prompt in found)
            context.write(("\n\n".join(texts) or "No prompt is waiting.") + "\n")
        return True


def _lines(prompt: Card) -> Iterator[str]:
    def block(text: str) -> str:  # The bar keeps later lines from imitating another prompt.
        return visible(text).replace("\n", "\n      | ")

    who, tool = one_line(prompt.agent or "Your code"), prompt.tool_name
    left = "" if prompt.remaining is None else f" ({prompt.remaining:.0f} s left)"
    yield f"{prompt.ticket}  {who} {f'wants to run {one_line(tool)}' if tool else 'asks'}{left}"
    yield f"  {block(prompt.reason)}"
    for name, value in prompt.arguments.items():
        yield f"    {one_line(name)}: {block(as_text(value))}"
    yield from (f"    - {one_line(choice)}" for choice in prompt.choices or ())


class Settle:
    def __init__(self, action: str, description: str) -> None:
        self._action, self.__doc__ = action, description

    def declare(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("ticket", metavar="TICKET", help="as pending lists it")
        if self._action == "approve":
            add("--set", nargs="+", action="extend", metavar="KEY=VALUE", help="edit an argument")
        elif self._action == "answer":
            add("value", metavar="VALUE", help="text, or one of the choices")
        else:
            add("--reason", default="", metavar="TEXT", help="the model reads it")

    def run(self, args: argparse.Namespace, context: Context) -> bool:
        given = {key: value for key, value in vars(args).items() if key in ("reason", "value")}
        message = {"action": self._action, "edits": _edits(getattr(args, "set", None)), **given}
        ticket, session = args.ticket.strip().lower(), context.session
        own = {prompt.ticket: prompt for prompt in list(session.prompts)} if session else {}
        via = "command line" if session is None else "magic"
        if ticket in own:
            result = card.apply_answer(own[ticket], message, user_name(), via)
        else:
            result = client.answer(ticket, message, user_name(), via)
        if result.status == "accepted":
            context.line(result.text)
        elif session is not None:
            raise CommandError(result.text)
        else:
            warn(result.text)
        return result.status == "accepted"


def _edits(pairs: list[str] | None) -> list[tuple[str, str]]:
    edits = [pair.partition("=") for pair in pairs or ()]
    if not all(name.strip() and sign for name, sign, _ in edits):
        raise CommandError("--set takes KEY=VALUE, as in --set path=old.csv.")
    if len({name.strip() for name, _, _ in edits}) < len(edits):
        raise CommandError("--set names an argument twice. Give each once.")
    return [(name.strip(), text) for name, _, text in edits]


COMMANDS = {
    "pending": Pending(),
    "approve": Settle("approve", "Let a call run, or give a run more budget."),
    "deny": Settle("deny", "Refuse a call, or skip a question. The run goes on."),
    "answer": Settle("answer", "Answer a question."),
    "stop": Settle("stop", "End the run that a prompt belongs to."),
}
