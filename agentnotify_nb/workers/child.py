"""The child's end of a link: it sends events and prompts, and receives rules and answers."""

import pickle
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from ..adapters.everywhere import watch_every_agent
from ..core.errors import describe
from ..core.events import AgentEnd, AgentEvent, AgentStart, HumanIntervention
from ..core.policy.scopes import AgentScope, Scope, setting
from ..core.prompts.card import Card, refusal_text
from ..core.prompts.prompt import Answer, Prompt
from ..core.redaction.copies import redact
from ..core.runs.notes import Note
from ..core.runs.run import CellContext, Run, SessionProtocol, cancel_halted_prompts
from ..core.runs.steering import HeldCall
from ..core.tools.edits import Edit
from ..core.util.threads import start_thread
from ..journal.records import Routing, line_for
from . import messages
from .changes import ReceivedChanges
from .imported_guards import paths_of
from .pickling import blocking_scope, unpack

Send = Callable[[messages.ToParent], None]
_Edits = dict[int, Edit]  # A prompt's checked edits, by the number of their request.
_Request = TypeVar("_Request", bound=messages.AboutPrompt)

_CLOSED = "The prompt has closed."


class ParentLink:
    """`send` must not block. `job` returns the parent's id for the calling thread's work.

    Only a link that `is_direct` reveals masked values: a Dask scheduler logs what it passes on.
    """

    def __init__(
        self,
        session: SessionProtocol,
        send: Send,
        job: Callable[[], object],
        *,
        is_direct: bool = False,
    ) -> None:
        self._is_direct = is_direct
        self.scopes: tuple[Scope, ...] = ()
        self.disconnect_reason: str | None = None
        self.has_rules = False
        self.changes = ReceivedChanges()
        self._session, self._send, self._job = session, send, job
        self._runs: dict[str | None, Run] = {}
        self._prompts: dict[str, tuple[Prompt, _Edits]] = {}
        self.cell_context = self._new_context(None)
        self.cell_context.steering.notes.listeners[self] = self._on_note

    def latest_scopes(self) -> tuple[Scope, ...]:
        """For work that starts now. If a change of the rules has not come, they block all calls."""
        if self.changes.catch_up():
            return self.scopes
        return (*self.scopes, blocking_scope("its parent process did not send the latest"))

    def latest_context(self) -> CellContext:
        self.changes.catch_up()  # A Stop may have been lifted.
        return self.cell_context

    def _new_context(self, before: CellContext | None) -> CellContext:
        context = CellContext(before)
        context.steering.on_wait = self._on_wait
        return context

    def _on_wait(self, call: HeldCall, change: int) -> None:
        self._send(messages.Held(call, change, self._job()))

    def _on_note(self, note: Note) -> None:
        if note.state != "waiting":
            self._send(messages.NoteChanged(note.id, note.state))

    @property
    def is_waiting(self) -> bool:
        return bool(self._prompts) or self.cell_context.steering.is_paused

    def _source(self, scopes: Sequence[Scope]) -> messages.Source:
        is_silent, waits = setting(scopes, "notifications") is False, setting(scopes, "unattended")
        return messages.Source(tuple(s.id for s in scopes), is_silent, waits == "wait", self._job())

    def publish(self, event: AgentEvent, run: Run, scopes: Sequence[Scope]) -> None:
        if isinstance(event, AgentStart):
            self._runs[event.task_id] = run
        elif isinstance(event, AgentEnd):
            self._runs.pop(event.task_id, None)
        if not isinstance(event, HumanIntervention):  # The parent emits this if it asks a person.
            line = line_for(redact(event, run.masker), Routing())
            self._send(messages.Event(line, self._source(scopes)))

    def offer(self, prompt: Prompt, run: Run, scopes: Sequence[Scope]) -> None:
        self._prompts[prompt.ticket] = prompt, {}
        own = prompt.granting
        granting = (own.caller, paths_of(own.caller), own.asks) if own else None
        about = (prompt.tool_call_id, prompt.content, granting, run.id)
        card, source = Card.of(prompt, self._session.id), self._source(scopes)
        self._send(messages.Ask(card, *about, source, can_reveal=self._is_direct))
        prompt.when_settled(lambda: self._close(prompt))
        if self.disconnect_reason is not None:
            prompt.settle(Answer("unattended", self.disconnect_reason))

    def _close(self, prompt: Prompt) -> None:
        assert prompt.answer is not None
        self._prompts.pop(prompt.ticket, None)
        self._send(messages.Settled(prompt.ticket, prompt.answer.outcome, prompt.answer.reason))

    def disconnect(self, cause: str) -> None:
        """Settle all open and future prompts as unattended. The parent's rules still apply."""
        self.disconnect_reason = f"{cause}, so nobody can be asked."
        self.changes.close()
        self.withdraw(self.disconnect_reason)

    def withdraw(self, reason: str) -> None:
        for prompt, _ in list(self._prompts.values()):
            prompt.settle(Answer("unattended", reason))
        if self.cell_context.steering.is_paused:  # Nobody could resume the paused calls.
            self.cell_context.steering.apply("stop", reason)
            self.cell_context = self._new_context(self.cell_context)

    def receive_all(self, data: bytes) -> None:
        """Handle a batch. A message that fails may be an answer, so open prompts are withdrawn."""
        for each in pickle.loads(data):
            try:
                self.receive(pickle.loads(each))
            except Exception as error:
                self.withdraw(f"A message from the parent process failed ({describe(error)}).")

    def receive(self, message: messages.ToChild) -> None:
        match message:
            case messages.Rules(pickled_scopes, redact_rules):
                self._session.masking.set_rules(self, redact_rules)
                self.scopes = unpack(pickled_scopes)
                if any(isinstance(scope, AgentScope) for scope in self.scopes):
                    watch_every_agent(self._session)
                self.has_rules = True
            case messages.Changed():
                self.changes.receive(message)
            case messages.Ping(number):
                self._send(messages.Response(number))
            case messages.CheckEdit():
                self._respond("edit", message, self._check_edit)
            case messages.Reveal():
                self._respond("reveal", message, self._reveal)
            case messages.CheckGrants():
                self._respond("grants", message, self._check_grants)
            case messages.GetViews():
                self._respond("views", message, self._views)
            case messages.Answered(ticket, answer):
                self._on_answer(ticket, answer)
            case messages.Steer(command, text):
                self.cell_context.steering.apply(command, text)
                cancel_halted_prompts(self._session)
            case messages.HaltRun(task_id, halt) if run := self._runs.get(task_id):
                run.halt(halt)
            case messages.StopRun(task_id, reason) if run := self._runs.get(task_id):
                run.stop(reason)
            case messages.LiftStop():
                self.cell_context = self._new_context(self.cell_context)
            case messages.LeaveNote(note):
                self.cell_context.steering.notes.leave(note)
            case messages.NoteChanged(note_id, state):
                self.cell_context.steering.notes.update(note_id, state)

    def _on_answer(self, ticket: str, answer: Answer) -> None:
        prompt, edits = self._prompts.get(ticket) or (None, {})
        if prompt is None:
            return
        value = answer.value
        if isinstance(value, messages.CheckedEdit):
            value = edits[value.number]
        elif answer.outcome == "answered" and prompt.choices:
            value = prompt.choices[value]
        prompt.settle(replace(answer, value=value))

    def _respond(
        self,
        name: str,
        request: _Request,
        handler: Callable[[_Request, Prompt, _Edits], messages.Response],
    ) -> None:
        """Handle a request about a prompt in a thread, since it may run the user's code."""

        def response() -> messages.Response:
            if (found := self._prompts.get(request.ticket)) is None:
                return messages.Response(request.number, _CLOSED)
            try:
                return handler(request, *found)
            except BaseException as error:
                return messages.Response(request.number, refusal_text(error))

        start_thread(name, lambda: self._send(response()))

    def _reveal(self, request: messages.Reveal, prompt: Prompt, _: _Edits) -> messages.Response:
        if not self._is_direct:
            return messages.Response(request.number, _CLOSED)
        return messages.Response(request.number, value=prompt.reveal(request.argument))

    def _views(self, request: messages.GetViews, prompt: Prompt, _: _Edits) -> messages.Response:
        if prompt.views is None:
            return messages.Response(request.number, _CLOSED)
        may_read_files = request.may_read_files and self._is_direct  # Their text stays on the host.
        views = prompt.views(request.changes, may_read_files=may_read_files)
        return messages.Response(request.number, value=views)

    def _check_grants(
        self, request: messages.CheckGrants, prompt: Prompt, edits: _Edits
    ) -> messages.Response:
        if prompt.granting is None:
            return messages.Response(request.number, _CLOSED)
        arguments = dict(request.arguments)
        if arguments.get("edit") is not None:
            arguments["edit"] = edits[arguments["edit"]]
        value = getattr(prompt.granting.check, request.method)(**arguments)
        return messages.Response(request.number, value=value)

    def _check_edit(
        self, request: messages.CheckEdit, prompt: Prompt, edits: _Edits
    ) -> messages.Response:
        """Validate an edit and store it by request number. The parent gets only masked values."""
        number = request.number
        edit = prompt.check_edit(request.changes) if prompt.check_edit else None
        if edit is None:
            return messages.Response(number)
        edits[number] = edit
        return messages.Response(number, edit=Edit({}, {}, edit.shown, number, edit.content))
