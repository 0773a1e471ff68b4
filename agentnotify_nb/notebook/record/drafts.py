"""When a panel's record is made anew while its run goes on. Such a record is a draft.

One follows a prompt or a decision at once, and other events after two seconds. All panels share
two allowances, one for each kind, so that many or large drafts come later instead of flooding the
server, and so that routine ones never hold up a decision's.
"""

import math
import threading

from ...core.events import AgentEvent, HumanIntervention

_INTERVAL = 2.0
_QUIET = 0.1  # Seconds after an answer in which the tool should have the interpreter to itself.
_BYTES_PER_SECOND = 125_000  # For each allowance. Jupyter's data limit is 1,000,000.
_DRAFTS_PER_SECOND = 20  # Its message limit is 1,000.
_CPU_SHARE = 0.05


class Allowance:
    """Gives out turns in order. Costs are in seconds, of which `burst` need no waiting."""

    def __init__(self, burst: float) -> None:
        self._burst, self._spent_until = burst, -math.inf
        self._lock = threading.RLock()

    def reserve(self, cost: float, now: float) -> float:
        """The time of the next turn."""
        with self._lock:
            turn = max(now, self._spent_until - self._burst)
            self._spent_until = max(now, self._spent_until) + cost
            return turn


class _Wish:
    """That a draft be made, and the turn that it has. A turn is kept until its time has come."""

    def __init__(self, allowance: Allowance, delay: float) -> None:
        self._allowance, self._delay = allowance, delay
        self.is_open, self._turn = False, math.inf

    def is_due(self, cost: float, now: float) -> bool:
        if self.is_open and self._turn == math.inf:
            self._turn = self._allowance.reserve(cost, now) + self._delay
        return self.is_open and now >= self._turn

    def fulfil(self, now: float) -> None:
        self.is_open = False
        if now >= self._turn:
            self._turn = math.inf


_DECISIONS, _ROUTINE = Allowance(burst=4), Allowance(burst=0)


class DraftSchedule:
    def __init__(self, decisions: Allowance = _DECISIONS, routine: Allowance = _ROUTINE) -> None:
        self._decision, self._routine = _Wish(decisions, 0), _Wish(routine, _INTERVAL)
        self._cost, self._quiet_until = 1 / _DRAFTS_PER_SECOND, -math.inf

    def note(self, event: AgentEvent) -> None:
        """Runs on the agent's thread, so it only sets a flag."""
        is_decision = getattr(event, "outcome", None) or isinstance(event, HumanIntervention)
        (self._decision if is_decision else self._routine).is_open = True

    def note_prompt(self) -> None:
        """Its card may be drawn before its event is reported."""
        self._decision.is_open = True

    def keep_quiet(self, now: float) -> None:
        """A prompt was just answered."""
        self._quiet_until = now + _QUIET

    @property
    def is_pressing(self) -> bool:
        return self._decision.is_open

    def is_due(self, now: float, *, with_card: bool = False) -> bool:
        """A new card takes a draft along, so that who sees it can save all that came before."""
        wishes = [wish.is_due(self._cost, now) for wish in (self._decision, self._routine)]
        return any(wishes) and (with_card or now >= self._quiet_until)

    def begin(self, now: float) -> None:
        """Call before reading the rows, so that an event that comes meanwhile gets another."""
        self._decision.fulfil(now)
        self._routine.fulfil(now)

    def charge(self, size: int, seconds: float) -> None:
        """Take the bytes and processor time of this draft as the cost of the next."""
        self._cost = max(1 / _DRAFTS_PER_SECOND, size / _BYTES_PER_SECOND, seconds / _CPU_SHARE)
