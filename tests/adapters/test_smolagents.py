import pytest

import agentnotify_nb as an

from ..support.agents import CodeAgent, ToolCallingAgent
from ..support.model_server import CODE
from ..support.recording import Person

pytestmark = pytest.mark.usefixtures("balanced")

TRYING = "try:\n    delete_file('a')\nexcept Exception:\n    pass\nread_file('b')"


def test_code_that_catches_a_refusal_goes_on_and_the_model_still_reads_it(model):
    kit = CodeAgent(model.url)
    an.watch(kit.agent, ask="delete_*", responder=Person("deny", "keep it"))
    model.play([(CODE, TRYING)])
    assert (kit.run(), kit.ran, "keep it" in model.told()[0]) == (
        "Done.",
        [("read_file", "b")],
        True,
    )


def test_code_that_catches_a_stop_runs_no_other_tool(model):
    kit = CodeAgent(model.url)
    an.watch(kit.agent, ask="delete_*", responder=Person("stop"))
    model.play([(CODE, TRYING)])
    with pytest.raises(an.RunStopped):
        kit.run()
    assert (kit.ran, len(model.requests)) == ([], 1)


@pytest.mark.parametrize(
    "code",
    [
        "delete_file.forward('a')",
        "f = delete_file\nf({'path': 'a'})",
        "list(map(delete_file, 'a'))",
    ],
)
def test_code_has_no_way_to_a_tool_but_the_gate(model, code):
    kit = CodeAgent(model.url)
    an.watch(kit.agent, block="delete_file(path=a)")
    model.play([(CODE, code)])
    assert (kit.run(), kit.ran) == ("Done.", [])


def test_a_refusal_keeps_the_result_of_the_call_beside_it(model):
    kit = ToolCallingAgent(model.url)
    an.watch(kit.agent, otherwise="block", allow="read_*")
    model.play([("read_file", {"path": "a"}), ("delete_file", {"path": "a"})])
    assert kit.run() == "Done."  # Nor is `final_answer` blocked.
    assert all(words in model.told()[0] for words in ("contents of a", "policy blocked"))


def test_imports_that_the_code_may_use_are_named(model):
    kit = CodeAgent(model.url, additional_authorized_imports=["shutil"])
    with pytest.warns(UserWarning, match="cannot gate what its code does with the imports shutil"):
        an.watch(kit.agent, ask="*")


def test_another_executor_takes_no_rules_then_or_later(model):
    class Elsewhere:
        def send_variables(self, variables): ...
        def send_tools(self, tools): ...

    kit = CodeAgent(model.url)
    kit.agent.python_executor = Elsewhere()
    with pytest.raises(an.ConfigError, match="run in Elsewhere"):
        an.watch(kit.agent, ask="*")
    with pytest.warns(UserWarning, match="cannot gate any tool"):
        an.watch(kit.agent)
    an.configure(ask="*")
    with pytest.raises(an.ConfigError, match="tidy was not run"):
        kit.run()
    assert model.requests == []
