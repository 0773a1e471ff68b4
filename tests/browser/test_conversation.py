"""The conversation beside the timeline."""

import threading

import pytest
from playwright.sync_api import expect

from ..support.lab import accessibility_faults

pytestmark = pytest.mark.browser

KEY = "sk-proj-Zq7Lk2Xv9Jw4Tp8Qz3Vk6Wj5Rb1Tn0Gm"
SAY = "def say(text, role='assistant'): an.emit(an.MessageAdded(role=role, content=text))"
REPORT = """## Plan
I will delete **one** file, as [the guide](https://docs.example/tidy) says.

| file | size |
|---|--:|
| `a.csv` | 12 |

```sh
rm a.csv
```"""
HOSTILE = """<img src="/outside/a.png" onerror="document.title='run'"><script>document.title='run'</script>
![plot](/outside/b.png) ![plot]({url}outside/c.png) [click](javascript:document.title='run')
From $5 to $7, $$x$$ and \\begin{{align}}y\\end{{align}} gnp\u202e.exe"""


def watched(model):
    return (
        f"from tests.support.agents import Strands\nkit = Strands({model.url!r})\n"
        "an.watch(kit.agent, ask='delete_*');"
    )


def open_conversation(tab):
    tab.cell(1).get_by_role("tab", name="Conversation").click()
    return tab.cell(1).get_by_role("tabpanel", name="Conversation")


def test_messages_calls_and_decisions_read_in_order_in_either_theme(notebook, model):
    delete = ("delete_file", {"path": "a.csv"})
    model.play([REPORT, delete], ["Then the other.", ("delete_file", {"path": "b.csv"})])
    tab = notebook("kit.run('Tidy up');", setup=watched(model))
    tab.start(1)
    tab.button("Approve").click()
    expect(tab.cell(1).locator(".an-row", has_text="b.csv")).to_contain_text("waiting")
    view = open_conversation(tab)
    expect(view.get_by_role("listitem")).to_contain_text(
        ["Tidy up", "I will delete one file", "deleted a.csv", "Then the other.", "waiting"]
    )
    expect(view.get_by_role("listitem")).to_have_count(5)
    expect(view.get_by_role("listitem").nth(2)).to_contain_text("Approved")
    expect(view.get_by_role("cell")).to_have_text(["a.csv", "12"])
    expect(view.locator("pre")).to_have_text("rm a.csv")
    expect(view.get_by_role("link")).to_have_text("https://docs.example/tidy")
    for theme in ("dark", "light"):
        tab.set_theme(theme)
        assert accessibility_faults(view.locator("..")) == []
    tab.button("Approve").click()
    tab.finish(1)
    # The record has taken the panel's place, and the reader still has the conversation.
    expect(tab.cell(1).locator("details[id][open]").get_by_text("Done.")).to_be_visible()
    assert " open" not in tab.outputs(1)[0]["data"]["text/html"].partition("Conversation")[0][-200:]


def test_the_switch_needs_a_message_and_works_by_keys_and_moves_no_card(notebook):
    tab = notebook("say('Now this.'); delete('a');", "delete('b');", setup=SAY)
    tab.start(1)
    approve, view = (
        tab.cell(1).get_by_role("button", name="Approve"),
        tab.cell(1).locator(".an-chat"),
    )
    timeline, conversation = (tab.cell(1).get_by_role("tab").nth(at) for at in (0, 1))
    expect(timeline).to_have_attribute("aria-selected", "true")
    expect(tab.button("Approve")).to_be_visible()
    timeline.evaluate("(tab) => tab.scrollIntoView({ block: 'center' })")
    timeline.click()
    expect(approve).to_be_enabled()
    before = approve.bounding_box()
    tab.page.keyboard.press("ArrowRight")
    expect(conversation).to_be_focused()
    expect(view).to_contain_text("Now this.")
    expect(tab.cell(1).locator(".an-list")).to_be_hidden()
    assert approve.bounding_box() == before
    timeline.click()
    expect(tab.cell(1).locator(".an-list")).to_be_visible()
    assert approve.bounding_box() == before
    tab.page.keyboard.press("End")
    tab.page.keyboard.press("Tab")
    expect(view).to_be_focused()
    tab.button("Approve").click()
    tab.finish(1)
    tab.start(2)
    expect(tab.cell(2).locator(".an-row")).to_contain_text("waiting")
    expect(tab.cell(2).get_by_role("tab")).to_have_count(0)


