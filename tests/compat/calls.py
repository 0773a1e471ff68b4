"""The calls whose answers v0_1/answers.jsonl holds. A change here makes them other calls."""

import datetime

import agentnotify_nb as an


def delete_file(path: str, force: bool = False):
    return f"deleted {path}"


def refund(amount: int, note: str = ""):
    return f"refunded {amount}"


def log_in(user: str, password: str):
    return f"{user} is in"


def schedule(day, options):
    return f"scheduled for {day}"


def archive(path: str):
    return f"archived {path}"


def gated(function):
    return an.guard(function, name="tidy")


def over_budget():
    free = an.guard(archive, ask=False, name="tidy", budget=an.Budget(tool_calls=1))
    with an.task("Two calls"):
        return [free("a.csv"), free("b.csv")]


OPTIONS = {"tags": ["é", 1, 2.5, None, True], "raw": b"\x00", "pair": (1, 2), "set": {3}}
CALLS = {
    "approved": lambda: gated(delete_file)("old.csv"),
    "edited": lambda: gated(refund)(500),
    "denied": lambda: gated(delete_file)("keep.csv", force=True),
    "text": lambda: an.ask("Which folder?"),
    "choice": lambda: an.ask("How many?", choices=[10, 20]),
    "secret": lambda: gated(log_in)("ada", "made-up-pass-4711"),
    "nested": lambda: gated(schedule)(datetime.date(2026, 3, 1), OPTIONS),
    "always": lambda: gated(archive)("old.csv"),
    "budget": over_budget,
    "stopped": lambda: gated(delete_file)("all.csv"),
}
