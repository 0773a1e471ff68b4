"""Hooks: the user's code that runs inline with an agent, sees live values and can decide."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeAlias, TypeVar, Union

from msgspec.structs import replace

from .. import events
from ..errors import ConfigError, RunStopped, describe, name_of, suggest
from ..events import AgentEvent, ToolStart
from ..notifications import EventFilter, NotificationBackend
from ..tools.base import refuse_tool
from ..util.context import HookContext, open_hook_contexts
from ..util.steps import Steps, call, run_async, run_sync

E = TypeVar("E", bound=AgentEvent)


@dataclass(frozen=True)
class Allow:
    """Run the tool, unless something else blocks or asks."""


@dataclass(frozen=True)
class Block:
    """Do not run the tool, and ask nobody. The model is told the `reason`."""

    reason: str = ""


@dataclass(frozen=True)
class RequireApproval:
    """Ask a person first, showing the `message`."""

    message: str = ""


@dataclass(frozen=True)
class Replace:
    """From `post_tool_call`: give the model `value` in place of the tool's result or error."""

    value: Any


Verdict = Allow | Block | RequireApproval


def strictness(verdict: Verdict) -> int:
    """Block beats ask, which beats allow."""
    return 2 if isinstance(verdict, Block) else int(isinstance(verdict, RequireApproval))


Observed: TypeAlias = Awaitable[None] | None
Decided: TypeAlias = Awaitable[Verdict | None] | Verdict | None
Replaced: TypeAlias = Awaitable[Replace | None] | Replace | None
# Takes a `post_tool_call` method and what it returned. Gives the event that later hooks get.
OnReturn: TypeAlias = Callable[[object, object], AgentEvent]
Hook: TypeAlias = Union["AgentHook", "HookChain", Callable[[ToolStart], Decided]]


class AgentHook:
    """Override any of these methods, as sync or async. An error in one ends the run."""

    def on_event(self, event: AgentEvent) -> Observed:
        """Every event, before the method for its type."""
        return None

    def on_session_start(self, event: events.SessionStart) -> Observed:
        """Once, when the hook is first registered."""
        return None

    def on_session_end(self, event: events.SessionEnd) -> Observed:
        """Once, when the kernel or process exits."""
        return None

    def on_task_start(self, event: events.AgentStart) -> Observed:
        """An agent's run, a task or a cell begins."""
        return None

    def on_task_end(self, event: events.AgentEnd) -> Observed:
        """An agent's run, a task or a cell has ended, with any status."""
        return None

    def pre_llm_call(self, event: events.GenerationStart) -> Observed:
        """Before each model call."""
        return None

    def post_llm_call(self, event: events.GenerationEnd) -> Observed:
        """After each model call, a failed one too."""
        return None

    def pre_tool_call(self, event: ToolStart) -> Decided:
        """Return a verdict, or `None` for no opinion. Called again for an edit."""
        return None

    def post_tool_call(self, event: events.ToolEnd) -> Replaced:
        """After each tool call, a refused one too. If it ran, `Replace` changes its result."""
        return None


class SendingHook(AgentHook):
    """A hook that sends some events to a backend, and so sees no result that the model did not."""

    events: EventFilter
    backend: NotificationBackend | None


_METHODS = [name for name in vars(AgentHook) if not name.startswith("_")]
_METHOD_LIKE = re.compile(r"(on|pre|post|before|after)_(tool|llm|model|task|session|agent|run)")
_OBSERVERS: dict[type[AgentEvent], str] = {
    events.SessionStart: "on_session_start",
    events.SessionEnd: "on_session_end",
    events.AgentStart: "on_task_start",
    events.AgentEnd: "on_task_end",
    events.GenerationStart: "pre_llm_call",
    events.GenerationEnd: "post_llm_call",
    events.ToolEnd: "post_tool_call",
}
_filters: set[object] = set()  # The code of each method that has returned a `Replace`.
_SOURCE = "_agentnotify_note_source"
_ENDS = (events.SessionEnd, events.AgentEnd, events.GenerationEnd, events.ToolEnd)


