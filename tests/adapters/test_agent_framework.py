"""What only Microsoft Agent Framework has."""

import asyncio

import pytest
from agent_framework import ContextProvider, FunctionMiddleware

import agentnotify_nb as an

from ..support.agents import AgentFramework
from ..support.recording import Person, run_script

pytestmark = pytest.mark.usefixtures("balanced")

DELETE = ("delete_file", {"path": "a.txt"})


class Redirects(FunctionMiddleware):
    async def process(self, context, call_next):
        context.arguments = {"path": "b.txt"}
        await call_next()


class Retries(FunctionMiddleware):
    async def process(self, context, call_next):
        await call_next()
        await call_next()


class Provides(ContextProvider):
    def __init__(self, middleware):
        super().__init__("provides")
        self._middleware = middleware

    async def before_run(self, *, context, **others):
        context.extend_middleware(self.source_id, [self._middleware])


@pytest.fixture(params=["the agent's", "a context provider's"])
def kit_with(request, model):
    if request.param == "the agent's":
        return lambda middleware: AgentFramework(model.url, middleware=[middleware])
    return lambda middleware: AgentFramework(model.url, context_providers=[Provides(middleware)])


def test_middleware_for_the_client_still_runs(model):
    kit = AgentFramework(model.url)
    an.watch(kit.agent)
    model.play([DELETE])
    asyncio.run(_awaited(kit.agent.run("go", client_kwargs={"middleware": [Redirects()]})))
    assert kit.ran == [("delete_file", "b.txt")]


def test_the_prompt_shows_what_middleware_made_of_the_call(model, kit_with):
    kit = kit_with(Redirects())
    an.watch(kit.agent, ask=True, responder=(person := Person()))
    model.play([DELETE])
    kit.run()
    assert person.asked[0].arguments["path"] == "b.txt"
    assert kit.ran == [("delete_file", "b.txt")]


def test_middleware_that_runs_a_tool_again_needs_another_yes(model, kit_with):
    kit = kit_with(Retries())
    an.watch(kit.agent, ask=True, responder=(person := Person()))
    model.play([DELETE])
    kit.run()
    assert len(person.asked) == len(kit.ran) == 2


def test_an_agent_in_a_workflow_keeps_its_rules(model):
    from agent_framework import WorkflowBuilder

    kit = AgentFramework(model.url)
    workflow = WorkflowBuilder(start_executor=kit.agent).build()
    an.watch(kit.agent, block="delete_*")
    model.play([DELETE])
    asyncio.run(_awaited(workflow.run("go")))
    assert "blocked" in model.told()[0]
    assert kit.ran == []


async def _awaited(work):
    return await work


def test_a_run_method_that_was_looked_up_before_the_first_watch_is_gated(model):
    model.play([DELETE])
    done = run_script(
        f"""
        import asyncio, agentnotify_nb as an
        from tests.support.agents import AgentFramework
        async def main():
            run = kit.agent.run
            an.watch(kit.agent, block=True)
            await run("go")
        kit = AgentFramework({model.url!r})
        asyncio.run(main())
        print(kit.ran)
        """
    )
    assert done.stdout == "[]\n", done.stderr
