"""The public functions."""

import inspect
import math
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal, TypeVar, overload

from typing_extensions import Unpack

from . import session as sessions
from . import watching
from .backends.base import Events
from .config.settings import Source
from .core import parsing
from .core.errors import ConfigError, Unanswered
from .core.events import AgentEvent, Notice
from .core.gate.ask import question as ask_question
from .core.gate.call_block import CallBlock
from .core.gate.guard import guarded
from .core.gate.result_review import GENERATOR, is_generator
from .core.gate.threads.propagation import follow_threads
from .core.gate.tool_call import scopes_within
from .core.notifications import NotificationBackend
from .core.parsing import Duration
from .core.policy import options as opts
from .core.policy.hooks import AgentHook
from .core.policy.options import OptionArguments
from .core.policy.rules import rule_warnings
from .core.policy.scopes import Scope, setting
from .core.prompts.prompt import Interrupt
from .core.runs.run import Run
from .core.runs.task import Task
from .core.tools.base import SchemaTool, Tool
from .core.tools.function import FunctionTool
from .core.util.steps import Steps, run_async, run_sync
from .core.util.values import UNSET
from .delivery.notify import Notify
from .explanation import Explanation, explain_in_session
from .journal.history.query import Moment, Query
from .journal.history.replay import Replay
from .journal.history.tables import History
from .workers.pickling import GuardScopes

A = TypeVar("A")
E = TypeVar("E", bound=AgentEvent)
F = TypeVar("F", bound=Callable[..., Any])
OnDeny = Literal["raise", "return"]


def _attached_session() -> sessions.Session:
    session = sessions.current()
    if "IPython" in sys.modules or "marimo" in sys.modules:
        from .notebook import attach

        attach(session)
    return session


def _session() -> sessions.Session:
    session = _attached_session()
    session.find_config()
    return session


def watch(agent: A, **options: Unpack[OptionArguments]) -> A:
    """Report an agent's runs and gate its tools, in place. Returns the agent.

    Given a Dask client, it does that for every agent and guarded function on the workers.

        watch(agent, ask="delete_*", block="drop_table")

    Called again, it changes only the options that it names; `None` clears one. The options are
    `block`, `ask`, `allow`, `otherwise`, `review`, `hooks`, `ask_timeout`, `unattended`,
    `responder`, `preview`, `budget`, `loop_alarm`, `stall_alarm`, `notifications`,
    `notification_events`, `notification_formatter` and `name`.
    """
    for warning in watching.watch(_session(), agent, options):
        warnings.warn(warning, stacklevel=2)
    return agent


def unwatch(agent: A) -> A:
    """Undo `watch` on this object, and return it. An agent that is not watched is left as it is."""
    watching.unwatch(_session(), agent)
    return agent


@overload
def guard(function: F, /, *, on_deny: OnDeny = ..., **options: Unpack[OptionArguments]) -> F: ...
@overload
def guard(*, on_deny: OnDeny = ..., **options: Unpack[OptionArguments]) -> Callable[[F], F]: ...
def guard(function: Any = UNSET, /, *, on_deny: str = "raise", **options: Any) -> Any:
    """Gate one function, method or generator, sync or async. By default every call asks.

    `ask=False` only reports. A refusal raises `ToolDenied`, or with `on_deny="return"` is returned
    as text for a model to read. The other options are those of `watch`.
    """
    if on_deny not in ("raise", "return"):
        raise ConfigError(f"on_deny is 'raise' or 'return', not {on_deny!r}.")

    def decorate(target: Any) -> Any:
        if isinstance(target, staticmethod | classmethod):
            return type(target)(decorate(target.__func__))
        _check_guardable(target)
        session, scope, tool = _session(), Scope(), FunctionTool(target)
        session.require_config()
        session.set_options(scope, _asking_by_default(options), [tool])
        if scope.options.review and is_generator(tool):
            raise ConfigError(f"review cannot apply to {tool.name}. {GENERATOR} Return a list.")
        for warning in rule_warnings(scope.options.rules, session.scope.options.rules, [tool]):
            warnings.warn(warning, stacklevel=2 if function is UNSET else 3)
        outer, as_text = GuardScopes(session), on_deny == "return"
        return guarded(target, tool, scope, session, outer=outer, as_text=as_text)

    return decorate if function is UNSET else decorate(function)


