"""Tools as the gate models them: the arguments that each receives, and which edits are valid."""

import functools
import inspect
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from ..errors import ConfigError, describe, name_of, suggest
from ..util.values import field_names, is_model, parts_of

Arguments = dict[str, Any]
_Validator = Callable[[Arguments], Arguments]

_TOOL_FUNCTIONS: "weakref.WeakSet[Any]" = weakref.WeakSet()
GUARDS = "__agentnotify_guards__"  # The attribute in which a guarded function lists its guards.
NOT_AN_OBJECT = "Its arguments must be one whole JSON object."
_MOST_WRAPPERS = 20
_TOOL_MARKERS = ("tool_spec", "args_schema", "parameters_schema", "output_type", GUARDS)


class InvalidCall(ValueError):
    """The tool does not exist, or the arguments do not fit it. The text is for a model to read."""


def refuse_tool(thing: object, option: str) -> None:
    """Reject a tool given as a rule or hook: it would run, ungated, on every other tool's call."""
    is_known = any(function in _TOOL_FUNCTIONS for function in _layers(thing))
    if is_known or any(hasattr(thing, marker) for marker in _TOOL_MARKERS):
        name = getattr(thing, "tool_name", None) or getattr(thing, "name", None) or name_of(thing)
        hint = "Give rules by name, as in ask" if option == "hooks" else f"Write {option}"
        raise ConfigError(f'{option} was given the tool {name} itself. {hint}="{name}".')


def _layers(function: object) -> Iterator[object]:
    function = getattr(function, "__func__", function)
    if inspect.isfunction(function):
        yield from (function, inspect.unwrap(function))


class Tool:
    """A tool of which only the name is known. It receives its arguments as they are given."""

    converts_json = False  # Whether its framework makes dates and the like from JSON data.
    is_remote = False  # Whether it runs in another program, as over MCP, with its own folder.
    description = ""  # Its own, as its model is told.
    hints = ""  # What its MCP server claims of it. They are shown, and decide nothing.
    unreviewable = ""  # Why its result cannot be held back, if that is so.
    owner: object = None  # The framework's object for it, which may hold a folder of its own.
    may_be_bound = True  # False if `function` is known not to be a bound method.

    def __init__(
        self, name: str, parameters: Collection[str] | None = None, function: object = None
    ) -> None:
        self.name = name
        self.parameters = parameters  # `None` if the tool accepts any name.
        self.function = function
        _TOOL_FUNCTIONS.update(filter(inspect.isfunction, _layers(function)))

    def takes(self, argument: str) -> bool:
        return self.parameters is None or argument in self.parameters

    def holders(self) -> list[object]:
        """The objects that may hold its settings: its owner, and a bound method's `self`."""
        function, found = self.function, [self.owner]
        for _ in range(_MOST_WRAPPERS):
            if isinstance(function, functools.partial):
                function = function.func
            elif inspect.isfunction(function):
                function = getattr(function, "__wrapped__", None)
            else:
                found.append(function.__self__ if inspect.ismethod(function) else function)
                break
        return found

    def bind(self, given: Arguments) -> Arguments:
        """The arguments after conversion: rules must see `True` where the model wrote "yes".

        Raises `InvalidCall` if the framework would reject them.
        """
        return dict(given)

    def mismatch(self, received: Arguments) -> str | None:
        """How the arguments differ from a schema that the framework itself does not enforce."""
        return None

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        """`given` with the `changes` made. Raises `ValueError` if they do not fit."""
        return {**given, **changes}

    def pin(self, given: Arguments, name: str, value: Any) -> Arguments:
        """`given` with one argument set, unchecked."""
        return {**given, name: value}


