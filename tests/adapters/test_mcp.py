"""MCP's clients and servers, each watched by itself."""

import asyncio
import json
import subprocess
import sys
import textwrap

import mcp
import pytest

import agentnotify_nb as an

from ..support import until
from ..support.mcp_sides import MCP_TOOLS, Server, on_the_wire, session_on_stdio, sides, text_of
from ..support.recording import Person, agentnotify, in_thread, prompts, run_script

PURGE = ("purge", {"table": "logs", "rows": 3})


@pytest.fixture(params=sides(), ids=lambda kind: kind.__name__)
def side(request, balanced):
    return request.param()


def test_a_call_waits_under_the_tools_own_name_and_words(side, waits):
    call = in_thread(side.call, *PURGE, ask="purge")
    (prompt,) = prompts(1)
    assert prompt.tool_name == "purge"
    assert prompt.description == "Purge rows from a table."
    assert prompt.arguments == {"table": "logs", "rows": 3}
    assert side.ran == []
    prompt.approve()
    assert text_of(call.result()) == "purged 3 from logs"
    assert side.ran == [("logs", 3)]


def test_without_rules_a_call_is_reported_and_its_result_is_unchanged(side, seen):
    result = side.call("count", {"table": "logs"})
    assert result["structuredContent"] == {"rows": 7}
    assert json.loads(seen.one(an.ToolEnd).output) == {"rows": 7}


def test_a_refusal_is_a_tool_error(side):
    result = side.call(*PURGE, ask=True, responder=Person("deny", "not today"))
    assert result["isError"]
    assert "not today" in text_of(result)
    assert side.ran == []


def test_an_edit_is_checked_against_the_schema_and_then_told(side, waits):
    call = in_thread(side.call, *PURGE, ask=True)
    (prompt,) = prompts(1)
    with pytest.raises(ValueError, match="rows"):
        prompt.approve({"rows": "many"})
    prompt.approve({"rows": 1})
    assert "A person edited" in text_of(call.result())
    assert side.ran == [("logs", 1)]


def test_a_hint_allows_nothing(side):
    side.call(*PURGE, otherwise="ask", responder=(person := Person("deny")))
    assert len(person.asked) == 1
    assert side.ran == []


def test_a_grant_covers_the_next_call(side):
    side.calls(PURGE, PURGE, ask=True, responder=(person := Person("approve", always=True)))
    assert len(person.asked) == 1
    assert len(side.ran) == 2


@pytest.mark.parametrize(
    ("call", "value", "data"),
    [(PURGE, "Skipped.", {"result": "Skipped."}), (("count", {"table": "a"}), {"n": 0}, {"n": 0})],
)
def test_a_response_is_a_result_that_fits_the_output_schema(side, call, value, data):
    result = side.call(*call, ask=True, responder=Person("respond", value))
    assert not result.get("isError")
    assert result["structuredContent"] == data
    assert side.ran == []


def test_a_response_that_does_not_fit_it_still_arrives(side):
    result = side.call("count", {"table": "a"}, ask=True, responder=Person("respond", "Ask later."))
    assert "Ask later." in text_of(result)
    assert result.get("isError", False) is side.is_server


@pytest.mark.parametrize(("table", "real"), [("logs", "purged 1"), ("boom", "disk on fire")])
def test_a_withheld_result_or_error_is_in_no_part_of_the_reply(side, seen, table, real):
    result = side.call("purge", {"table": table}, review=True, responder=Person("deny"))
    assert "did run" in text_of(result)
    assert real not in str(result)
    assert real not in repr(seen.of())


def test_a_tools_error_is_reported_as_one(side, seen):
    assert side.call("purge", {"table": "boom"})["isError"]
    assert seen.one(an.ToolEnd).status == "error"


def test_nobody_is_asked_about_a_call_that_cannot_run(side, seen):
    result = side.call("purge", {"rows": 3}, ask=True, responder=(person := Person()))
    assert result["isError"]
    assert person.asked == []
    assert seen.one(an.ToolEnd).outcome == "invalid"


@pytest.mark.parametrize(
    "kind", [it for it in sides() if not it.is_server], ids=lambda it: it.__name__
)
def test_a_method_that_was_looked_up_before_the_first_watch_is_gated(kind):
    done = run_script(
        f"""
        import asyncio, agentnotify_nb as an
        from tests.support.mcp_sides import {kind.__name__}
        async def main():
            async with side.connect() as (client, _):
                call = getattr(client, "call_tool_mcp", client.call_tool)
                an.watch(client, ask=True, responder=lambda prompt: prompt.approve({{"rows": 2}}))
                await call(*{PURGE})
        side = {kind.__name__}()
        asyncio.run(main())
        print(side.ran)
        """
    )
    assert done.stdout == "[('logs', 2)]\n", done.stderr