def _asking_by_default(options: Mapping[str, Any]) -> Mapping[str, Any]:
    is_strict = options.get("otherwise") in ("ask", "block")  # `ask=True` would override it.
    return options if is_strict else {"ask": True, **options}


def _check_guardable(target: object) -> None:
    if hasattr(target, "tool_spec") or hasattr(target, "args_schema"):
        raise TypeError("Put @guard under the framework's @tool, directly on the function.")
    if not callable(target) or inspect.isclass(target):
        raise TypeError(
            f"guard takes a function, not {type(target).__name__}. "
            "Options go by name, as in @guard(ask=False)."
        )


def tool_call(
    tool_name: str,
    arguments: Mapping[str, Any],
    *,
    call_id: str | None = None,
    description: str = "",
    schema: Mapping[str, Any] | None = None,
    **options: Unpack[OptionArguments],
) -> CallBlock:
    """Gate one call that has no function to guard, in `with` or `async with`. By default it asks.

        with tool_call("delete_file", {"path": path}) as call:
            call.result = delete_file(**call.arguments)

    Entering raises `ToolDenied` if the block must not run, and leaving does if the result is
    withheld. `call.arguments` has any edit, and afterwards `call.result` is what the model should
    get. Edits are checked against `schema`, a JSON schema. The options are those of `guard`.
    """
    if not isinstance(tool_name, str) or not tool_name:
        raise TypeError("tool_call takes the tool's name first, as in tool_call('search', {...}).")
    if not isinstance(schema, Mapping | None):
        raise TypeError(f"schema takes a JSON schema as a dict, not {type(schema).__name__}.")
    if "on_deny" in options:
        raise ConfigError(
            "tool_call has no on_deny. Catch ToolDenied, and give the model its text."
        )
    tool = Tool(tool_name) if schema is None else SchemaTool(tool_name, schema)
    tool.description = description
    session, scope = _session(), Scope()
    session.require_config()
    session.set_options(scope, _asking_by_default(options), ())
    follow_threads()
    return CallBlock(session, tool, arguments, None if call_id is None else str(call_id), scope)


def explain(
    tool_name: str, arguments: Mapping[str, Any], *, agent: object = None, **rules: Any
) -> Explanation:
    """What the rules in force, and any given, say of a call. It runs no tool or hook.

        explain("shell", {"command": "git push"}, agent=agent, block="shell(command runs git *)")

    The result has `verdict` ("allow", "ask" or "block") and `rule`, and prints as a sentence.
    `agent` is a watched agent or a guarded function: its rules count too, and the arguments are
    bound as for a real call. The rules are `block`, `ask`, `allow` and `otherwise`. Predicates run.
    """
    return explain_in_session(_session(), tool_name, arguments, agent, rules)


def task(name: str, description: str = "") -> Task:
    """Report the start and the end or failure of some work, and group the events inside it.

    Use the result in `with`, in `async with`, or as a decorator.
    """
    if not isinstance(name, str):
        raise TypeError("task takes a name, as in @task('Tidy exports').")
    return Task(_session(), name, str(description))


def ask(
    question: str,
    *,
    choices: Iterable[Any] | None = None,
    default: Any = UNSET,
    timeout: Duration | None = UNSET,
) -> Any:
    """Ask a person, and return the text that they type or the choice that they make.

    The prompt shows `default`, and Enter takes it. With no answer, this returns it too, or raises
    `Unanswered` if there is none. `timeout` defaults to the `ask_timeout` in force; `None` waits
    for ever.
    """
    return run_sync(_ask(question, choices, default, timeout))


async def ask_async(
    question: str,
    *,
    choices: Iterable[Any] | None = None,
    default: Any = UNSET,
    timeout: Duration | None = UNSET,
) -> Any:
    """`ask`, without blocking the event loop."""
    return await run_async(_ask(question, choices, default, timeout))


def _ask(question: str, choices: Iterable[Any] | None, default: Any, timeout: Any) -> Steps[Any]:
    run = Run.current(_session())
    scopes = scopes_within(run)
    if timeout is UNSET:
        timeout = setting(scopes, "ask_timeout")
    seconds = None if timeout is None else parsing.seconds("timeout", timeout)
    try:
        return (yield from ask_question(run, scopes, str(question), choices, seconds, default))
    except Unanswered:
        if default is UNSET:
            raise
        return default