class HookChain:
    """An ordered group of hooks. A hook added later applies wherever the chain is already used."""

    def __init__(self, *hooks: Hook | Iterable[Hook]) -> None:
        self._hooks: tuple[Hook, ...] = ()  # Replaced whole, so a running event needs no lock.
        self._register: Callable[[Hook], None] | None = None
        for item in hooks:
            for hook in item if isinstance(item, Iterable) else [item]:
                self.add(hook)

    def add(self, hook: Hook) -> None:
        """Append a hook, unless it is present. Raises `ConfigError` for an invalid hook."""
        _check(hook)
        if isinstance(hook, HookChain) and hook._contains(self):
            raise ConfigError("A HookChain cannot hold itself.")
        if hook not in self._hooks:
            if self._register is not None:
                join_session(hook, self._register)
            self._hooks = (*self._hooks, hook)
            self._report_change()

    def remove(self, hook: Hook) -> None:
        """Take a hook out; `ValueError` if it is not in the chain."""
        if hook not in self._hooks:
            raise ValueError(f"{name_of(hook)} is not in this HookChain.")
        self._hooks = tuple(other for other in self._hooks if other != hook)
        self._report_change()

    def _report_change(self) -> None:
        if self._register is not None:
            self._register(self)  # The session sends the change to other processes.

    def __len__(self) -> int:
        return len(self._hooks)

    async def invoke(self, event: AgentEvent) -> Any:
        """Run the hooks on an event. Returns the strictest verdict, or the last `Replace`."""
        return await run_async(self._invoke(event))

    def invoke_sync(self, event: AgentEvent) -> Any:
        """`invoke` for sync code. Async hooks run too, even under a running event loop."""
        return run_sync(self._invoke(event))

    def _invoke(self, event: AgentEvent) -> Steps[Verdict | Replace | None]:
        replacement: Replace | None = None

        def on_return(method: object, returned: object) -> AgentEvent:
            nonlocal replacement
            replacement = returned if isinstance(returned, Replace) else replacement
            return with_result(event, replacement.value) if replacement else event

        hooks = flatten([self])
        yield from observe(hooks, event, on_return)
        if not isinstance(event, ToolStart):
            return replacement
        verdicts = yield from consult(hooks, event)
        return max((verdict for _, verdict in verdicts), key=strictness, default=None)

    def _contains(self, chain: "HookChain") -> bool:
        inner = (hook for hook in self._hooks if isinstance(hook, HookChain))
        return self is chain or any(hook._contains(chain) for hook in inner)


def with_result(end: E, value: Any) -> E:
    """The end of a call whose result, or error, has been replaced."""
    return replace(end, status="ok", output=value, error=None)


def join_session(hook: Hook, register: Callable[[Hook], None]) -> None:
    """Call `register` for a hook, or for every present and future hook of a chain."""
    if not isinstance(hook, HookChain):
        return register(hook)
    hook._register = register
    for inner in hook._hooks:
        join_session(inner, register)
    return None


def flatten(chains: Iterable[HookChain]) -> list[Hook]:
    """The hooks in order, each once."""
    return list({id(hook): hook for chain in chains for hook in _leaves(chain)}.values())


def _leaves(chain: HookChain) -> Iterator[Hook]:
    for hook in chain._hooks:
        yield from _leaves(hook) if isinstance(hook, HookChain) else [hook]


def method_of(hook: Hook, name: str) -> Callable[[Any], Any] | None:
    """The hook's override of that method, if any. A plain callable counts as `pre_tool_call`."""
    if not isinstance(hook, AgentHook):
        return hook if name == "pre_tool_call" and callable(hook) else None
    method = getattr(hook, name)
    return None if getattr(method, "__func__", None) is getattr(AgentHook, name) else method


def is_filter(hook: Hook) -> bool:
    """Whether its `post_tool_call` is known to replace results: it has, or it names `Replace`."""
    code = getattr(method_of(hook, "post_tool_call"), "__code__", None)
    return code is not None and (code in _filters or Replace.__name__ in code.co_names)


def _run(hook: Hook, name: str, method: Callable[[Any], Any], event: AgentEvent) -> Steps[Any]:
    """Call a hook's method, except for events that it caused, which would recurse without end."""
    key = (id(hook), name)
    if any(hook_context.key == key for hook_context in open_hook_contexts()):
        return None
    with HookContext(key):
        return (yield from call(method, event))


