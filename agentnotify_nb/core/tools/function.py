"""A plain Python function as a tool: arguments by name, and edits checked by annotation."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import PurePath
from typing import Any, get_type_hints

import msgspec

from .base import Arguments, Tool, rebuilt, validation_errors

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
        # With only ordinary parameters, a call by position is bound without the slow `inspect`.
        is_simple = all(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters)
        self._simple = {p.name: p.default for p in parameters} if is_simple else None
        self._needed = sum(p.default is p.empty for p in parameters)
        self._receiver = _receiver_of(function, list(self._signature.parameters))
        self._named = [p.name for p in parameters if p.name not in (self._rest, self._receiver)]
        name = getattr(self._inner, "__name__", type(self._inner).__name__)
        self._fixed = _by_position(self._inner, fixed, self._named) if fixed else {}
        super().__init__(name, None if self._rest else [*self._fixed, *self._named])

    def receiver(self, bound: inspect.BoundArguments) -> object:
        """The `self` or `cls` of a method's call, else `None`."""
        return bound.arguments[self._receiver] if self._receiver else None

    def accept(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        simple = self._simple
        if simple is not None and not kwargs and self._needed <= len(args) <= len(simple):
            values = {**simple, **dict(zip(simple, args, strict=False))}
            return inspect.BoundArguments(self._signature, values)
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
            value = rebuilt(name, value, given.get(name))
            try:
                edited[name] = _convert(value, self._annotation(name), given.get(name))
            except (msgspec.ValidationError, ValueError) as error:
                raise ValueError(f"{name}: {error}") from None
        return edited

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


def _convert(value: Any, annotation: Any, before: Any) -> Any:
    """`value` as the annotated type. Without a usable annotation, as the type that it had."""
    if annotation is not None:
        try:
            return msgspec.convert(value, annotation, dec_hook=_build, str_keys=True)
        except TypeError:  # msgspec does not support the type, such as `str | Path`.
            if value is None and type(None) in getattr(annotation, "__args__", ()):
                return None
    if before is None or type(value) is type(before):
        return value
    return msgspec.convert(value, type(before), dec_hook=_build, str_keys=True)


def _build(kind: Any, value: Any) -> Any:
    if isinstance(value, kind):
        return value
    if issubclass(kind, PurePath) and isinstance(value, str):
        return kind(value)
    if not hasattr(kind, "model_validate"):
        raise ValueError(f"Expected `{kind.__name__}`, got `{type(value).__name__}`")
    try:
        return kind.model_validate(value)
    except ValueError as error:
        raise ValueError(validation_errors(error)) from None