def emit(text_or_event: str | AgentEvent) -> None:
    """Publish an event, as part of the run or task in progress. Text becomes a `Notice`."""
    session = _session()
    if type(text_or_event) is str and (unhooked := session.unhooked_run()) is not None:
        return unhooked.notice(text_or_event)
    event = Notice(text=text_or_event) if isinstance(text_or_event, str) else text_or_event
    if not isinstance(event, AgentEvent):
        raise TypeError(f"emit takes text or an AgentEvent, not {type(event).__name__}.")
    run = Run.current(session)
    before = run.halted
    run_sync(run.report(event, scopes_within(run)))
    if before is None and (halt := run.halted) and halt.error:
        raise halt.error  # A hook failed on this very event.
    return None


def notify(
    event_type: type[E] | str,
    message: str | Callable[[E], str] | None = None,
    *,
    backend: NotificationBackend | None = None,
) -> AgentHook:
    """An item for `hooks=`: on that type of event, send `message` to `backend`.

    `message` is text, or a function of the redacted event. The default backend is the terminal.
    """
    if not (message is None or isinstance(message, str) or callable(message)):
        raise ConfigError("notify's message is text, or a function of the event.")
    session, events = _attached_session(), opts.event_filter("notify", event_type)
    checked = None if backend is None else opts.backend("backend", backend)
    return Notify(session.dispatcher, events, message, checked)  # type: ignore[arg-type]


def configure(
    source: Source | None = None,
    *,
    journal: bool | str | PathLike[str] | None = UNSET,
    redact: str | re.Pattern[str] | Iterable[str | re.Pattern[str]] | None = UNSET,
    redact_except: str | Iterable[str] | None = UNSET,
    project_grants: bool | None = UNSET,
    watchdog: bool | None = UNSET,
    long_cells: Duration | Literal[False] | None = UNSET,
    **options: Unpack[OptionArguments],
) -> None:
    """Set options for the whole process. Rules, hooks and backends add to each agent's own.

    `source` is a config file or a dict, and replaces the last one. A later call changes only the
    options that it names, and `None` clears. `journal` is a folder, or `False` for none. `redact`
    takes more key names and regular expressions to mask, and `redact_except` the names of keys that
    are not to be masked by their name. `project_grants=True` lets "Always allow" be kept for this
    project, and loads what was kept before. `watchdog=True` tells the built-in channels if this
    process is killed during a run. `long_cells="2m"` reports any cell that takes that long as a
    task, when it ends or fails.
    """
    own: dict[str, Any] = {
        "journal": journal,
        "redact": redact,
        "redact_except": redact_except,
        "project_grants": project_grants,
        "watchdog": watchdog,
        "long_cells": long_cells,
    }
    given = {key: value for key, value in own.items() if value is not UNSET}
    _attached_session().configure({**options, **given}, source)


def history(
    *,
    task: str | None = None,
    tool: str | None = None,
    type: Events = None,
    since: Moment | None = None,
    until: Moment | None = None,
    session: str | None = None,
    limit: int | None = None,
) -> History:
    """The journal's records, oldest first, as a list of dicts that shows as a table.

    It has `timeline()`, `runs()`, `what_if()`, `to_csv()` and `to_jsonl()`.
    `task` is an id or a glob on the name, and takes in the runs inside it. `tool` is a glob.
    `since` and `until` take a time, or a duration such as "2h" for that long ago. `limit` keeps
    only the last so many.
    """
    query = Query.of(task, tool, type, since, until, session)
    most = None if limit is None else parsing.whole("limit", limit, 1, 10**9 - 1)
    return _session().history(query, most)


def replay(path: str | PathLike[str]) -> Callable[[Interrupt], None]:
    """A `responder` that repeats the answers that `agentnotify history --answers` wrote.

    Each is used once, for the same agent, tool and real arguments. Anything else is asked anew.
    """
    return Replay(path)


def pending() -> list[Interrupt]:
    """The open prompts of this process, oldest first."""
    return [prompt.interrupt for prompt in list(_session().prompts) if prompt.is_open()]


def flush(timeout: Duration | None = 10) -> bool:
    """Wait for backends to get every event so far. `True` if nothing is left."""
    seconds = math.inf if timeout is None else timeout and parsing.seconds("timeout", timeout)
    return _session().flush(float(seconds or 0))
