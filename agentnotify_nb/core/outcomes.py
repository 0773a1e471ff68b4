"""The words for what a prompt asks, and for how a prompt or a run ended."""

WAITING = "waiting for a person"
_RESULTS = {"approved": "result passed on", "responded": "result replaced"}


def as_words(outcome: str) -> str:
    """`timed_out` as `timed out`."""
    return outcome.replace("_", " ")


def request_of(prompt_name: str) -> str:
    """What a prompt about a tool call needs."""
    return "Result to review" if prompt_name == "result" else "Approval needed"


def outcome_words(prompt_name: str, outcome: str) -> str:
    """A reviewed result is not called denied, which would read as if its tool had not run."""
    if prompt_name != "result":
        return as_words(outcome)
    cause = "" if outcome == "denied" else f" ({as_words(outcome)})"
    return _RESULTS.get(outcome, f"result withheld{cause}")


def decided(
    outcome: str, by: str | None, via: str | None, reason: str = "", *, name: str = "approval"
) -> str:
    """`Denied by root via notebook: wrong folder`. `name` is the prompt's."""
    who = f"{f' by {by}' if by else ''}{f' via {via}' if via else ''}"
    return f"{outcome_words(name, outcome).capitalize()}{who}{f': {reason}' if reason else ''}"


def run_status(status: str, waiting: bool | None) -> str:
    """An ended run's status, for a person to read."""
    return WAITING if waiting else status
