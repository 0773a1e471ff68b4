"""The front end for a version of marimo whose cells cannot be followed. It uses no private name."""

import html

import marimo

from ...core.prompts.prompt import Prompt
from ...core.runs.run import Run
from ...diagnostics import warn, warning_line
from ...frontend import PromptLocation
from ...session import Session
from ...terminal.frontend import ScriptFrontend, waiting_message


class InboxFrontend(ScriptFrontend):
    """Somebody has the page open, so a prompt waits, and says where to answer it."""

    def __init__(self, session: Session, cause: str) -> None:
        super().__init__(session.dispatcher.flush_stderr)
        self._obstacle = f"marimo {marimo.__version__} cannot show the panel ({cause})"

    def offer(self, prompt: Prompt, run: Run, *, wait: bool, has_buttons: bool) -> bool:
        waiting, ticket = waiting_message(prompt)
        warn(text := f"{self._obstacle}. {waiting}", ticket)
        marimo.output.append(marimo.Html(html.escape(warning_line(text, ticket))))
        return super().offer(prompt, run, wait=True, has_buttons=has_buttons)

    def prompt_location(self) -> PromptLocation:
        return PromptLocation(f"in the inbox: {self._obstacle}")