def test_unwatch_takes_the_gate_away(side):
    async def main():
        async with side.connect() as (watched, call):
            an.watch(watched, block=True)
            await call(*PURGE)
            an.unwatch(watched)
            await call(*PURGE)

    asyncio.run(main())
    assert side.ran == [("logs", 3)]


def test_watching_both_ends_in_one_process_asks_once_if_mcp_passes_the_context_on(side):
    an.configure(ask="purge", responder=(person := Person()))
    an.watch(side.server)
    side.call(*PURGE)
    assert side.ran == [("logs", 3)]
    assert len(person.asked) == (1 if side.is_server or hasattr(mcp, "Client") else 2)


@pytest.mark.parametrize("kind", [it for it in sides() if it.is_server], ids=lambda it: it.__name__)
class TestAServer:
    def test_stop_ends_the_call_and_the_server_goes_on(self, kind):
        side = kind()
        stopped, counted = side.calls(
            PURGE, ("count", {"table": "a"}), ask="purge", responder=Person("stop")
        )
        assert stopped["isError"]
        assert counted["structuredContent"] == {"rows": 7}

    def test_rules_see_the_arguments_as_the_function_gets_them(self, kind):
        side = kind()
        side.call("purge", {"table": "logs", "rows": "30"}, block="purge(rows > 5)")
        side.call("purge", {"table": "logs"}, block="purge(rows < 2)")
        assert side.ran == []

    def test_a_guard_on_the_function_shares_the_prompt(self, kind):
        side = kind()

        @side.server.tool()
        @an.guard
        def drop(table: str) -> str:
            return "dropped"

        an.configure(responder=(person := Person()))
        assert text_of(side.call("drop", {"table": "a"}, ask="drop")) == "dropped"
        assert len(person.asked) == 1


def test_a_call_to_another_process_is_edited(tmp_path):
    async def main():
        async with session_on_stdio([*MCP_TOOLS, str(tmp_path / "log")]) as session:
            an.watch(session, ask=True, responder=Person("approve", {"rows": 2}))
            return on_the_wire(await session.call_tool(*PURGE))

    assert "purged 2 from logs" in text_of(asyncio.run(main()))
    assert (tmp_path / "log").read_text() == "logs 2\n"


@pytest.mark.parametrize(
    ("outer", "way", "asked"),
    [
        ("purge", "once", ["purge"]),
        ("purge", "twice", ["purge", "purge"]),
        ("purge", "to two servers", ["purge", "purge"]),
        ("purge", "afterwards", ["purge", "purge"]),
        ("preview_purge", "once", ["preview_purge", "purge"]),
    ],
)
def test_a_yes_for_an_enclosing_call_covers_one_request_of_its_own_name(outer, way, asked):
    async def main():
        async with Server().session() as one, Server().session() as other:
            an.watch(one, ask=True), an.watch(other, ask=True)
            async with an.tool_call(outer, PURGE[1]) as call:
                call.result = asyncio.create_task(one.call_tool(*PURGE))
                if way != "afterwards":
                    await call.result
                if second := {"twice": one, "to two servers": other}.get(way):
                    await second.call_tool(*PURGE)
            await call.result

    an.configure(responder=(person := Person()))
    asyncio.run(main())
    assert [prompt.tool_name for prompt in person.asked] == asked


@pytest.mark.parametrize("kind", [it for it in sides() if it.is_server], ids=lambda it: it.__name__)
def test_a_server_on_stdio_writes_only_messages_and_is_answered_from_outside(kind, tmp_path):
    source = f"""
        import agentnotify_nb as an
        from tests.support.mcp_sides import {kind.__name__}
        server = {kind.__name__}().server
        an.watch(server, ask="purge", notifications=True).run()
    """
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": PURGE[0], "arguments": PURGE[1]}},
    ]
    command = [sys.executable, "-c", textwrap.dedent(source)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as server:
        try:
            for request in requests:
                print(json.dumps({"jsonrpc": "2.0", **request}), file=server.stdin)
            assert json.loads(server.stdout.readline())["id"] == 1
            (waiting,) = until(lambda: json.loads(agentnotify("pending", "--json").stdout))
            assert agentnotify("approve", waiting["ticket"]).returncode == 0
            assert text_of(json.loads(server.stdout.readline())["result"]) == "purged 3 from logs"
            assert server.communicate(timeout=60)[0] == ""
        finally:
            server.kill()
