"""The OpenAI and Anthropic clients, in hand-written loops."""

import asyncio
import inspect

import pytest

import agentnotify_nb as an
from agentnotify_nb.adapters.base import Adapter

from ..support import manual
from ..support.agents import Strands
from ..support.frameworks import CHOSEN
from ..support.model_server import FAIL
from ..support.recording import Person

DELETE = ("delete_file", {"path": "a.txt"})
ASKED = [{"role": "user", "content": "go"}]

pytestmark = pytest.mark.usefixtures("balanced")


class Api:
    """One endpoint of one client, with sync and async made alike."""

    def __init__(self, url, package, name, path, request):
        base = url.removesuffix("/v1") if package == "anthropic" else url
        self.client = getattr(__import__(package), name)(
            base_url=base, api_key="none", max_retries=0
        )
        self.path, self.request = path, {"model": "scripted", **request}

    def call(self, *args, **options):
        return asyncio.run(self.acall(*args, **options))

    async def acall(self, method="create", *, read=None, **options):
        """`read` is how many of a stream's events to take before closing it."""
        endpoint = self.client
        for name in f"{self.path}.{method}".split("."):
            endpoint = getattr(endpoint, name)
        if self.path == "chat.completions" and (options.get("stream") or method == "stream"):
            options["stream_options"] = {"include_usage": True}
        result = await awaited(endpoint(**self.request, **options))
        if method != "stream" and not options.get("stream"):
            return result
        if hasattr(result, "__aenter__"):
            async with result as stream:
                return [await anext(aiter(stream))] if read else [e async for e in stream]
        with result as stream:
            return [next(iter(stream))] if read else list(stream)


async def awaited(result):
    return await result if inspect.isawaitable(result) else result


ENDPOINTS = [
    (package, f"{flavour}{name}", path, request)
    for package, name, path, request in [
        ("openai", "OpenAI", "chat.completions", {"messages": ASKED}),
        ("openai", "OpenAI", "responses", {"input": "go"}),
        ("anthropic", "Anthropic", "messages", {"messages": ASKED, "max_tokens": 50}),
    ]
    for flavour in ("", "Async")
    if package in CHOSEN
]


@pytest.fixture(params=ENDPOINTS, ids=lambda each: f"{each[1]}.{each[2]}")
def api(request, model):
    api = Api(model.url, *request.param)
    assert an.watch(api.client) is api.client
    return api


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("create", {}),
        ("create", {"stream": True}),
        ("stream", {}),
        ("with_raw_response.create", {}),
    ],
    ids=["whole", "streamed", "stream helper", "raw"],
)
def test_model_calls_are_reported_with_exact_tokens(api, model, seen, method, options):
    model.play([DELETE])
    with an.task("Loop"):
        assert api.call(method, **options)
        assert api.call(method, **options)
    asking, saying = seen.of(an.GenerationEnd)
    assert (asking.model, asking.input_tokens, asking.output_tokens) == ("scripted", 100, 20)
    assert [(call["name"], call["arguments"]) for call in asking.tool_calls] == [DELETE]
    assert (saying.content, seen.one(an.AgentEnd).tokens) == ("Done.", 240)


def test_a_stream_that_is_closed_early_ends_with_unknown_tokens(api, seen):
    assert len(api.call(stream=True, read=1)) == 1
    assert seen.one(an.GenerationEnd).output_tokens is None


@pytest.mark.parametrize("when", ["at once", "midway"])
def test_an_error_is_reported_and_raised(api, model, seen, when):
    model.play(*([FAIL] if when == "at once" else []))
    model.breaks_streams = True
    with pytest.raises(Exception, match="on strike"):
        api.call(stream=True)
    assert "on strike" in seen.one(an.GenerationEnd).error


def test_rules_are_refused(api):
    for options in ({"ask": "*"}, {"otherwise": "block"}, {"hooks": lambda event: None}):
        with pytest.raises(an.ConfigError, match=r"runs no tools.*@guard"):
            an.watch(api.client, **options)


def test_watch_never_stacks_a_copy_reports_and_unwatch_ends_that(api, seen):
    original = an.watch(api.client, name="mine")
    api.client = original.with_options(timeout=30)
    api.call()
    an.unwatch(original)
    api.client = type(original)(base_url=original.base_url, api_key="none")
    api.call()
    assert seen.one(an.GenerationEnd).agent == "mine"


def test_after_stop_the_task_calls_no_model(api, model):
    def loop():
        with pytest.raises(an.RunStopped):
            an.guard(print, responder=Person("stop"))()
        api.call()

    with pytest.raises(an.RunStopped):
        an.task("Loop")(loop)()
    assert model.requests == []


def test_an_agent_that_uses_a_watched_client_counts_each_call_once(model, seen):
    from openai import AsyncOpenAI
    from strands.models.openai import OpenAIModel

    kit = Strands(model.url)
    client = an.watch(AsyncOpenAI(base_url=model.url, api_key="none"))
    kit.agent.model = OpenAIModel(client=client, model_id="scripted")
    an.watch(kit.agent)
    kit.run()
    assert seen.one(an.AgentEnd).tokens == 120


def test_the_manuals_loop_is_approved_in_a_busy_kernel(start_kernel, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    model.play([DELETE])
    kernel = start_kernel()
    cell = kernel.start(dict(manual.snippets("docs/own-loop.md"))["A hand-written agent"])
    kernel.answer()
    assert (kernel.finish(cell), model.told()) == ("", ["Deleted a.txt."])
    assert "240 tokens" in kernel.record(cell)


def test_a_client_has_only_the_name_that_watch_gives_it(api):
    assert Adapter.of(api.client).scope.given_name is None
    assert Adapter.of(an.watch(api.client, name="tidy")).scope.given_name == "tidy"


WAYS = pytest.mark.parametrize(
    ("method", "options"), [("create", {}), ("create", {"stream": True}), ("stream", {})]
)


@WAYS
def test_only_a_streamed_reply_is_shown_in_pieces(api, model, seen, streamed, method, options):
    pieces = ["so ", "so ", "good"]
    model.play([*pieces, DELETE])
    api.call(method, **options)
    end, streams = seen.one(an.GenerationEnd), method == "stream" or options
    assert streamed == [(end.generation_id, piece) for piece in pieces if streams]
    assert end.content == "so so good"


@WAYS
def test_a_guard_has_the_words_of_the_reply_that_made_its_call(api, model, method, options):
    def delete_file(path):
        pass

    async def loop():
        await api.acall(method, **options)
        an.guard(delete_file, responder=person)("a.txt")

    person = Person()
    model.play(["I am ", "unsure.", DELETE])
    asyncio.run(loop())
    assert person.asked[0].context == "I am unsure."


def test_the_users_message_is_reported_once(api, seen):
    api.call()
    key, result = "messages", {"role": "tool", "tool_call_id": "1", "content": "text"}
    if api.path == "responses":
        key, result = "input", {"type": "function_call_output", "call_id": "1", "output": "text"}
    elif api.path == "messages":
        block = {"type": "tool_result", "tool_use_id": "1", "content": "text"}
        result = {"role": "user", "content": [block]}
    api.request[key] = [*ASKED, result]
    api.call()
    messages = [(message.role, message.content) for message in seen.of(an.MessageAdded)]
    assert messages == [("user", "go"), ("assistant", "Done."), ("assistant", "Done.")]
