"""What a model said in the reply that asked for a tool call.

A run's latest reply may be another's: branches and agents work side by side in one run, and a
tool may call a model itself.
"""

import weakref

from ..events import GenerationEnd
from .run import Run

_KEPT = 400
# By the run, and then by ("call", its id) or ("agent", its name).
_said: "weakref.WeakKeyDictionary[Run, dict[tuple[str, object], str]]" = weakref.WeakKeyDictionary()


def remember_reply(run: Run, end: GenerationEnd, *, is_in_tool: bool) -> None:
    if run.owner.kind != "agent":
        return
    said = _said.setdefault(run.owner, {})
    if len(said) > _KEPT:
        for oldest in list(said)[: _KEPT // 2]:
            said.pop(oldest, None)
    keys = [("call", call.get("id")) for call in end.tool_calls]
    for key in keys if is_in_tool else [*keys, ("agent", run.agent)]:
        said.pop(key, None)
        said[key] = end.content


def remember_words(run: Run, text: str) -> None:
    """For an agent whose replies are known only as messages."""
    _said.setdefault(run.owner, {})["agent", run.agent] = text


def said_before(run: Run, call_id: str | None) -> str:
    """For a call in an agent's run. If no reply has its id, that is the agent's latest reply."""
    said = _said.get(run.owner, {})
    return said.get(("call", call_id), said.get(("agent", run.agent), ""))
