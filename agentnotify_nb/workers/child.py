"""The child's end of a link."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from ..adapters.everywhere import watch_every_agent
from ..core.errors import describe
from ..core.events import AgentEnd, AgentEvent, AgentStart, HumanIntervention
from ..core.policy.packing import unpack
from ..core.policy.scopes import AgentScope, Scope, setting
from ..core.prompts.prompt import Answer, Prompt
from ..core.redaction.copies import redact
from ..core.redaction.secrets import RedactRules
from ..core.runs.run import CellContext, Run, SessionProtocol, withdraw_void_prompts
from ..core.runs.steering import Halt
from ..core.tools.edits import Edit
from ..core.util.threads import start_thread
from ..journal.records import Routing, line_for

LinkMessage = tuple[Any, ...]


class ParentLink:
    """`send` never waits. `work` names what this thread is doing, as the parent knows it."""

    def __init__(
        self,
        session: SessionProtocol,
        send: Callable[[LinkMessage], None],
        work: Callable[[], object] = lambda: None,
    ) -> None:
        self.scopes: tuple[Scope, ...] = ()
        self.cell_context = CellContext()
        self.loss: str | None = None
        self.has_rules = False
        self._session, self._send, self._work = session, send, work
        self._runs: dict[str | None, Run] = {}
        self._prompts: dict[str, tuple[Prompt, dict[int, Edit]]] = {}

    @property
    def is_waiting(self) -> bool:
        return bool(self._prompts) or self.cell_context.steering.is_paused

    def _about(self, scopes: Sequence[Scope]) -> LinkMessage:
        """The parent has these scopes' backends and responders, if it made them."""
        is_silent, waits = setting(scopes, "notifications") is False, setting(scopes, "unattended")
        return [scope.id for scope in scopes], is_silent, waits == "wait", self._work()

    def publish(self, event: AgentEvent, run: Run, scopes: Sequence[Scope]) -> None:
        if isinstance(event, AgentStart):
            self._runs[event.task_id] = run
        elif isinstance(event, AgentEnd):
            self._runs.pop(event.task_id, None)
        if not isinstance(event, HumanIntervention):  # The parent knows whether a person is asked.
            line = line_for(redact(event, run.masker), Routing())
            self._send(("event", line, self._about(scopes)))

    def offer(self, prompt: Prompt, run: Run, scopes: Sequence[Scope]) -> None:
        self._prompts[prompt.ticket] = prompt, {}
        asked = {
            "reason": prompt.reason,
            "agent": prompt.agent,
            "timeout": prompt.remaining,
            "tool_name": prompt.tool_name,
            "tool_call_id": prompt.tool_call_id,
            "shown": prompt.shown,
            "choices": prompt.choices and {label: label for label in prompt.choices},
            "name": prompt.name,
            "content": prompt.content,
            "grants": dict(prompt.grants),
        }
        self._send(("ask", prompt.ticket, asked, run.id, self._about(scopes)))
        prompt.when_settled(lambda: self._close(prompt))
        if self.loss is not None:
            prompt.settle(Answer("unattended", self.loss))

    def _close(self, prompt: Prompt) -> None:
        assert prompt.answer is not None
        self._prompts.pop(prompt.ticket, None)
        self._send(("closed", prompt.ticket, prompt.answer.outcome, prompt.answer.reason))

    def lose(self, cause: str) -> None:
        """Nobody can answer any more. The rules stay in force."""
        self.loss = f"{cause}, so nobody can be asked."
        self.withdraw(self.loss)

    def withdraw(self, reason: str) -> None:
        for prompt, _ in list(self._prompts.values()):
            prompt.settle(Answer("unattended", reason))
        if self.cell_context.steering.is_paused:  # Nobody can resume what it holds.
            self.cell_context.steering.apply("stop", reason)
            self._on_renew()

    def receive_all(self, data: bytes) -> None:
        """If one fails, as an answer of an unknown class would, nothing goes on waiting."""
        for each in pickle.loads(data):
            try:
                self.receive(pickle.loads(each))
            except Exception as error:
                self.withdraw(f"A message from the parent process failed ({describe(error)}).")

    def receive(self, message: LinkMessage) -> None:
        kind, *parts = message
        getattr(self, f"_on_{kind}")(*parts)

    def _on_rules(self, packed: bytes, redact_rules: RedactRules) -> None:
        self._session.masking.set_rules(self, redact_rules)
        self.scopes = unpack(packed)
        if any(isinstance(scope, AgentScope) for scope in self.scopes):
            watch_every_agent(self._session)
        self.has_rules = True

    def _on_ping(self, number: int) -> None:
        self._send(("reply", number, None))

    def _on_steer(self, command: Any, text: str) -> None:
        self.cell_context.steering.apply(command, text)
        withdraw_void_prompts(self._session)

    def _on_renew(self) -> None:
        self.cell_context = CellContext()

    def _on_halt(self, task_id: str, status: Any, reason: str) -> None:
        if run := self._runs.get(task_id):
            run.halt(Halt(status, reason))

    def _on_answer(self, ticket: str, answer: Answer) -> None:
        prompt, edits = self._prompts.get(ticket) or (None, {})
        if prompt is None:
            return
        value = answer.value
        if answer.outcome == "edited":
            value = edits[value]
        elif answer.outcome == "answered" and prompt.choices:
            value = prompt.choices[value]
        prompt.settle(replace(answer, value=value, always=False))

    def _on_check(self, number: int, ticket: str, changes: dict[str, Any]) -> None:
        def check() -> None:
            result: object = "The prompt has closed."
            with suppress(KeyError):
                prompt, edits = self._prompts[ticket]
                result = _checked(prompt, changes, edits, number)
            self._send(("reply", number, result))

        start_thread("edit", check)


def _checked(
    prompt: Prompt, changes: dict[str, Any], edits: dict[int, Edit], number: int
) -> object:
    """Why not; or `None` for no change; or what the parent may see. The edit stays here."""
    try:
        edit = prompt.check_edit(changes) if prompt.check_edit else None
    except BaseException as error:
        return str(error) if isinstance(error, ValueError) else describe(error)
    if edit is None:
        return None
    edits[number] = edit
    return edit.shown, edit.content
