"""A framework's release that adds a keyword to a patched function breaks no run and no rule."""

import ast
from pathlib import Path

import pytest

from agentnotify_nb import adapters

from ..support.recording import run_script

FOLDER = Path(adapters.__file__).parent

# Calls each patch with one more keyword, which the function under it then has to receive.
NEW_RELEASE = """
import agentnotify_nb as an
from agentnotify_nb.core.util import patch
from tests.support import agents

wrap = patch._wrapper

def with_new_keyword(original, handler):
    # The keywords of a smolagents tool are its arguments.
    if ".adapters." not in handler.__module__ or handler.__name__ == "_call_tool":
        return wrap(original, handler)

    def call(_, /, *args, **kwargs):
        return handler(stripping, *args, **kwargs, **{keyword: object()})

    def strip(*args, **kwargs):
        if kwargs.pop(keyword, None) is None:
            print("dropped by", handler.__name__)
        return original(*args, **kwargs)

    keyword = f"added_{id(call)}"
    stripping = wrap(original, lambda _, /, *args, **kwargs: strip(*args, **kwargs))
    wrapper = wrap(original, call)
    setattr(wrapper, patch._HANDLER, handler)
    return wrapper

patch._wrapper = with_new_keyword

def answer(prompt):
    if prompt.arguments["path"] != "edit":
        return prompt.approve() if prompt.arguments["path"] == "yes" else prompt.deny()
    try:
        prompt.approve({"path": "edited"})
    except ValueError as error:
        print("refused" if "an edit might not reach" in str(error) else error)
        prompt.deny()

kit = getattr(agents, KIT)(URL)
an.watch(kit.agent, ask="delete_*", responder=answer)
print(kit.run(), *(path for _, path in kit.ran))
"""
# In these a gate comes after the patch, or a keyword cannot replace one of the arguments.
KEEP_EDITS = (
    "Strands",
    "LangChain",
    "LangGraph",
    "CodeAgent",
    "CrewAI",
    "DeepAgent",
    "AgentFramework",
    "Claude",
)


def _is_patch(node):
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    return is_function and "proceed" in [each.arg for each in node.args.posonlyargs]


PATCHES = {
    f"{path.relative_to(FOLDER)}:{node.name}": node
    for path in sorted(FOLDER.rglob("*.py"))
    for node in ast.walk(ast.parse(path.read_text()))
    if _is_patch(node)
}


def test_the_patches_are_found():
    assert {"openai_agents/__init__.py:_invoke", "clients.py:_close"} <= PATCHES.keys()


@pytest.mark.parametrize("name", PATCHES)
def test_every_patch_takes_any_keyword_and_passes_it_on(name):
    calls = (node for node in ast.walk(PATCHES[name]) if isinstance(node, ast.Call))
    onward = [call for call in calls if ast.unparse(call.func) == "proceed"]
    assert PATCHES[name].args.kwarg is not None
    assert [ast.unparse(call) for call in onward if all(k.arg for k in call.keywords)] == []


def test_a_run_is_still_gated_and_an_edit_holds_or_is_refused(kind, model):
    model.play(*([("delete_file", {"path": path})] for path in ("no", "yes", "edit")))
    done = run_script(f"KIT, URL = {kind.__name__!r}, {model.url!r}\n{NEW_RELEASE}")
    keeps_edits = kind.__name__.startswith(KEEP_EDITS)
    expected = ["Done. yes edited"] if keeps_edits else ["refused", "Done. yes"]
    assert done.stdout.splitlines() == expected, done.stderr
