"""The commands' parser: argparse, but flags may come before, between or after the other words."""

import argparse
import re
from collections.abc import Container, Iterator, Sequence
from itertools import takewhile
from typing import Any, NoReturn

from .context import CommandError

_NAME = re.compile(r"[\w.:/-]+")  # Of a ticket, a tool or a variable. A glob or a call is a rule.


def is_key_value(word: str) -> bool:
    return re.match(r"[\w-]+=", word) is not None


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None) -> None:
        self._unflagged: list[argparse.Action] = []
        self._list_flags: set[str] = set()
        super().__init__(prog, description=description, add_help=False, allow_abbrev=False)

    def add_argument(self, *names: Any, **options: Any) -> argparse.Action:
        action = super().add_argument(*names, **options)
        if not action.option_strings:
            self._unflagged.append(action)
        elif action.nargs == "+":
            self._list_flags.update(action.option_strings)
        return action

    def error(self, message: str) -> NoReturn:
        raise CommandError(f"{message}. See: {self.prog} --help")

    def parse(self, words: Sequence[str], likely: Container[str] = ()) -> argparse.Namespace:
        """If several words could be the first positional argument, one in `likely` is taken."""
        if self._list_flags and self._unflagged and self._lacks_first(words):
            words = self._with_first_in_front(words, likely)
        args, left = self.parse_known_args(words)
        # argparse ends a list of positional arguments at the first flag.
        if self._unflagged and (last := self._unflagged[-1]).nargs == "*":
            more = [word for word in left if not word.startswith("-")]
            left = [word for word in left if word.startswith("-")]
            setattr(args, last.dest, [*getattr(args, last.dest), *more])
        if left:
            self.error(f"unrecognized arguments: {' '.join(left)}")
        return args

    def _lacks_first(self, words: Sequence[str]) -> bool:
        first = self._unflagged[0]
        first.required = False
        try:
            given = getattr(self.parse_known_args(words)[0], first.dest, None)
        finally:
            first.required = True
        return given is None or is_key_value(given)

    def _with_first_in_front(self, words: Sequence[str], likely: Container[str]) -> Sequence[str]:
        """A flag that takes a list also takes the word after it, as in `--set a=1 TICKET`."""
        places = list(self._ends_of_lists(words))
        places = [at for at in places if words[at].partition(".")[0] in likely] or places
        if len(places) > 1:
            name, which = self._unflagged[0].metavar, " or ".join(repr(words[i]) for i in places)
            self.error(f"{name} could be {which}. Put it before the flags")
        rest = (word for at, word in enumerate(words) if at not in places)
        return [*(words[at] for at in places), *rest]

    def _ends_of_lists(self, words: Sequence[str]) -> Iterator[int]:
        """Where each list's last word is, KEY=VALUE aside, if that is a name and not its first."""
        for start in (at + 1 for at, word in enumerate(words) if word in self._list_flags):
            values = takewhile(lambda at: not words[at].startswith("-"), range(start, len(words)))
            last = max((at for at in values if not is_key_value(words[at])), default=start)
            if last > start and _NAME.fullmatch(words[last]):
                yield last
