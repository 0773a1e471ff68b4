"""`tool_call`, the gate for a call that has no function."""

import asyncio

import pytest

import agentnotify_nb as an

from ...support.recording import Person, in_thread, prompts

SCHEMA = {"type": "object", "properties": {"rows": {"type": "integer"}}, "required": ["rows"]}


@pytest.fixture
def ran():
    return []


@pytest.fixture(params=["with", "async with"])
def purge(request, ran):
    def run(arguments):
        ran.append(arguments)
        if arguments["rows"] == 13:
            raise ValueError("unlucky")
        return f"purged {arguments['rows']}"

    def purge(rows=3, tool="purge", **options):
        with an.tool_call(tool, {"rows": rows}, **options) as call:
            call.result = run(call.arguments)
        return call.result

    async def purge_async(rows=3, tool="purge", **options):
        async with an.tool_call(tool, {"rows": rows}, **options) as call:
            call.result = run(call.arguments)
        return call.result

    if request.param == "with":
        return purge
    return lambda *args, **kwargs: asyncio.run(purge_async(*args, **kwargs))


def test_it_asks_by_default_and_runs_after_a_yes(purge, ran, seen, waits):
    result = in_thread(purge, call_id="c1", description="Purge rows.")
    (prompt,) = prompts(1)
    assert prompt.description == "Purge rows."
    assert ran == []
    prompt.approve()
    assert result.result() == "purged 3"
    assert seen.one(an.ToolEnd).tool_call_id == "c1"
    assert seen.one(an.ToolEnd).output == "purged 3"


@pytest.mark.parametrize(
    "options", [{"responder": Person("deny")}, {"block": "purge(rows > 1)"}, {}]
)
def test_a_refusal_raises_and_the_block_does_not_run(purge, ran, options):
    with pytest.raises(an.ToolDenied, match="did not run"):
        purge(**options)
    assert ran == []


def test_allow_rules_apply_under_otherwise(purge):
    assert purge(allow="purge(rows < 5)", otherwise="ask") == "purged 3"


def test_an_edit_is_checked_against_the_schema_and_the_model_is_told(purge, ran, waits):
    result = in_thread(purge, schema=SCHEMA)
    (prompt,) = prompts(1)
    with pytest.raises(ValueError, match="rows"):
        prompt.approve({"rows": "many"})
    prompt.approve({"rows": 1})
    assert "A person edited" in result.result()
    assert ran == [{"rows": 1}]


def test_a_response_is_raised_with_its_value(purge, ran):
    with pytest.raises(an.Responded) as raised:
        purge(responder=Person("respond", {"purged": 0}))
    assert raised.value.value == {"purged": 0}
    assert str(raised.value) == '{"purged": 0}'
    assert isinstance(raised.value, an.ToolDenied)
    assert ran == []


def test_a_grant_goes_by_the_name_and_the_tool(purge):
    an.configure(responder=(person := Person("approve", always=True)))
    purge(name="loop")
    purge(4, name="loop")
    assert len(person.asked) == 1
    purge(name="other")
    purge(tool="drop", name="loop")
    assert len(person.asked) == 3


def test_a_grant_answers_a_lambda_that_is_written_in_the_call(purge):
    an.configure(responder=(person := Person("approve", always=True)))
    for rows in (3, 4):
        purge(rows, ask=lambda call: call.arguments["rows"] > 1)
    assert len(person.asked) == 1


def test_a_budget_that_is_written_in_the_call_counts_across_calls(purge, ran):
    @an.task("Loop")
    def loop():
        for rows in range(5):
            purge(rows, ask=False, budget=an.Budget(tool_calls=2))

    with pytest.raises(an.RunStopped):
        loop()
    assert len(ran) == 2


def test_the_rules_of_the_process_apply(purge):
    an.configure(block="purge")
    with pytest.raises(an.ToolDenied):
        purge(ask=False)


def test_stop_ends_the_task(purge):
    with pytest.raises(an.RunStopped), an.task("Loop"):
        purge(responder=Person("stop"))


def test_an_error_in_the_block_is_reported_and_raised(purge, seen):
    with pytest.raises(ValueError, match="unlucky"):
        purge(13, ask=False)
    assert seen.one(an.ToolEnd).status == "error"


def test_a_reviewed_result_is_replaced_or_withheld(purge):
    assert purge(ask=False, review=True, responder=Person("respond", "none")) == "none"
    assert purge(13, ask=False, review=True, responder=Person("respond", "none")) == "none"
    with pytest.raises(an.ToolDenied, match="did run"):
        purge(ask=False, review=True, responder=Person("deny"))


def test_a_withheld_result_is_not_left_on_the_call():
    call = an.tool_call("read", {}, ask=False, review=True)
    with pytest.raises(an.ToolDenied), call:
        call.result = "private"
    assert not hasattr(call, "result")


def test_a_block_that_sets_no_result_is_an_error(seen):
    with pytest.raises(an.AgentNotifyError, match=r"without setting call\.result"):  # noqa: SIM117
        with an.tool_call("purge", {}, ask=False):
            pass
    assert seen.one(an.ToolEnd).status == "error"


def test_one_yes_runs_one_block(ran):
    call = an.tool_call("purge", {}, responder=Person())
    with call:
        call.result = None
    with pytest.raises(an.AgentNotifyError, match="for one call"), call:
        ran.append("again")
    assert ran == []


@pytest.mark.parametrize("arguments", ['{"rows": 3}', None, {}])
def test_arguments_that_cannot_work_ask_nobody(arguments, seen):
    call = an.tool_call("purge", arguments, schema=SCHEMA, responder=(person := Person()))
    with pytest.raises(an.ToolDenied, match="invalid"), call:
        pass
    assert person.asked == []


def test_arguments_that_change_while_the_prompt_is_open_are_refused(ran):
    arguments = {"paths": ["a"]}

    def change_and_approve(prompt):
        arguments["paths"].append("/")
        prompt.approve()

    call = an.tool_call("delete", arguments, responder=change_and_approve)
    with pytest.raises(an.ToolDenied, match="changed"), call:
        ran.append(call.arguments)
    assert ran == []


def test_the_block_shares_no_list_with_its_caller_or_the_record(seen):
    arguments = {"paths": ["a"]}
    with an.tool_call("delete", arguments, responder=Person()) as call:
        call.arguments["paths"].append("by the tool")
        assert arguments == {"paths": ["a"]}
        call.result = None
    assert seen.one(an.ToolEnd).arguments == {"paths": ["a"]}


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"tool_name": print}, TypeError, "the tool's name first"),
        ({"schema": "{}"}, TypeError, "JSON schema as a dict"),
        ({"on_deny": "return"}, an.ConfigError, "Catch ToolDenied"),
        ({"aks": True}, an.ConfigError, "ask"),
    ],
)
def test_a_mistake_names_its_fix(given, error, words):
    with pytest.raises(error, match=words):
        an.tool_call(**{"tool_name": "purge", "arguments": {}, **given})
