"""Asks a prompt as a text dialogue, on a terminal or in a notebook's input box."""

from collections import deque

from ..core.errors import RunStopped, describe
from ..core.origin import user_name
from ..core.outcomes import outcome_words
from ..core.prompts.card import answer_typed
from ..core.prompts.prompt import Answer, Prompt
from ..core.redaction.review import review
from ..core.redaction.secrets import MASK, Masker
from ..core.tools.edits import Field, as_text, fields_for, parse_typed
from ..core.util.text import one_line
from ..core.util.threads import BackgroundLoop
from . import prompt_text
from .box_label import StandsApart, plain, subject_of
from .call_text import CallText
from .console import BuffersInput, Console
from .grant_dialogue import GrantDialogue
from .prompt_text import argument_line, block
from .screen import AlternateScreen

_EDIT_HELP = """\
  Type a new value, or press Enter to keep the original.
  null is None, "null" is that word, and "" is empty text.
"""


class Withdrawn(Exception):
    """The prompt was settled elsewhere while a line was being read."""


class DialogueQueue:
    """Asks prompts one at a time, in order, on its own thread."""

    def __init__(self) -> None:
        self._queue: deque[tuple[Prompt, Console]] = deque()
        self._thread = BackgroundLoop("ask", self._ask_next, lambda: self._queue, required=True)

    def add(self, prompt: Prompt, console: Console) -> None:
        self._queue.append((prompt, console))
        self._thread.wake()

    def _ask_next(self) -> None:
        prompt, console = self._queue.popleft()
        try:
            if prompt.is_open():
                with console.reserved():
                    _Dialogue(prompt, console).run()
        except EOFError:
            prompt.settle(Answer("unattended", "The input was closed."))
        except Exception as error:
            prompt.settle(Answer("unattended", f"Asking failed ({describe(error)})."))


