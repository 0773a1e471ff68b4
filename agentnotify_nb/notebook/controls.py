"""The panel's controls: Pause, Step, Stop, notes, budget meters, grants and repeated denials."""

from collections.abc import Callable, Mapping
from typing import Any

from ..core.events import AgentEvent, ToolEnd
from ..core.gate.ask import stop_text
from ..core.prompts.grants import Grant
from ..core.prompts.prompt import Answer
from ..core.runs.run import Run, SessionProtocol, cancel_halted_prompts
from ..core.util.text import count, encodable, shorten
from ..core.util.threads import start_thread
from .cell_state import CellState

_LISTED = 20
_OTHERS = 0  # In place of a grant's number: all those of other agents with the same name.
_NOT_REVOKED = "Its file could not be deleted, so it still holds. Try: agentnotify revoke {}"


class Controls:
    def __init__(
        self, state: CellState, session: SessionProtocol, redraw: Callable[[], None]
    ) -> None:
        self._state, self._cell, self._session, self._redraw = state, state.cell, session, redraw
        self._latest: Run | None = None
        self._denying: dict[Run, None] = {}
        self._not_revoked: set[int] = set()

    def note(self, event: AgentEvent, run: Run) -> None:
        if any(each.meters for each in run.lineage):
            self._latest = run
        if isinstance(event, ToolEnd) and run.owner.repeats.denials:
            self._denying = {r: None for r in (*self._denying, run.owner) if not r.is_over}

    def apply(self, message: Mapping[str, Any]) -> None:
        action, steering = message["action"], self._session.steering_of(self._cell.context)
        steering.on_wait = lambda call, change: self._redraw()
        if action == "revoke":  # It reads and deletes files.
            start_thread("revoke", self._revoke, message["number"])
        elif action == "lift":
            for run in list(self._denying):
                run.repeats.clear_denials(lambda denial: denial.id == message["id"])
        elif action == "halt":
            self._state.stop(stop_text(Answer("stopped")))
            cancel_halted_prompts(self._session)
        elif action == "stop_run":
            self._state.stop_run(message["run"], stop_text(Answer("stopped")))
        elif action == "note" and (text := encodable(message["text"]).strip()):
            self._state.leave_note(text, message.get("run"), encodable(message.get("label", "")))
        elif action in ("pause", "step", "resume"):
            steering.apply(action)

    def _revoke(self, number: int) -> None:
        if number == _OTHERS:
            self._session.grants.revoke(lambda it: it.is_for_other_agent and self._is_own(it))
        elif not self._session.grants.revoke(lambda it: it.number == number and self._is_own(it)):
            self._not_revoked.add(number)
        self._redraw()

    def _is_own(self, grant: Grant) -> bool:
        return grant.caller.viewer == self._cell.viewer

    def grants(self) -> list[dict[str, Any]]:
        """The grants that apply, oldest first, then one row for the rest. This reads files."""
        grants = list(filter(self._is_own, self._session.grants.all()))
        rows = [self._listed(each) for each in grants if not each.is_for_other_agent]
        if others := [str(each) for each in grants if each.is_for_other_agent]:
            whose = "another agent or function of the same name, not the one last used"
            text = f"{count(len(others), 'grant')} for {whose}"
            rows.append({"number": _OTHERS, "text": text, "words": "\n".join(others[:_LISTED])})
        return rows

    def _listed(self, grant: Grant) -> dict[str, Any]:
        error = _NOT_REVOKED.format(grant.id) if grant.number in self._not_revoked else None
        words = grant.coverage.words
        return {"number": grant.number, "text": str(grant), "words": words, "error": error}

    def view(self) -> dict[str, Any]:
        steering, latest = self._cell.context.steering, self._latest
        meters = [m for run in latest.lineage for m in list(run.meters.values())] if latest else []
        open_runs = (run for run in self._denying if not run.is_over)
        denials = [denial for run in open_runs for denial in list(run.repeats.denials.values())]
        return {
            "isPaused": steering.is_paused,
            "recipients": self._state.recipients() if steering.is_paused else [],
            "alarms": self._state.alarms(),
            "meters": [
                {"text": meter.describe(kind), "used": meter.spent(kind) / limit}
                for meter in meters
                for kind, limit in meter.limits.items()
            ],
            "denials": [
                {"id": denial.id, "text": shorten(denial.call, 160), "repeats": denial.repeats}
                for denial in denials[-_LISTED:]
                if denial.repeats
            ],
        }