def test_hostile_text_stays_text_and_fetches_nothing_live_or_saved(notebook, server):
    text = f"{HOSTILE.format(url=server.url)}\n\nUse {KEY}"
    cells = (
        "say(text); delete('a');",
        "an.history(session=an.history()[-1]['session_id']).transcript()",
    )
    tab = notebook(*cells, setup=f"{SAY}\ntext = {text[:-20]!r} + {text[-20:]!r}", own_page=True)
    requests = []
    tab.page.on("request", lambda request: requests.append(request.url))

    def check(view, mark):
        expect(view).to_contain_text("<script>document.title='run'</script>")
        expect(view).to_contain_text("From $5 to $7, $$x$$ and \\begin{align}y\\end{align}")
        expect(view).to_contain_text(f"gnp{mark}.exe")
        expect(view).to_contain_text("Use [redacted]")
        expect(view.locator("img, script, mjx-container")).to_have_count(0)
        expect(view.locator("a")).to_have_text([f"{server.url}outside/c.png"])

    tab.start(1)
    check(open_conversation(tab), "U+202E")
    tab.button("Approve").click()
    tab.finish(1)
    check(tab.cell(1).locator("details[id]"), "\\u202e")
    tab.run(2)
    check(tab.cell(2).locator(".agentnotify-transcript"), "\\u202e")
    assert [url for url in requests if "outside" in url] == []
    assert KEY not in tab.save().read_text()


def test_streamed_text_appears_live_and_no_frame_has_any_of_a_secret(notebook, model):
    holds = [threading.Event(), threading.Event()]
    call = ("delete_file", {"path": "a"})
    model.play(
        [f"I **found** {KEY[:15]}", holds[0], f"{KEY[15:]} in it ", holds[1], "today.", call]
    )
    tab = notebook("kit.run();", setup=watched(model), own_page=True)
    tab.js("""
        window.shown = [];
        const note = () => shown.push(document.querySelector(".an-panel")?.textContent ?? "");
        new MutationObserver(note).observe(document.body, { childList: true, characterData: true, subtree: true });
    """)
    tab.start(1)
    reply = open_conversation(tab).locator("[data-kind=assistant]")
    expect(reply.locator("p")).to_have_text("I found")
    expect(reply).to_contain_text("replying")
    holds[0].set()
    expect(reply.locator("p")).to_have_text("I found [redacted] in it")
    holds[1].set()
    expect(reply).to_have_text("tidyI found [redacted] in it today.")
    assert tab.js("return shown.filter((text) => text.includes('sk-'));") == []
    assert tab.js("return shown.some((text) => text.includes('[redacted]'));")


LONG = """
def many(start, end):
    for n in range(start, end):
        say(f"Message {n}." + "\\n\\nMore." * (n % 4), "user" if n % 2 else "assistant")
"""


def test_a_long_conversation_has_few_nodes_and_follows_its_end_until_scrolled(notebook):
    cell = (
        "many(0, 5000); delete('a'); many(5000, 5100); delete('b'); many(5100, 5200); delete('c');"
    )
    tab = notebook(cell, setup=f"{SAY}\n{LONG}")
    tab.start(1)
    view = open_conversation(tab)

    def message(number):
        return view.get_by_text(f"Message {number}.", exact=True)

    def top_of(number):
        return round(message(number).bounding_box()["y"] - view.bounding_box()["y"])

    def expect_total(total):
        expect(view.get_by_role("listitem").first).to_have_attribute("aria-setsize", str(total))

    expect(message(4999)).to_be_attached()
    tab.button("Approve").click()
    expect_total(5102)
    view.scroll_into_view_if_needed()
    expect(message(5099)).to_be_in_viewport()
    view.press("Home")
    expect(message(0)).to_be_in_viewport()
    # Each step moves the text by just that much, though rows come and go around it.
    for number in range(3, 120, 9):
        expect(message(number)).to_be_attached()
        view.evaluate("(view, by) => view.scrollBy(0, by)", top_of(number))
        expect(message(number + 9)).to_be_attached()
        assert abs(top_of(number)) <= 1
    tab.button("Approve").click()
    expect_total(5203)
    assert abs(top_of(111)) <= 1
    assert view.locator("*").count() < 1000
    view.press("End")
    expect(message(5199)).to_be_in_viewport()
    tab.button("Approve").click()
    tab.finish(1)
    expect(view.get_by_role("listitem").last).to_contain_text("deleted c")
    view.press("Home")
    expect(message(0)).to_be_attached()
