"""The manual's examples, each in a real kernel that is busy with it, and its table."""

import pytest

from ..support import manual
from ..support.agents import EVERY_KIT, is_first_of_its_extra, kits_that
from ..support.agents.claude_agent_sdk import claude_environment
from ..support.frameworks import CHOSEN
from ..support.recording import run_script

PAGE = "docs/frameworks.md"
(_, PRELUDE), *EXAMPLES = manual.snippets(PAGE)
_SHORTER = {
    "LangChain and LangGraph": "langchain",
    "Microsoft Agent Framework": "agent-framework",
    "LlamaIndex": "llama-index",
}
EXTRAS = {name: _SHORTER.get(name, name.lower().replace(" ", "-")) for name, _ in EXAMPLES}
MODULES = {
    "strands": "strands",
    "langchain": "langgraph",
    "openai-agents": "agents",
    "pydantic-ai": "pydantic_ai",
    "google-adk": "google.adk",
    "agent-framework": "agent_framework",
    "llama-index": "llama_index.core",
    "claude-agent-sdk": "claude_agent_sdk",
    **{name: name for name in ("dreadnode", "smolagents", "crewai", "deepagents")},
}


@pytest.fixture
def kernel(start_kernel, model, monkeypatch, tmp_path):
    for name, value in claude_environment(model.url, tmp_path / "claude").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OPENAI_API_BASE", model.url)
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    return start_kernel()


def test_the_table_says_what_the_suite_tests():
    def row(kits):
        has = {
            "Parallel prompts": kits[0].parallel,
            "Converts arguments": kits[0].converts,
            "Has tool timeouts": kits[0].has_timeouts,
            "Awaitable": any(hasattr(kit, "arun") for kit in kits),
        }
        return {"Extra": f"`{kits[0].extra}`", **{k: "yes" if v else "no" for k, v in has.items()}}

    rows = {
        kit.row: row([other for other in EVERY_KIT if other.row == kit.row]) for kit in EVERY_KIT
    }
    assert manual.table(PAGE, "Agent") == rows
    assert set(EXTRAS.values()) == {kit.extra for kit in EVERY_KIT}


@pytest.mark.parametrize("heading", [name for name, extra in EXTRAS.items() if extra in CHOSEN])
def test_an_example_is_approved_by_a_click_and_then_interrupted(kernel, model, tmp_path, heading):
    call = ("delete_file", {"path": "old.csv"})
    if heading == "Claude Agent SDK":
        call = ("Bash", {"command": "rm old.csv && echo Deleted old.csv"})
    (file := tmp_path / "old.csv").touch()
    assert kernel.run(PRELUDE) == ""
    model.play([call])
    cell = kernel.start(dict(EXAMPLES)[heading])
    (card,) = kernel.wait_for_cards(1, timeout=150)
    assert (card["tool"], file.exists(), kernel.is_done(cell)) == (call[0], True, False)
    kernel.click(card)
    kernel.finish(cell)
    assert (file.exists(), "Finished" in kernel.record(cell)) == (False, True)
    assert "Deleted old.csv" in str(model.requests[-1])

    file.touch()
    model.play([call])
    cell = kernel.start(dict(EXAMPLES)[heading])
    (card,) = kernel.wait_for_cards(1)
    kernel.interrupt()
    kernel.finish(cell)
    kernel.click(card)
    assert all(words in kernel.record(cell) for words in ("Interrupted", "[cancelled]"))
    assert kernel.until(lambda: kernel.run("print(an.pending())")) == "[]"
    assert file.exists()


@kits_that(is_first_of_its_extra)
def test_watch_imports_only_the_framework_that_it_is_given(kind, model):
    done = run_script(
        f"""
        import sys, agentnotify_nb as an
        def loaded(): return {{name for name in {[*MODULES.values(), "openai", "anthropic"]} if name in sys.modules}}
        print(loaded() or "none")
        from tests.support.agents import {kind.__name__}
        kit = {kind.__name__}({model.url!r})
        before = loaded()
        an.watch(kit.agent, ask="*")
        print(loaded() - before or "none", {MODULES[kind.extra]!r} in before)
        """
    )
    assert done.stdout.split() == ["none", "none", "True"], done.stderr
