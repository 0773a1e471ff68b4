"""A replay repeats what a person gave in a tool's place."""

import pytest

import agentnotify_nb as an

from ...support.recording import Person


@pytest.fixture
def lookup(ran):
    def lookup(city):
        ran.append(city)
        return "rain"

    return an.guard(lookup, ask=False, on_deny="return", name="weather")


@pytest.mark.parametrize("value", ["sun", "", None, 0, {"degrees": [21, 22]}])
def test_a_response_is_repeated_once_for_that_call_alone(lookup, recorded, ran, value):
    an.configure(ask="lookup", responder=Person("respond", value))
    lookup("Oslo")
    recorded()
    assert "unattended" in lookup("Bergen")
    assert lookup("Oslo") == value
    assert "unattended" in lookup("Oslo")
    assert ran == []


def test_it_is_repeated_though_no_rule_asks_any_more(lookup, recorded, ran):
    an.configure(ask="lookup", responder=Person("respond", "sun"))
    lookup("Oslo")
    recorded()
    an.configure(ask=None)
    assert lookup("Oslo") == "sun"
    assert ran == []


def test_one_that_was_masked_is_not_repeated(lookup, recorded, ran):
    an.configure(ask="lookup", responder=Person("respond", {"password": "hunter2222"}))
    lookup("Oslo")
    assert "hunter2222" not in recorded().read_text()
    assert "unattended" in lookup("Oslo")
    assert ran == []


def test_a_secret_in_it_cannot_be_guessed_quickly_from_its_hash(lookup):
    for value in ("sun", "password=hunter2abc"):
        an.configure(ask="lookup", responder=Person("respond", value))
        lookup("Oslo")
    plain, secret = (
        each["digest"].split("$")[1] for each in an.history(type="intervention_resolved")
    )
    assert plain == "1"
    assert int(secret) > 1000
