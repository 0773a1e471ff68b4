"""Messages that answer a prompt, and a call that waits for them."""

from hypothesis import strategies as st

import agentnotify_nb as an

from ..support import until
from ..support.recording import in_thread
from .strategies import mutated

ANSWERS = [
    {"action": "approve", "edits": [["amount", "6"]], "reason": ""},
    {"action": "approve", "arguments": {"amount": 6, "note": "less"}},
    {"action": "always", "covers": "rule", "rule": "refund(amount < 9)", "keep": "session"},
    {"action": "always", "covers": "exact", "edits": [["note", "x"]]},
    {"action": "deny", "reason": "no"},
    {"action": "respond", "value": {"id": 7}},
]
KEYS = ("edits", "arguments", "covers", "rule", "keep", "reason", "value", "edit", "Arguments")
answers = mutated(st.sampled_from(ANSWERS), KEYS)

_PLAIN = (str, int, float, type(None))


def is_a_yes(message, envelope=()):
    """Whether it is a yes in the documented form. `envelope` has the other keys that it may have."""
    if not isinstance(message, dict) or message.get("action") not in ("approve", "always"):
        return False
    given = {k: v for k, v in message.items() if v is not None and k not in ("action", *envelope)}
    checks = {
        "edits": lambda edits: isinstance(edits, list) and all(map(_is_edit, edits)),
        "arguments": lambda arguments: isinstance(arguments, dict),
        "covers": lambda covers: covers in ("exact", "rule", "tool"),
        "rule": lambda rule: isinstance(rule, str),
        "keep": lambda keep: keep in ("", "run", "session", "project"),
        "reason": lambda reason: isinstance(reason, _PLAIN),
        "value": lambda value: value == "",
    }
    known = all(key in (*checks, "action", *envelope) for key in message)
    return known and all(checks[key](value) for key, value in given.items())


def _is_edit(edit):
    is_pair = isinstance(edit, list) and len(edit) == 2
    return is_pair and isinstance(edit[0], str) and isinstance(edit[1], _PLAIN)


class WaitingCall:
    """Keeps one call of `refund(5)` waiting, and starts another whenever that is settled."""

    def __init__(self, session):
        self._session, self._prompt, self.ran = session, None, []

        @an.guard(on_deny="return", name="clerk")
        def refund(amount: int, note: str = ""):
            self.ran.append(amount)

        self._refund = refund

    def prompt(self):
        if self._prompt is None or self._prompt.answer is not None:
            self._session.grants.revoke(lambda grant: True)
            self._result = in_thread(self._refund, 5)
            (self._prompt,) = until(lambda: [p for p in list(self._session.prompts) if p.is_open()])
        return self._prompt

    def has_run(self):
        """Whether the call ran. If it is settled, this waits for it to end."""
        if self._prompt.answer is not None:
            error = self._result.exception(60)
            assert error is None or isinstance(error, an.RunStopped)
        ran, self.ran = self.ran, []
        return bool(ran)


def published(call, session):
    """The waiting call's ticket, once its card is a file, and the session's folder and key."""
    ticket = call.prompt().ticket
    folder, key = session.prompt_server.folder()
    until((folder.open / f"{ticket}.json").exists)
    return ticket, folder, key


def is_clear(refusal):
    """Whether it is the package's own sentence, and not Python's account of a failure."""
    signs = ("TypeError", "KeyError", "AttributeError", "RecursionError", "OverflowError")
    signs += ("to unpack", "set_int_max_str_digits")
    return bool(refusal) and not any(sign in refusal for sign in signs)
