"""`tool_call`: the gate as a `with` block, for a call that has no function to guard."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from ..errors import AgentNotifyError, Responded, ToolDenied
from ..policy.budgets import Budget
from ..policy.options import Options
from ..policy.scopes import Scope, joined
from ..prompts.grants import id_of
from ..runs.run import Run, SessionProtocol
from ..tools.base import RejectingTool, Tool
from ..util.steps import Steps, run_async, run_sync
from ..util.values import UNSET
from .guard import with_notes
from .invalid import as_arguments
from .tool_call import ToolCall


class _SameName:
    """What lasts from one call to the next, although each call brings its options anew."""

    def __init__(self, name: str | None) -> None:
        # Its id is the same in every process, so that a grant covers a pool's other workers.
        digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:16]
        self.grant_scope = Scope(id=f"calls_{digest}", options=Options(name=name))
        self._budgets: dict[str, Budget] = {}

    def adopt(self, scope: Scope) -> None:
        """A budget or a lambda that is written in the call is a new object each time."""
        scope.warned = self.grant_scope.warned
        if (budget := scope.options.budget) is not None:
            budget = self._budgets.setdefault(repr(budget), budget)
            scope.options = replace(scope.options, budget=budget)
        for rule in scope.options.ask or ():
            if (predicate := rule.predicate) is not None:
                rule.identity = id_of(getattr(predicate, "__code__", predicate))


_by_name: dict[str | None, _SameName] = {}


class _Call(ToolCall):
    def add_scopes(self, own: Scope, for_grants: Scope) -> None:
        self.scopes = self._rule_scopes = joined(self.scopes, [own])
        self._guards, self._agent = [for_grants], own.options.name or self._agent

    def close_without_result(self, mistake: Exception) -> Steps[None]:
        """The mistake is for the program's author, so it is neither reviewed nor replaced."""
        self._review_reason = None
        with suppress(ToolDenied):
            yield from self.close(None, mistake)


def _unshared(value: Any, copies: dict[int, Any]) -> Any:
    """With its dicts and lists copied, so that no other task can change what was admitted."""
    if type(value) in (dict, list) and id(value) not in copies:
        copies[id(value)] = copy = value.copy()
        for key in value if type(value) is dict else range(len(value)):
            copy[key] = _unshared(value[key], copies)
    return copies.get(id(value), value)


class CallBlock:
    """Use it once, in `with` or `async with`. Run the tool with `arguments`, and set `result`."""

    def __init__(
        self,
        session: SessionProtocol,
        tool: Tool,
        arguments: object,
        call_id: str | None,
        scope: Scope,
    ) -> None:
        name = scope.options.name
        same = _by_name.get(name) or _by_name.setdefault(name, _SameName(name))
        same.adopt(scope)
        self._session, self._call_id = session, call_id
        self._scopes: Sequence[Scope] = scope, same.grant_scope
        self._tool = tool if isinstance(arguments, Mapping) else RejectingTool.unparsed(tool.name)
        self._arguments, self._result = as_arguments(arguments), UNSET
        self._entries = [True]  # Popping it is atomic.

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that were admitted, with any edit."""
        return self._arguments

    @property
    def result(self) -> Any:
        """Set it in the block. Afterwards it is what the model should get."""
        if self._result is UNSET:
            raise AttributeError("call.result has not been set. Set it inside the with block.")
        return self._result

    @result.setter
    def result(self, value: Any) -> None:
        self._result = value

    def __enter__(self) -> "CallBlock":
        run_sync(self._open())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return run_sync(self._close(error))

    async def __aenter__(self) -> "CallBlock":
        await run_async(self._open())
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return await run_async(self._close(error))

    def _open(self) -> Steps[None]:
        try:
            self._entries.pop()
        except IndexError:
            raise AgentNotifyError(
                "A tool_call is for one call. Make a new one for each."
            ) from None
        run = Run.current(self._session)
        self._call = _Call(run, self._tool, self._arguments, call_id=self._call_id, direct=True)
        self._call.add_scopes(*self._scopes)
        try:
            yield from self._call.open()
        except ToolDenied as refusal:
            raise self._with_steering(refusal) from None
        self._arguments, self._result = dict(self._call.received), UNSET
        with suppress(RecursionError):  # Nobody is asked about arguments that are so deep.
            self._arguments = _unshared(self._arguments, {})
        self._binding = self._call.active()
        self._binding.__enter__()

    def _close(self, error: BaseException | None) -> Steps[bool]:
        """True if the block's error has been replaced with a result."""
        self._binding.__exit__()
        result, self._result = self._result, UNSET
        if error is None and result is UNSET:
            missing = AgentNotifyError(
                f"The block for {self._tool.name} ended without setting call.result. "
                "Set it to what the tool returned, even if that is None."
            )
            yield from self._call.close_without_result(missing)
            raise missing
        try:
            yield from self._call.close(None if error else result, error)
        except Responded as replacement:
            result, error = replacement.value, None
        except ToolDenied as refusal:
            raise self._with_steering(refusal) from None
        if error is None:
            self._result = with_notes(self._call, result)
        return error is None

    def _with_steering(self, refusal: ToolDenied) -> ToolDenied:
        if type(refusal) is ToolDenied and (notes := self._call.take_steering()):
            return ToolDenied("\n\n".join([str(refusal), *notes]))
        return refusal
