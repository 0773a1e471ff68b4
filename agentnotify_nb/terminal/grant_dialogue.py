"""The two questions after "always allow": which calls, and for how long."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..core.conditions import syntax
from ..core.origin import user_name
from ..core.prompts import card
from ..core.prompts.prompt import Prompt
from ..core.util.text import one_line
from .box_label import plain
from .console import BuffersInput, Console

Choice = dict[str, Any]  # A `CoverChoice` or a `KeepChoice`, as plain data.

_IN_A_BOX = "Always allow: the choices are in the cell's output."
_BACK = ("b", "back")
_OR_ENTER = "A number (Enter is 1)"
_TITLES = {"exact": "This exact call", "tool": "Any call"}
_EDIT = re.compile(r"(?i)e(?:dit)?\s*(\d*)")


def cover_text(choice: Choice) -> str:
    return f"{choice['rule'] or _TITLES[choice['covers']]}: {choice['words']}"


def keep_text(choice: Choice) -> str:
    state = "" if choice["is_available"] else " (not available)"
    return f"This {choice['keep']}{state}: {choice['words']}"


def numbered(choices: Sequence[Choice], typed: str) -> Choice | None:
    return {str(number): choice for number, choice in enumerate(choices, 1)}.get(typed)


class GrantDialogue:
    """`edits` are the typed changes to the call's arguments. A grant is for the call with them.

    `subject` starts each label in an input box, and is empty on a terminal.
    """

    def __init__(
        self, prompt: Prompt, console: Console, edits: Mapping[str, str], subject: str = ""
    ) -> None:
        self._prompt, self._console, self._subject = prompt, console, subject
        self._edits = {"edits": list(edits.items())}

    def run(self) -> None:
        """Returns once the prompt is settled, or the person has gone back."""
        choices = self._choices(None)
        while self._prompt.is_open() and (covers := self._ask_covers(choices["covers"])):
            self._ask_keep(covers, choices["keeps"], choices["limits"])

    def _choices(self, rule: str | None) -> dict[str, Any]:
        choices = card.grant_choices(self._prompt, {**self._edits, "rule": rule})
        if "error" in choices:
            raise ValueError(choices["error"])
        return choices

    def _say(self, *lines: str) -> None:
        self._console.write("".join(f"  {one_line(line)}\n" for line in lines))

    def _read(self, label: str) -> str:
        if isinstance(self._console, BuffersInput):
            self._console.discard_input()  # An Enter typed earlier must not take a choice unseen.
        label = f"{self._subject}{_IN_A_BOX} {plain(label)}" if self._subject else one_line(label)
        return self._console.read(label, self._prompt).strip()

    def _ask_covers(self, covers: list[Choice]) -> Choice | None:
        self._say("Always allow which calls?", *_list(map(cover_text, covers)))
        edit = "[e]dit <number>, " if any(each["rule"] for each in covers) else ""
        while True:
            typed = self._read(f"A number (Enter is 1), a rule of your own, {edit}[b]ack: ")
            if typed.lower() in _BACK:
                return None
            try:
                return numbered(covers, typed or "1") or self._own_rule(typed, covers)
            except ValueError as error:
                self._say(str(error))

    def _own_rule(self, typed: str, covers: list[Choice]) -> Choice:
        if typed.isdecimal():
            raise ValueError(f"There is no choice {typed}.")
        if edit := _EDIT.fullmatch(typed):
            first = next((each for each in covers if each["rule"]), None)
            chosen = numbered(covers, edit[1]) if edit[1] else first
            if chosen is None or not chosen["rule"]:
                raise ValueError("Only a listed rule can be edited. You can type one of your own.")
            typed = self._edited(chosen["rule"])
        choice: Choice = self._choices(typed)["covers"][0]
        return {**choice, "typed": typed}  # Its `rule` is masked.

    def _edited(self, rule: str) -> str:
        """Asks for each condition's value, as there is no line editor to put the rule in."""
        if not (values := list(_values_in(rule))):
            raise ValueError("That rule has no value to edit. You can type one of your own.")
        self._say("Type a new value, or press Enter to keep the one in brackets.")
        text, position = "", 0
        for label, (start, end) in values:
            typed = self._read(f"  {label} [{rule[start:end]}]: ")
            text, position = text + rule[position:start] + (typed or rule[start:end]), end
        return text + rule[position:]

    def _ask_keep(self, covers: Choice, keeps: list[Choice], limits: str) -> None:
        self._say(cover_text(covers), limits, "For how long?", *_list(map(keep_text, keeps)))
        rule = covers.get("typed", covers["rule"]) if covers["covers"] == "rule" else None
        message = {**self._edits, "action": "always", "covers": covers["covers"], "rule": rule}
        # VS Code sends an empty line for Esc, which must not run the call.
        question, default = ("For how long? A number", "") if self._subject else (_OR_ENTER, "1")
        while self._prompt.is_open():
            typed = self._read(f"{question}, [b]ack: ").lower()
            if typed in _BACK:
                return
            if (keep := numbered(keeps, typed or default)) is None:
                self._say(f"Type a number from 1 to {len(keeps)}.")
            else:
                self._answer({**message, "keep": keep["keep"]})

    def _answer(self, message: Mapping[str, Any]) -> None:
        result = card.apply_answer(self._prompt, message, user_name(), self._console.via)
        if result.status == "refused":
            self._say(result.text)


def _list(texts: Iterator[str]) -> list[str]:
    return [f"  {number}. {text}" for number, text in enumerate(texts, 1)]


def _values_in(rule: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each condition's argument and operator, and where its value is in the rule."""
    tool, body = syntax.split_rule(rule)
    position = len(tool)
    for clause in syntax.clauses(body) if body else ():
        parts = map(re.escape, (clause.argument, clause.operator, clause.operand))
        found = re.compile(r"{}\s*{}\s*[\"']?({})".format(*parts)).search(rule, position)
        if found and clause.operand:
            position = found.end()
            yield f"{clause.argument} {clause.operator}", found.span(1)
