"""A tool call's prompt as lines of text, with its diffs and previews."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from ..core.events import signature
from ..core.previews.view import View
from ..core.prompts.card import call_views
from ..core.prompts.prompt import Prompt
from ..core.tools.edits import fields_for
from ..core.util.text import one_line
from . import prompt_text
from .console import Console
from .prompt_text import BAR, argument_line
from .views import is_folded, lines_of

_REQUESTS = 2  # Each waits a moment for a slow view. After that the prompt is shown without it.


class CallText:
    """The call with the edits in `typed`."""

    def __init__(self, prompt: Prompt, console: Console, typed: Mapping[str, str]) -> None:
        self._prompt, self._color = prompt, console.has_color
        self._is_hidden = console.is_saved and prompt.result is not None
        self._views: dict[str, Any] = {}
        for _ in range(0 if console.is_saved else _REQUESTS):
            self._views = call_views(prompt, {"edits": list(typed.items())})
            if not self._views.get("isPending"):
                break

    @property
    def has_more(self) -> bool:
        """Whether anything is folded, or not yet ready."""
        entries = (*self._views.get("arguments", ()), *self._views.get("changes", ()))
        views = (*(entry["view"] for entry in entries), *self._views.get("previews", ()))
        is_cut = prompt_text.is_cut(self._prompt.details)
        return is_cut or bool(self._views.get("isPending")) or any(map(is_folded, views))

    def lines(self, *, whole: bool) -> Iterator[str]:
        details = self._prompt.details
        yield from prompt_text.description_lines(details, whole=whole)
        if (prompt := self._prompt).result is not None:
            call = signature(prompt.tool_name or "", prompt.shown.arguments)
            yield f"  The call: {one_line(call)}"
        yield from [prompt_text.RESULT_ELSEWHERE] if self._is_hidden else self._arguments(whole)
        yield from self._previews(whole)
        yield from prompt_text.context_lines(details, whole=whole)

    def edit_lines(self, *, except_for: Collection[str], whole: bool) -> Iterator[str]:
        for entry in self._views.get("changes", ()):
            if not any(name in except_for for name in entry["names"]):
                yield f"  Your change to {_names(entry)}:"
                yield from self._barred([entry["view"]], whole)
        yield from self._previews(whole)

    def _arguments(self, whole: bool) -> Iterator[str]:
        entries = {name: e for e in self._views.get("arguments", ()) for name in e["names"]}
        for field in fields_for(self._prompt.editable):
            if (entry := entries.get(field.name)) is None:
                yield argument_line(field.name, field.text)
            elif field.name != entry["names"][0]:
                continue
            elif entry["view"]["kind"] == "code":
                lines = lines_of({**entry["view"], "notes": ()}, color=self._color, whole=whole)
                yield f"    {_names(entry)}: " + f"\n{BAR}".join(lines)
                # Without a bar, so that a note is not taken for a line of the argument.
                yield from (f"      {one_line(note)}" for note in entry["view"]["notes"])
            else:
                yield f"    {_names(entry)}:"
                yield from self._barred([entry["view"]], whole)

    def _previews(self, whole: bool) -> Iterator[str]:
        if previews := self._views.get("previews"):
            yield "  Preview:"
            yield from self._barred(previews, whole)

    def _barred(self, views: Iterable[View], whole: bool) -> Iterator[str]:
        for view in views:
            yield from (BAR + line for line in lines_of(view, color=self._color, whole=whole))


def _names(entry: Mapping[str, Any]) -> str:
    return " and ".join(map(one_line, entry["names"]))
