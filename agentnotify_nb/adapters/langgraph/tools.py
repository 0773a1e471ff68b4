"""Describes a LangChain tool's arguments to the gate, for each way of defining a tool."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core import tools as langchain

from ...core.tools.base import Arguments, ModelTool, SchemaTool, SignatureTool, Tool
from ...core.util.values import field_names
from ..owners import set_owner

_FILLED_IN = ("run_manager", "callbacks", "config")


class SingleInput(SignatureTool):
    """`Tool(func=...)` takes one value, under whatever name the model uses (usually `__arg1`)."""

    def named(self, given: Arguments) -> Arguments:
        return dict(zip(self.names, given.values(), strict=False)) if len(given) == 1 else given


def describe(
    tool: Any, injected: Callable[[Arguments], Any] = dict, call_id: str | None = None
) -> Tool:
    """`injected` adds the arguments that the graph supplies, which validators may need to see."""
    return set_owner(_describe(tool, injected, call_id), tool, tool.description)


def _describe(tool: Any, injected: Callable[[Arguments], Any], call_id: str | None) -> Tool:
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    if tool.args_schema is None:  # LangChain then checks nothing.
        if not isinstance(tool, langchain.Tool):
            return SignatureTool(tool.name, function, _FILLED_IN)
        single = SingleInput(tool.name, function, _FILLED_IN)
        return single if inspect.isroutine(function) and single.names else Tool(tool.name)
    visible = tool.tool_call_schema
    if isinstance(visible, Mapping):
        return SchemaTool(tool.name, visible, function)
    names = field_names(visible)

    def validate(given: Arguments) -> Arguments:
        whole = tool._parse_input(dict(injected(given)), call_id or "")
        return {name: whole[name] for name in names if name in whole}

    # `tool_call_schema` leaves out injected arguments, but it also loses aliases.
    is_whole = field_names(tool.args_schema).keys() == names.keys()
    return ModelTool(tool.name, tool.args_schema if is_whole else visible, validate, function)
