"""What the kernel sends a page of the conversation, and what it saves."""

import json

import pytest

import agentnotify_nb as an
from agentnotify_nb.conversation import markdown
from agentnotify_nb.conversation.nodes import to_html
from agentnotify_nb.conversation.window import WINDOW_ROWS
from agentnotify_nb.core.redaction.secrets import Masker, keep_secret
from agentnotify_nb.notebook.conversation import RECORD_LIMIT, ConversationView

from .test_markdown import Page


class Viewer(ConversationView):
    """A view, with the calls that a run and a page make."""

    masker = Masker()

    def take(self, *events):
        for event in events:
            self.add(event, self.masker)

    def say(self, *texts, **more):
        self.take(*(an.MessageAdded(content=text, **more) for text in texts))

    def stream(self, piece):
        return self.add_text("g", piece, self.masker)

    def look(self, page="p", **query):
        self.receive({"page": page, "query": query})

    def window(self, page="p", everything=False):
        return self.changes(everything=everything)["windows"].get(page)

    def texts(self, **options):
        rows = sorted(self.window(**options)["rows"], key=lambda row: row["number"])
        return [Page("".join(map(to_html, row["nodes"]))).text for row in rows]


@pytest.fixture
def view(monkeypatch):
    monkeypatch.setattr("agentnotify_nb.conversation.window._RENDER_SECONDS", 300)
    return Viewer()


@pytest.fixture
def rendered(monkeypatch):
    texts, render = [], markdown.render
    monkeypatch.setattr(
        markdown, "render", lambda text, mask: texts.append(text) or render(text, mask)
    )
    return texts


def test_plain_guarded_calls_make_no_conversation(view):
    view.take(an.ToolStart(tool_name="t"), an.Notice(text="hi"), an.AgentError(error="no"))
    assert view.changes(everything=True) == {}
    assert view.record_html() == ""


def test_nothing_is_rendered_or_sent_unless_a_page_has_the_view_open(view, rendered):
    view.say("one")
    assert view.changes(everything=True)["windows"] == {}
    view.look()
    view.receive({"page": "p", "query": None})
    assert view.changes(everything=True)["windows"] == {}
    assert rendered == []


def test_a_page_is_sent_each_row_once_unless_it_asks_for_everything(view):
    view.look()
    view.say("one")
    assert view.texts() == ["Userone"]
    assert view.window() is None
    view.say("two")
    assert view.texts() == ["Usertwo"]
    assert view.texts(everything=True) == ["Userone", "Usertwo"]


def test_rows_are_sent_again_once_a_secret_in_them_is_learned(view):
    view.look()
    view.say("Say swordfish")
    assert view.texts() == ["UserSay swordfish"]
    assert "swordfish" in view.record_html()
    keep_secret("swordfish")
    assert view.texts() == ["UserSay [redacted]"]
    assert "swordfish" not in view.record_html()


def test_each_page_has_its_own_window(view):
    view.say(*map(str, range(5000)))
    view.look("top", start=-5)
    view.look("end")
    windows = view.changes(everything=False)["windows"]
    assert windows["top"]["start"] == 0
    assert windows["end"]["start"] == 5000 - WINDOW_ROWS
    assert len(windows["end"]["rows"]) == WINDOW_ROWS


def test_a_window_stays_on_its_rows_while_an_earlier_run_grows(view):
    view.say("first", task_id="a")
    view.say(*map(str, range(500)), task_id="b")
    view.look(start=100)
    numbers = view.window()["numbers"]
    view.say(*"abc", task_id="a")
    view.look(start=100, keep=True)
    window = view.window()
    assert window["numbers"] == numbers
    assert window["start"] == 103


def test_slow_rendering_is_spread_over_updates(view, monkeypatch):
    monkeypatch.setattr("agentnotify_nb.conversation.window._RENDER_SECONDS", -1)
    view.look()
    view.say("one", "two")
    assert view.window()["isPending"]
    assert view.texts() == ["Userone"]
    assert view.window() is None


def test_a_page_that_never_asks_again_is_forgotten(view, rendered):
    view.look()
    for number in range(300):
        view.say(str(number))
        view.window()
    assert len(rendered) == 200


@pytest.mark.parametrize("query", ["end", {"start": "1"}, {"start": 1.5}, []])
def test_a_malformed_query_is_ignored(view, query):
    view.say("one")
    view.receive({"page": "p", "query": query})
    assert view.window() is None


def test_old_entries_are_dropped_and_counted(view):
    view.say(*map(str, range(20_005)))
    view.look(start=0)
    window = view.window()
    assert window["total"] == 20_000
    assert window["dropped"] == 5


def test_the_final_message_replaces_the_streamed_text(view):
    view.look()
    view.take(an.GenerationStart(generation_id="g"))
    assert view.stream("It is **half** do")
    assert view.texts() == ["Model replyingIt is half"]
    view.take(an.GenerationEnd(generation_id="g", content="It is done."))
    view.say("It is done.", role="assistant")
    assert not view.stream("late ")
    assert view.texts(everything=True) == ["ModelIt is done."]


def test_a_failed_stream_keeps_its_text_but_not_what_was_held_back(view):
    view.look()
    view.take(an.GenerationStart(generation_id="g"))
    view.stream("Use sk-proj-Zq7")
    view.take(an.GenerationEnd(generation_id="g", content="Use sk-proj-Zq7", error="Stopped."))
    assert view.texts() == ["Model did not finishUse Cause: Stopped."]
    assert "sk-" not in view.record_html()


def test_with_the_view_closed_a_stream_needs_updates_only_for_its_first_words(view):
    view.take(an.GenerationStart(generation_id="g"))
    assert view.first_words("g") == ""
    assert view.stream("Use sk-proj-Zq7")
    assert view.first_words("g") == "Use "
    view.stream(" word" * 100)
    assert len(view.first_words("g")) == 200
    assert not view.stream(" word")


def test_the_record_is_closed_and_reads_without_styles(view):
    view.say("Tidy *up*")
    page = Page(view.record_html())
    assert page.tags[:2] == ["details", "summary"]
    assert "open" not in page.attributes
    assert page.text == "ConversationUserTidy up"
    assert not view.is_browsable


@pytest.mark.parametrize("text", ["short", "é" * 4000, "$" * 4000, "<\n" * 2000, "\U000e0001" * 4000], ids=range(5))  # fmt: skip
def test_the_record_keeps_the_first_and_the_last_within_its_limit(view, text):
    view.say("The task", *[text] * 500, "The answer")
    html = view.record_html()
    assert len(json.dumps(html)) <= RECORD_LIMIT
    assert len(json.dumps(view.record_html(5_000))) <= 5_000
    assert "The task" in html
    assert "The answer" in html
    assert f"{502 - html.count('User')} entries are left out" in html
    assert view.is_browsable


def test_the_record_draws_only_what_has_changed(view, rendered):
    view.say("one")
    view.take(an.GenerationStart(generation_id="g"))
    view.record_html()
    rendered.clear()
    view.stream("streamed text ")
    view.say("two")
    assert "streamed" not in view.record_html()
    assert rendered == ["two"]


def test_a_shrunk_view_still_counts_what_its_record_lacks(view):
    view.say(*map(str, range(1000)))
    view.shrink()
    html = view.record_html()
    assert f"{1000 - html.count('User')} entries are left out" in html
