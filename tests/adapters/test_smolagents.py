import pytest
import smolagents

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


@pytest.mark.parametrize(
    "code", ["clean('a')", "rm('a')", "rm.forward('a')", "kept[0]('a')", "given('a')"]
)
def test_what_code_kept_from_before_watch_is_gated_too(model, code):
    kit = CodeAgent(model.url)
    model.play([(CODE, "def clean(p): return delete_file(p)\nrm = delete_file\nkept = [rm]")])
    kit.run()
    an.watch(kit.agent, block="delete_*")
    model.play([(CODE, code)])
    kit.agent.run("go", additional_args={"given": kit.agent.tools["delete_file"]})
    assert kit.ran == []
    told = str(model.requests[-1])
    assert ("no attribute forward" if "forward" in code else "policy blocked") in told


def test_a_tool_with_a_call_of_its_own_asks_once_and_what_it_calls_is_its_own_affair(model):
    class Wipe(smolagents.Tool):
        name, description, inputs, output_type = "wipe", "Wipe.", {}, "string"

        def __call__(self):
            kit.ran.append("wiping")
            return super().__call__()

        def forward(self):
            return kit.agent.tools["delete_file"]("a")

    kit = CodeAgent(model.url)
    kit.add(Wipe())
    for person in (Person("deny"), Person()):
        an.watch(kit.agent, ask="*", responder=person)
        model.play([(CODE, "wipe()")])
        kit.run()
        assert len(person.asked) == 1
    assert kit.ran == ["wiping", ("delete_file", "a")]


@pytest.mark.parametrize("kind", [CodeAgent, ToolCallingAgent])
def test_a_loop_of_single_steps_is_gated_and_can_be_stopped(model, kind):
    def step(person):
        an.watch(kit.agent, ask="delete_*", responder=person)
        model.play([("delete_file", {"path": "a"})])
        kit.agent.step(smolagents.ActionStep(1, smolagents.Timing(0)))

    kit = kind(model.url)
    kit.agent.memory.steps.append(smolagents.TaskStep("go"))
    if kind is CodeAgent:
        kit.agent.python_executor.send_tools(kit.agent.tools)
    with pytest.raises(an.RunStopped):
        step(Person("stop"))
    step(Person("approve", {"path": "b"}))
    assert kit.ran == [("delete_file", "b")]