class RejectingTool(Tool):
    """Stands for the tool of a call that is already known to be invalid."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name)
        self._cause = cause

    @classmethod
    def unknown(cls, name: str, known: Iterable[str] = ()) -> "RejectingTool":
        return cls(name, f"There is no such tool.{suggest(name, known)}")

    @classmethod
    def unparsed(cls, name: str) -> "RejectingTool":
        return cls(name, NOT_AN_OBJECT)

    def bind(self, given: Arguments) -> Arguments:
        raise InvalidCall(self._cause)


def missing_from(given: Arguments, required: Iterable[str]) -> str | None:
    names = [name for name in required if name not in given]
    return "; ".join(f"{name}: Field required" for name in names) or None


class SignatureTool(Tool):
    """A function that gets its arguments unchecked, and fills in its own defaults."""

    def __init__(self, name: str, function: Any, hidden: Collection[str] = ()) -> None:
        try:
            found = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            found = [inspect.Parameter("any", inspect.Parameter.VAR_KEYWORD)]
        named = [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        named = [p for p in named if p.name not in ("self", *hidden)]
        self.names = [p.name for p in named]
        self._defaults = {p.name: p.default for p in named if p.default is not p.empty}
        is_open = any(p.kind is p.VAR_KEYWORD for p in found)
        super().__init__(name, None if is_open else self.names, function)

    def bind(self, given: Arguments) -> Arguments:
        return {**given, **{k: v for k, v in self._defaults.items() if k not in given}}


class ValidatedTool(Tool):
    """A function whose framework converts the arguments that it is given, or refuses them."""

    converts_json = True

    def __init__(
        self, name: str, parameters: Collection[str] | None, validate: _Validator, function: object
    ) -> None:
        super().__init__(name, parameters, function)
        self._validate = validate

    def bind(self, given: Arguments) -> Arguments:
        try:
            return self._validate(dict(given))
        except Exception as error:
            raise InvalidCall(validation_errors(error)) from error

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        before, edited = self._typed(given), dict(given)
        for name, new in changes.items():
            edited = self.pin(edited, name, rebuilt(name, new, before.get(name)))
        try:
            self.bind(edited)
        except InvalidCall as error:
            raise ValueError(str(error)) from None
        return edited

    def _typed(self, given: Arguments) -> Mapping[str, Any]:
        return self.bind(given)


class ModelTool(ValidatedTool):
    """A tool whose framework validates its arguments with a pydantic model."""

    def __init__(self, name: str, model: Any, validate: _Validator, function: object) -> None:
        self._model, self._aliases = model, field_names(model)
        super().__init__(name, list(self._aliases), validate, function)

    @classmethod
    def of(cls, name: str, model: Any, function: object) -> "ModelTool":
        """For a tool that receives the model's fields as they are."""

        def validate(given: Arguments) -> Arguments:
            instance = model(**given)
            return {field: getattr(instance, field) for field in field_names(model)}

        return cls(name, model, validate, function)

    def _typed(self, given: Arguments) -> Mapping[str, Any]:
        # Some frameworks give the tool plain dicts, but validating an edit needs the nested models.
        try:
            return dict(vars(self._model(**given)))
        except Exception:
            return self.bind(given)

    def pin(self, given: Arguments, name: str, value: Any) -> Arguments:
        return {**given, self._aliases.get(name, name): value}


class JsonTool(Tool):
    """Wraps a tool whose framework takes its arguments as JSON text."""

    def __init__(self, tool: Tool) -> None:
        super().__init__(tool.name, tool.parameters, tool.function)
        self._tool, self.converts_json = tool, tool.converts_json
        self.is_remote, self.owner = tool.is_remote, tool.owner
        self.description = tool.description

    def bind(self, given: Arguments) -> Arguments:
        return self._tool.bind(given)

    def mismatch(self, received: Arguments) -> str | None:
        return self._tool.mismatch(received)

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        edited: Arguments = _as_json(self._tool.edit(given, changes))
        return edited

    def pin(self, given: Arguments, name: str, value: Any) -> Arguments:
        return self._tool.pin(given, name, _as_json(value))


