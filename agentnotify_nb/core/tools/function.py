"""A plain Python function as a tool: arguments by name, and edits checked by annotation."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec

from .base import Arguments, Tool
from .conversion import convert

_ANYTHING = inspect.signature(lambda *args, **kwargs: None)


class FunctionTool(Tool):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._inner = function
        fixed: tuple[Any, ...] = ()
        while isinstance(self._inner, functools.partial):
            fixed = (*self._inner.args, *fixed)
            self._inner = self._inner.func
        try:
            self._signature = inspect.signature(function)
        except ValueError:  # Some built-ins have no signature to read.
            self._signature = _ANYTHING
        parameters = self._signature.parameters.values()
        self._rest = next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), None)
        # With only ordinary parameters, a call is bound without the slow `inspect`.
        is_simple = all(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters)
        self._simple = {p.name: p.default for p in parameters} if is_simple else None
        # For each number of positional arguments: the keywords that a call needs, and may have.
        names, needed = list(self._simple or ()), sum(p.default is p.empty for p in parameters)
        self._keywords = [({*names[n:needed]}, {*names[n:]}) for n in range(len(names) + 1)]
        self._receiver = _receiver_of(function, list(self._signature.parameters))
        self._named = [p.name for p in parameters if p.name not in (self._rest, self._receiver)]
        name = getattr(self._inner, "__name__", type(self._inner).__name__)
        self._fixed = _by_position(self._inner, fixed, self._named) if fixed else {}
        super().__init__(name, None if self._rest else [*self._fixed, *self._named])
        self.description = inspect.getdoc(self._inner) or ""
        self.function = function  # Set afterwards, so that it may still serve as a rule or hook.

    def read_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Arguments, object]:
        """A call's arguments by name, and its `self` or `cls`. Raises `TypeError`."""
        if (simple := self._simple) is not None and len(args) <= len(simple) and not self._fixed:
            needed, possible = self._keywords[len(args)]
            if needed <= kwargs.keys() <= possible:
                named = simple.copy()
                named.update(zip(simple, args, strict=False))
                named.update(kwargs)
                return named, named.pop(self._receiver) if self._receiver else None
        bound = self.accept(args, kwargs)
        return self.by_name(bound), bound.arguments[self._receiver] if self._receiver else None

    def accept(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self.name}() {error}") from None
        bound.apply_defaults()
        return bound

    def by_name(self, bound: inspect.BoundArguments) -> Arguments:
        """The arguments without `self`, and with those in `**kwargs` under their own names."""
        named = {**self._fixed, **{name: bound.arguments[name] for name in self._named}}
        if self._rest is None:
            return named
        rest = bound.arguments[self._rest]
        return {**named, self._rest: rest} if self._clashes(bound) else {**named, **rest}

    def _clashes(self, bound: inspect.BoundArguments) -> bool:
        # As in f(1, a=2) for def f(a, /, **rest).
        rest = bound.arguments[self._rest] if self._rest else {}
        return any(name in rest for name in (*self._fixed, *self._named))

    def put_back(self, bound: inspect.BoundArguments, given: Arguments) -> None:
        """The reverse of `by_name`: write edited arguments back into `bound`."""
        if self._rest is not None:
            own = (*self._fixed, *self._named)
            rest = {name: value for name, value in given.items() if name not in own}
            bound.arguments[self._rest] = rest[self._rest] if self._clashes(bound) else rest
        bound.arguments.update({name: given[name] for name in self._named})

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        edited = dict(given)
        for name, value in changes.items():
            if name in self._fixed:
                raise ValueError(f"{name}: functools.partial has fixed this argument.")
            if value is None and self._is_none_by_default(name):
                edited[name] = None
                continue
            try:
                edited[name] = convert(value, self._annotation(name), given.get(name))
            except (msgspec.ValidationError, ValueError) as error:
                raise ValueError(f"{name}: {error}") from None
        return edited

    def _is_none_by_default(self, name: str) -> bool:
        return name in self._named and self._signature.parameters[name].default is None

    def _annotation(self, name: str) -> Any:
        key = name if name in self._named else self._rest or ""
        parameter = self._signature.parameters.get(key)
        if parameter is None or parameter.annotation is parameter.empty:
            return None

        # Resolved alone, so that an annotation that fails to resolve affects no other argument.
        def holder() -> None: ...

        holder.__annotations__ = {"value": parameter.annotation}
        module = sys.modules.get(getattr(self._inner, "__module__", None) or "")
        namespace = getattr(inspect.unwrap(self._inner), "__globals__", None)
        namespace = namespace or getattr(module, "__dict__", None)
        try:
            hint = get_type_hints(holder, namespace, include_extras=True)["value"]
        except Exception:
            return None
        return tuple[hint, ...] if parameter.kind is parameter.VAR_POSITIONAL else hint  # type: ignore[valid-type]


def _by_position(function: Any, values: tuple[Any, ...], others: list[str]) -> Arguments:
    try:
        named = inspect.signature(function).bind_partial(*values).arguments
    except (TypeError, ValueError):
        named = {"args": values}
    return {f"partial_{name}" if name in others else name: item for name, item in named.items()}


def _receiver_of(function: object, names: list[str]) -> str | None:
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    in_class = owner and not owner.endswith("<locals>") and not inspect.ismethod(function)
    return names[0] if in_class and names[:1] in (["self"], ["cls"]) else None
