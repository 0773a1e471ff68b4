"""A prompt as lines of text, for the dialogue and for `agentnotify pending`."""

from collections.abc import Iterator

from ..core.prompts.details import Details
from ..core.util.text import count, one_line, visible

BAR = "      | "
RESULT_ELSEWHERE = (
    "  The result is not shown, as this output is saved with the notebook. Read it in the inbox,\n"
    "  or in a terminal with: agentnotify pending"
)
_DESCRIPTION_LIMIT = 200
_CONTEXT_LIMIT = 600
_CONTEXT_LINES = 8  # More could push the call off the screen.


def block(text: str) -> str:
    """Prefix later lines with a bar, so that they cannot imitate other arguments or a prompt."""
    return visible(text).replace("\n", f"\n{BAR}")


def argument_line(name: str, text: str) -> str:
    return f"    {one_line(name)}: {block(text)}"


def heading(who: str, tool_name: str, prompt_name: str) -> str:
    tool = one_line(tool_name)
    if prompt_name == "result":
        return f"{who} ran {tool}, and its result needs a review"
    return f"{who} wants to run {tool}"


def is_cut(details: Details) -> bool:
    description, context = details.description, details.context
    return _start(description) != description or _end(context) != context


def _start(description: str) -> str:
    return description.partition("\n\n")[0][:_DESCRIPTION_LIMIT]


def _end(context: str) -> str:
    return "\n".join(context[-_CONTEXT_LIMIT:].split("\n")[-_CONTEXT_LINES:])


def description_lines(details: Details, *, whole: bool = False) -> Iterator[str]:
    text = details.description if whole else _start(details.description)
    if hidden := len(details.description) - len(text):
        text += f" … ({count(hidden, 'more character')})"
    if text:
        yield f"  The tool: {block(text)}"
    if details.hints:
        yield f"  Its server claims: {details.hints}"


def context_lines(details: Details, *, whole: bool = False) -> Iterator[str]:
    text = details.context if whole else _end(details.context)
    if hidden := len(details.context) - len(text):
        text = f"({count(hidden, 'earlier character')}) … {text}"
    if text:
        yield f"  The model says: {block(text)}"


def default_lines(details: Details) -> Iterator[str]:
    if details.default:
        yield f"  The default: {block(details.default)}"


def origin_lines(details: Details, *keys: str) -> Iterator[str]:
    if parts := [one_line(text) for key in keys if (text := details.origin.get(key))]:
        yield f"  From: {', in '.join(parts)}"
