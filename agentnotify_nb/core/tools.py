"""What the gate needs to know of a tool: what it receives, and whether an edit fits it."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from .errors import describe

Arguments = dict[str, Any]


class Tool:
    """A tool of which only the name is known. It receives its arguments as they are given."""

    def __init__(
        self,
        name: str,
        parameters: Collection[str] | None = None,
        function: object = None,
    ) -> None:
        self.name = name
        self.parameters = parameters  # None: any name may be one.
        self.function = function

    def takes(self, argument: str) -> bool:
        return self.parameters is None or argument in self.parameters

    def bind(self, given: Arguments) -> Arguments:
        """What the tool would receive: rules must judge `True`, where the model wrote "yes"."""
        return dict(given)

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        """`given` with the `changes` made. Raises `ValueError` if they do not fit."""
        return {**given, **changes}

    def pin(self, given: Arguments, name: str, value: Any) -> Arguments:
        """`given` with one argument set, unchecked."""
        return {**given, name: value}


class ModelTool(Tool):
    """A tool whose framework validates its arguments with a pydantic model."""

    def __init__(
        self, name: str, model: Any, validate: Callable[[Arguments], Arguments], function: object
    ) -> None:
        self._aliases = field_names(model)
        super().__init__(name, list(self._aliases), function)
        self._validate = validate

    def bind(self, given: Arguments) -> Arguments:
        try:
            return self._validate(dict(given))
        except Exception:
            return dict(given)  # The framework refuses the call in its own words, if it gets it.

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        edited = {**given, **{self._aliases.get(key, key): new for key, new in changes.items()}}
        try:
            self._validate(dict(edited))
        except Exception as error:
            raise ValueError(validation_faults(error)) from None
        return edited

    def pin(self, given: Arguments, name: str, value: Any) -> Arguments:
        return {**given, self._aliases.get(name, name): value}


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

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        from jsonschema import Draft202012Validator, validators
        from referencing import Registry

        edited = {**given, **changes}
        kind = validators.validator_for(self._schema, default=Draft202012Validator)
        # With a registry of its own, a validator fetches no `$ref` from the network.
        for error in kind(self._schema, registry=Registry()).iter_errors(edited):
            place = ".".join(map(str, error.absolute_path))
            raise ValueError(f"{place}: {error.message}" if place else error.message)
        return edited


def field_names(model: Any) -> dict[str, str]:
    """Each field of a pydantic model, version 1 or 2, and the name that its input goes by."""
    fields = model.model_fields if hasattr(model, "model_fields") else model.__fields__
    return {name: field.alias or name for name, field in fields.items()}


def validation_faults(error: BaseException) -> str:
    """A pydantic error as `name: what is wrong`, without the values that its own text repeats."""
    for candidate in (error, error.__cause__):
        if callable(faults := getattr(candidate, "errors", None)):
            return "; ".join(
                f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
                for fault in faults()
            )
    return describe(error)
