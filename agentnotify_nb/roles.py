"""The session's behaviour that differs between a main process, a Dask thread and a child."""

from collections.abc import Sequence

from .core.errors import describe
from .core.events import AgentEvent
from .core.policy.scopes import Scope, setting
from .core.prompts.prompt import Answer, Prompt
from .core.runs.run import CellContext, Run
from .core.util.signals import raise_if_from_signal_handler
from .delivery.dispatcher import Dispatcher
from .diagnostics import warn_once
from .inbox.owner import PromptServer
from .workers.child import ParentLink


class MainRole:
    """The process delivers its own events and shows its own prompts."""

    def __init__(self, dispatcher: Dispatcher, prompt_server: PromptServer) -> None:
        self.dispatcher, self.prompt_server = dispatcher, prompt_server

    def scopes(self, own: Scope) -> Sequence[Scope]:
        return (own,)

    def cell_context(self) -> CellContext | None:
        return self.dispatcher.frontend.cell_context()

    def publish(self, event: AgentEvent, run: Run, scopes: Sequence[Scope]) -> None:
        self.dispatcher.publish(event, run, scopes)

    def offer(self, prompt: Prompt, run: Run, scopes: Sequence[Scope]) -> bool:
        wait, buttons = setting(scopes, "unattended") == "wait", self.dispatcher.can_answer(scopes)
        if self.dispatcher.frontend.offer(prompt, run, wait=wait, has_buttons=buttons):
            self.prompt_server.add(prompt)
            return True
        # The agent continues after a refusal, so without a warning the user might not notice.
        other = "More budget was denied" if prompt.name == "budget" else "A question went unasked"
        what = f"{prompt.tool_name} was denied" if prompt.tool_name else other
        what = f"The result of {prompt.tool_name} was withheld" if prompt.result else what
        cause = self.dispatcher.frontend.unattended_cause()
        warn_once((run.session.id, "unattended"), f"{what} as unattended. {cause}")
        prompt.settle(Answer("unattended", cause))
        return False


class DaskThreadRole(MainRole):
    """A Dask task on a thread of the main process. It has its cluster's rules and its own cell."""

    def __init__(self, main: MainRole, scope: Scope, context: CellContext | None) -> None:
        super().__init__(main.dispatcher, main.prompt_server)
        self._scope, self._context = scope, context

    def scopes(self, own: Scope) -> Sequence[Scope]:
        return (own, self._scope)

    def cell_context(self) -> CellContext | None:
        return self._context


class ChildRole(MainRole):
    """A child process or Dask worker. It gets rules from its parent, and reports and asks there."""

    def __init__(self, main: MainRole, parent: ParentLink) -> None:
        super().__init__(main.dispatcher, main.prompt_server)
        self._parent = parent

    def scopes(self, own: Scope) -> Sequence[Scope]:
        return (*self._parent.latest_scopes(), own)

    def cell_context(self) -> CellContext:
        return self._parent.latest_context()

    def publish(self, event: AgentEvent, run: Run, scopes: Sequence[Scope]) -> None:
        if self._parent.disconnect_reason is not None:
            return super().publish(event, run, scopes)
        try:
            self._parent.publish(event, run, scopes)
        except Exception as error:
            raise_if_from_signal_handler(error)
            warn_once(type(error), f"An event could not be sent to the parent ({describe(error)}).")
        return self.dispatcher.send_to_local_backends(event, run.masker, scopes)

    def offer(self, prompt: Prompt, run: Run, scopes: Sequence[Scope]) -> bool:
        self._parent.offer(prompt, run, scopes)
        return True
