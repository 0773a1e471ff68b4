"""A short name that tells a run from the others of its cell or script."""

from ..util.text import one_line, shorten
from .run import Run

_INSIDE = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "
_NAMES = 3
_NAME_LIMIT = 40
_PROMPT_LIMIT = 48


def label_of(run: Run) -> str:
    """The runs around it, its name, number and prompt: masked, on one line. Empty if in no run."""
    started = [each for each in run.lineage if each.number]
    if not started:
        return ""
    own = started[0]
    names = [_start_of(each.name, _NAME_LIMIT, run) for each in started[:_NAMES]]
    path = _INSIDE.join(reversed([*names, "…"] if started[_NAMES:] else names))
    number = f" (run {own.number:,})" if own.number > 1 else ""
    prompt = _start_of(own.description, _PROMPT_LIMIT, run)
    return f"{path}{number}{f': {prompt}' if prompt else ''}"


def _start_of(text: str, limit: int, run: Run) -> str:
    masked = run.masker.mask(str(text), 10 * limit)  # With room for the spaces that are dropped.
    return shorten(one_line(" ".join(masked.split())), limit)