class SchemaTool(Tool):
    """A tool described by a JSON schema, as those served over MCP are."""

    def __init__(self, name: str, schema: Mapping[str, Any], function: object = None) -> None:
        self._schema = schema
        self._properties = schema.get("properties") or {}
        is_open = not self._properties or schema.get("additionalProperties")
        super().__init__(name, None if is_open else list(self._properties), function)

    def bind(self, given: Arguments) -> Arguments:
        defaults = {
            name: spec["default"]
            for name, spec in self._properties.items()
            if name not in given and isinstance(spec, Mapping) and "default" in spec
        }
        return {**given, **defaults}

    def mismatch(self, received: Arguments) -> str | None:
        # Not the whole schema, since most servers convert what they can, such as "5" to 5.
        for name, spec in self._properties.items():
            is_number = isinstance(spec, Mapping) and spec.get("type") in ("integer", "number")
            if is_number and not _is_numeric(received.get(name)):
                return f"{name}: Input should be a number"
        return missing_from(received, self._schema.get("required") or ())

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        edited = {**given, **changes}
        for error in schema_errors(self._schema, edited):
            raise ValueError(error)
        return edited


def schema_errors(schema: Mapping[str, Any], value: Any) -> Iterator[str]:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    kind = validators.validator_for(schema, default=Draft202012Validator)
    # With a registry of its own, a validator fetches no `$ref` from the network.
    for error in kind(schema, registry=Registry()).iter_errors(value):
        location = ".".join(map(str, error.absolute_path))
        yield f"{location}: {error.message}" if location else error.message


def _is_numeric(value: Any) -> bool:
    try:
        float(0 if value is None or isinstance(value, int) else value)
    except (TypeError, ValueError):
        return False
    return True


def rebuilt(name: str, new: Any, old: Any) -> Any:
    """The edited value `new`, with a pydantic model of the same class wherever `old` has one.

    People see and edit field names, but a model validates aliases and drops unknown keys.
    """
    if type(new) is list and isinstance(old, list | tuple) and old:
        return [rebuilt(name, item, old[min(at, len(old) - 1)]) for at, item in enumerate(new)]
    parts = parts_of(old)
    if type(new) is not dict or not isinstance(parts, Mapping):
        return new
    members = {key: rebuilt(f"{name}.{key}", item, parts.get(key)) for key, item in new.items()}
    if not is_model(old):
        return members
    aliases = field_names(type(old))
    takes_any = getattr(old, "__pydantic_extra__", None) is not None
    for key in () if takes_any else members.keys() - {*aliases, *aliases.values()}:
        raise ValueError(f"{name} has no field {key!r}.{suggest(str(key), aliases)}")
    try:
        return type(old)(**{aliases.get(key, key): item for key, item in members.items()})
    except ValueError as error:
        raise ValueError(f"{name}: {validation_errors(error)}") from None


def _as_json(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if hasattr(type(value), "get_secret_value"):  # Pydantic would write asterisks.
        return _as_json(value.get_secret_value())
    parts = parts_of(value)
    if parts is None:
        from pydantic_core import to_jsonable_python  # `JsonTool` frameworks all have it.

        return to_jsonable_python(value)
    if not isinstance(parts, Mapping):
        return [_as_json(item) for item in parts]
    if getattr(value, "__pydantic_root_model__", False):
        return _as_json(value.root)
    aliases = field_names(type(value)) if is_model(value) else {}
    return {_as_json(aliases.get(key, key)): _as_json(item) for key, item in parts.items()}


def validation_errors(error: BaseException) -> str:
    """A pydantic error as `name: what is wrong`, without the input values that its text has."""
    for candidate in (error, error.__cause__):
        if callable(errors := getattr(candidate, "errors", None)):
            return error_lines(errors())
    return describe(error)


def error_lines(errors: Iterable[Mapping[str, Any]]) -> str:
    lines = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in errors)
    return "; ".join(line.removeprefix(": ") for line in lines)