class _Dialogue:
    def __init__(self, prompt: Prompt, console: Console) -> None:
        self._prompt, self._console, self._interrupt = prompt, console, prompt.interrupt
        self._by, self._via = user_name(), console.via
        self._typed: dict[str, str] = {}
        self._echoes: dict[str, str] = {}  # What was typed, masked.
        self._hidden: set[str] = set()  # The arguments whose edit was typed unseen.
        self._edited_call = ""  # As text, once the edits have passed their checks.
        self._has_more = False
        self._screen = console.private_screen() if prompt.revealable else None

    def run(self) -> None:
        introduction = self._introduction()
        if isinstance(self._console, BuffersInput):
            self._console.discard_input()  # Typed while the diffs and previews were being made.
        self._console.write(introduction)
        self._prompt.when_settled(self._conclude)
        turns = {"approval": self._approval, "question": self._question, "budget": self._budget}
        turn = turns.get(self._prompt.name, self._result)
        while self._prompt.is_open():
            try:
                turn()
            except Withdrawn:
                return
            except (ValueError, RunStopped) as error:
                self._console.write(f"  {one_line(str(error))}\n")

    def _conclude(self) -> None:
        if self._screen is not None:
            self._screen.close()  # From here, since the process may exit as soon as this returns.
        answer = self._prompt.answer
        if answer is not None:
            gap = "" if answer.via == self._via else "\n"  # Pressing Enter here ended the line.
            outcome = outcome_words(self._prompt.name, answer.outcome)
            self._console.write(f"{gap}  {outcome.capitalize()}.\n")
            if answer.grant is not None:
                self._console.write(f"  Always allowed: {one_line(str(answer.grant))}\n")

    def _introduction(self, *, whole: bool = False) -> str:
        prompt = self._prompt
        who = one_line(prompt.agent or "Your code")
        if prompt.tool_name is None:
            lines = [f"{who} asks: {block(prompt.reason)}"]
            choices = enumerate(prompt.choices or (), 1)
            lines += (f"  {number}. {one_line(label)}" for number, label in choices)
            lines += prompt_text.default_lines(prompt.details)
        else:
            lines = [prompt_text.heading(who, prompt.tool_name, prompt.name)]
            text = CallText(prompt, self._console, {})
            lines += text.lines(whole=whole)
            self._has_more = text.has_more
            lines.append(f"  Why you are asked: {one_line(prompt.reason)}")
        lines += prompt_text.origin_lines(prompt.details, "task")
        if prompt.remaining is not None:
            lines.append(f"  Times out in {prompt.remaining:.0f} s.")
        return "\n" + "\n".join(lines) + "\n"

    def _subject(self) -> str:
        """What a label must start with, if anything."""
        is_needed = isinstance(self._console, StandsApart)
        return subject_of(self._prompt, self._echoes) if is_needed else ""

    def _read(self, label: str, *, hidden: bool = False) -> str:
        if subject := self._subject():
            label = subject + plain(label.lstrip())
        return self._console.read(label, self._prompt, hidden=hidden)

    def _question(self) -> None:
        text = self._read("Answer: ", hidden=self._prompt.asks_for_secret).strip()
        labels = list(self._prompt.choices or ())
        numbered = {str(number): label for number, label in enumerate(labels, 1)}
        if text or self._prompt.details.default is not None:
            text = text if text in labels else numbered.get(text, text)
            answer_typed(self._prompt, text, self._by, self._via)

    def _budget(self) -> None:
        word = self._read("Allow more? [y]es, [s]top: ").strip().lower()
        if word in ("y", "yes"):
            self._interrupt.approve(by=self._by, via=self._via)
        elif word in ("n", "no", "s", "stop"):
            self._interrupt.stop(by=self._by, via=self._via)

    def _approval(self) -> None:
        reveal = "[r]eveal, " if self._screen else ""
        always = "[a]lways allow, " if self._prompt.can_grant else ""
        more = f"{'[v]iew all, ' if self._has_more else ''}{reveal}{always}"
        text = self._read(f"Approve? [y]es, [n]o <reason>, [e]dit, res[p]ond, {more}[s]top: ")
        word, _, rest = text.strip().partition(" ")
        word = word.lower().rstrip(",:")
        # "yes but not the backups" is not a yes.
        if word in ("y", "yes", "approve") and rest.lower() in ("", "allow"):
            changes = parse_typed(self._typed, self._prompt.shown)
            self._interrupt.approve(changes, by=self._by, via=self._via)
        elif word in ("a", "always") and rest.lower() in ("", "allow"):
            GrantDialogue(self._prompt, self._console, self._typed, self._subject()).run()
        elif word in ("e", "edit"):
            self._edit(fields_for(self._prompt.shown))
        elif word in ("p", "respond"):
            self._respond()
        else:
            self._act_on_either(word, rest)

    def _act_on_either(self, word: str, rest: str) -> None:
        """The choices that a call and a result have in common."""
        if word in ("n", "no", "deny"):
            self._interrupt.deny(rest, by=self._by, via=self._via)
        elif word in ("s", "stop"):
            self._interrupt.stop(rest, by=self._by, via=self._via)
        elif word in ("v", "view"):
            self._console.write(self._introduction(whole=True))
            self._write_edits(whole=True)
        elif word in ("r", "reveal") and self._screen:
            self._reveal(self._screen)

    def _result(self) -> None:
        """Where the result cannot be shown, it cannot be passed on."""
        is_shown = not self._console.is_saved
        more = f"{'[v]iew all, ' if self._has_more else ''}{'[r]eveal, ' if self._screen else ''}"
        start = "Pass it on? [y]es, [n]o <reason>" if is_shown else "Withhold it with [n]o <reason>"
        word, _, rest = self._read(f"{start}, re[p]lace, {more}[s]top: ").strip().partition(" ")
        word = word.lower().rstrip(",:")
        if word in ("y", "yes") and is_shown and not rest:
            self._interrupt.approve(by=self._by, via=self._via)
        elif word in ("p", "replace"):
            self._respond()
        else:
            self._act_on_either(word, rest)

    def _respond(self) -> None:
        if text := self._read("  The result for the model, or Enter to go back: "):
            self._interrupt.respond(text, by=self._by, via=self._via)

    def _reveal(self, screen: AlternateScreen) -> None:
        names = self._prompt.revealable
        lines = (argument_line(name, as_text(self._prompt.reveal(name))) for name in names)
        heading = ["  As it was called, without your edits:"] if self._typed else []
        pages = screen.pages("\n".join([*heading, *lines]))
        try:
            for number, page in enumerate(pages, 1):
                more = f"Page {number} of {len(pages)}. Enter shows the next, q hides it."
                screen.show(f"{page}\n\n{more if number < len(pages) else 'Enter hides it.'} ")
                if self._read("").strip():
                    break
        finally:
            screen.hide()

    def _edit(self, fields: list[Field]) -> None:
        self._typed, self._echoes, self._hidden, self._edited_call = {}, {}, set(), ""
        echoes, masker = self._echoes, Masker()
        hint = " (a new value, or Enter to keep it)" if self._subject() else ""
        self._console.write(_EDIT_HELP)
        for field in (field for field in fields if field.kind != "fixed"):
            is_empty = field.text in ("", "null")
            is_hidden = field.text == MASK or (is_empty and masker.is_secret(field.name))
            if text := self._read(f"  {one_line(field.name)}{hint}: ", hidden=is_hidden):
                self._typed[field.name] = "" if text == '""' and field.kind == "text" else text
                masked = review({field.name: self._typed[field.name]}, masker).arguments[field.name]
                echoes[field.name] = MASK if is_hidden else masked
                self._hidden |= {field.name} if is_hidden else set()
        changes = parse_typed(self._typed, self._prompt.shown)
        if changes and self._prompt.check_edit:
            self._prompt.check_edit(changes)  # Raises now what a yes would raise.
        now = (argument_line(field.name, echoes.get(field.name, field.text)) for field in fields)
        self._edited_call = "  It would run with:\n" + "\n".join(now) + "\n"
        self._write_edits(whole=False)

    def _write_edits(self, *, whole: bool) -> None:
        self._console.write(self._edited_call)
        if self._typed:
            text = CallText(self._prompt, self._console, self._typed)
            lines = text.edit_lines(except_for=self._hidden, whole=whole)
            self._has_more |= text.has_more
            self._console.write("".join(f"{line}\n" for line in lines))