def observe(
    hooks: Sequence[Hook], event: AgentEvent, on_return: OnReturn | None = None
) -> Steps[None]:
    """Call every hook with an event, even if some fail or stop, and then raise the first error."""
    names = ["on_event", *(name for kind, name in _OBSERVERS.items() if isinstance(event, kind))]
    errors: list[BaseException] = []
    stops: list[BaseException] = []
    for hook in reversed(hooks) if isinstance(event, _ENDS) else hooks:
        for name in names:
            if (method := method_of(hook, name)) is None:
                continue
            try:
                if (returned := (yield from _run(hook, name, method, event))) is not None:
                    _check_returned(method, name, returned)
                    if isinstance(returned, Replace):
                        _filters.add(getattr(method, "__code__", None))
                    if on_return and name == "post_tool_call":
                        event = on_return(method, returned)
            except RunStopped as stop:
                stops.append(stop)
            except Exception as error:
                errors.append(note_source(error, f"the hook {name_of(method)}"))
    if errors or stops:
        raise (errors or stops)[0]


def _check_returned(method: object, name: str, returned: object) -> None:
    if isinstance(returned, Verdict):
        raise TypeError(f"{name_of(method)} gave a verdict; only pre_tool_call can.")
    if isinstance(returned, Replace) and name != "post_tool_call":
        raise TypeError(f"{name_of(method)} gave a Replace; only post_tool_call can.")


def consult(hooks: Sequence[Hook], event: ToolStart) -> Steps[list[tuple[Hook, Verdict]]]:
    """Each hook's verdict, up to the first block."""
    verdicts = []
    for hook in hooks:
        if (method := method_of(hook, "pre_tool_call")) is None:
            continue
        try:
            if method is hook:
                refuse_tool(hook, "hooks")  # It may have been made a tool since it was added.
            verdict = yield from _run(hook, "pre_tool_call", method, event)
            if verdict is not None and not isinstance(verdict, Verdict):
                raise TypeError(
                    f"The hook {name_of(method)} returned {type(verdict).__name__}. "
                    "Return Allow(), Block(reason), RequireApproval(message) or None."
                )
        except Exception as error:
            note_source(error, f"the hook {name_of(method)}")
            raise
        if verdict is not None:
            verdicts.append((hook, verdict))
        if isinstance(verdict, Block):
            break
    return verdicts


def note_source(error: Exception, source: str) -> Exception:
    """Add a note that names the user's code that raised `error`. The error keeps its type."""
    notes = vars(error).setdefault("__notes__", [])  # `add_note` needs Python 3.11.
    if (note := f"Raised in {source}.") not in notes:
        notes.append(note)
    vars(error).setdefault(_SOURCE, note)
    return error


def source_of(error: BaseException) -> str:
    """The first note that `note_source` added to an error, or an empty string."""
    return str(vars(error).get(_SOURCE, ""))


def describe_with_source(error: BaseException) -> str:
    return f"{describe(error)}. {source_of(error)}".strip()


def _check(hook: Any) -> None:
    if isinstance(hook, HookChain):
        return
    if isinstance(hook, type):
        raise ConfigError(f"hooks takes an instance: write {hook.__name__}(), not {hook.__name__}.")
    if not isinstance(hook, AgentHook):
        if not callable(hook) or any(hasattr(type(hook), name) for name in _METHODS):
            raise ConfigError(
                f"{name_of(hook)} is not a hook. Subclass AgentHook, or give a HookChain, "
                "a notify(...) item or a function of the ToolStart event."
            )
        refuse_tool(hook, "hooks")
        check_signature(hook, f"The hook {name_of(hook)}")
        return
    for name in dir(type(hook)):
        if name in _METHODS:
            method = getattr(hook, name)
            check_signature(method, f"The hook {name_of(method)}")
        elif callable(getattr(type(hook), name, None)) and _is_misspelt(name):
            raise ConfigError(
                f"{name_of(hook)}.{name} would never be called.{suggest(name, _METHODS)} "
                "If it is a helper, begin its name with an underscore."
            )


def _is_misspelt(name: str) -> bool:
    if name.startswith("_"):
        return False
    return bool(_METHOD_LIKE.match(name) or get_close_matches(name.lower(), _METHODS, 1, 0.8))


def check_signature(function: Any, label: str) -> None:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise ConfigError(f"{label} must take one argument, the event.") from None
    except ValueError:
        return  # Some built-ins have no signature to read.
