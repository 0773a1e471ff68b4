"""A real server's routes never fail with a 500, and only a yes runs the call."""

from urllib.parse import quote

import pytest
from hypothesis import event
from hypothesis import strategies as st

from ..server import conftest
from .answering import KEYS, answers, is_a_yes, is_clear, published
from .running import fuzz
from .strategies import dumps, edited, mutated, texts

api, home, server = conftest.api, conftest.home, conftest.server

READS = [{"edits": [["amount", "6"]]}, {"arguments": {"note": "x"}}, {"rule": "refund(amount < 9)"}]
VIEW = {
    "page": "p",
    "everything": True,
    "timeline": {"text": "re", "run": 1, "start": 0, "open": [1]},
    "conversation": {"request": 1, "start": 0},
}
posts = st.one_of(
    st.tuples(st.just(""), answers),
    st.tuples(st.sampled_from(["/choices", "/views"]), mutated(st.sampled_from(READS), KEYS)),
)


def escaped(text):
    return quote(text[:6000], safe="", errors="surrogatepass")[:30_000].replace(".", "%2E")


@fuzz(40, post=posts)
def test_a_post_is_answered_and_only_a_yes_runs_the_call(api, call, session, post):
    (route, body), (ticket, *_) = post, published(call, session)
    reply = api.post(f"prompts/{ticket}{route}", content=dumps(body))
    event(f"status: {reply.status_code}")
    has_run = call.has_run()
    assert reply.status_code in (200, 400, 422)
    assert (not route and is_a_yes(body, ["ticket"])) or not has_run
    assert reply.is_success or is_clear(reply.json()["message"])


PATHS = [
    ("GET", "prompts/{}"),
    ("GET", "prompts/{}/record"),
    ("GET", "prompts?known={}"),
    ("GET", "history?limit={}"),
    ("GET", "history/SESSION?run={}"),
    ("DELETE", "grants/{}"),
]
views = mutated(st.just(VIEW)).map(dumps)
addresses = st.one_of(
    st.tuples(st.sampled_from(PATHS), texts | edited(st.just("0123456789ab"))),
    st.tuples(st.just(("GET", "history/SESSION?view={}")), views),
)


@fuzz(40, address=addresses)
def test_an_address_is_answered(api, call, session, address):
    (method, path), text = address
    published(call, session)
    reply = api.request(method, path.replace("SESSION", session.id).format(escaped(text)))
    event(f"status: {reply.status_code}")
    assert reply.status_code < 500
    assert not call.has_run()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"action": "deny", "action": "approve"}', "stands twice"),
        ('{"action": "approve", "ticket": "0123456789ab"}', "another ticket"),
    ],
)
def test_a_body_with_two_readings_approves_nothing(api, call, session, body, cause):
    ticket, _, _ = published(call, session)
    assert cause in api.post(f"prompts/{ticket}", content=body).json()["message"]
    assert call.prompt().ticket == ticket
