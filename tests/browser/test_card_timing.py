"""What counts as an answer: nothing on a card that has just appeared, moved or changed."""

import re

import pytest
from playwright.sync_api import expect

from agentnotify_nb.inbox import client

from ..support import until
from .test_answering import card_for, press
from .test_elsewhere import home, open_inbox  # noqa: F401

pytestmark = pytest.mark.browser

GROW_ABOVE = "nb.content.widgets[0].node.style.marginBottom = '{}px';"
HIDE_SETUP = "nb.content.widgets[0].inputHidden = true;"


def approve_button(place):
    return place.get_by_role("button", name="Approve", exact=True)


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_answered_tall_cards_become_one_line_each_under_a_still_pointer(notebook):
    calls = "for name in ('first', 'second', 'third'): delete(name, body='line\\n' * 12)"
    tab = notebook(calls, "print(ran)")
    tab.js(HIDE_SETUP)
    tab.start(1)
    for name in ("first", "second"):
        approve_button(card_for(tab, name)).dblclick()
    lines = tab.cell(1).locator(".an-settled")
    expect(lines).to_have_count(2)
    expect(lines.last).to_have_text(re.compile(r'^Approved by .*delete\(path="second"'))
    assert max(line.bounding_box()["height"] for line in lines.all()) < 30
    third = tab.cell(1).locator(".an-card", has_text="third")
    expect(third).to_be_in_viewport()
    assert third.bounding_box()["y"] - lines.first.bounding_box()["y"] < 80
    press(tab, "Deny", "third")
    tab.finish(1)
    assert tab.run(2) == "['first', 'second']"


@pytest.fixture
def phone(context):
    """A touch screen with a clock of its own, which a test can stop."""
    size = {"width": 390, "height": 1300}
    made = context.browser.new_context(viewport=size, has_touch=True, is_mobile=True)
    made.clock.install(time=0)
    yield made
    made.close()


def test_on_a_phone_no_tap_counts_on_a_card_that_has_just_moved(phone, server, asker):
    for amount in (1, 2, 3):
        asker.ask(amount, f"order {amount}")
    page = open_inbox(phone, server)
    first, second, third = (page.locator(".an-card", has_text=f"order {n}") for n in (1, 2, 3))
    expect(approve_button(page).and_(page.locator("[aria-disabled=false]"))).to_have_count(3)
    phone.clock.pause_at(page.evaluate("Date.now() / 1000") + 60)
    phone.clock.run_for(1000)
    approve_button(first).tap()
    expect(page.locator(".an-settled")).to_contain_text("order 1")

    page.touchscreen.tap(*middle_of(approve_button(third)))
    expect(approve_button(third)).to_be_disabled()
    aimed_at = middle_of(approve_button(second))
    phone.clock.run_for(8500)
    page.touchscreen.tap(*aimed_at)
    expect(page.locator(".an-settled").last).to_contain_text("order 2")
    phone.clock.run_for(1000)  # The third card has moved again.
    third.get_by_role("button", name="Deny", exact=True).tap()
    expect(page.locator(".an-settled").last).to_contain_text("Denied")
    until(lambda: len(asker.ran) == 2)
    assert asker.ran == [1, 2]


def test_a_press_does_not_count_if_the_card_moved_or_appeared_since_it_began(notebook):
    tab = notebook("delete('first'); delete('second')", "print(ran)")
    tab.js(HIDE_SETUP)
    tab.start(1)
    approve, mouse, keys = tab.button("Approve"), tab.page.mouse, tab.page.keyboard
    expect(approve).to_be_enabled()
    approve.focus()
    keys.down("Enter")
    expect(approve_button(card_for(tab, "second"))).to_be_enabled()
    approve.focus()
    keys.down("Enter")  # The key repeats.
    keys.up("Enter")

    keys.down("Space")
    tab.js(GROW_ABOVE.format(6))
    keys.up("Space")
    expect(approve).to_be_enabled()

    approve.hover()
    mouse.down()
    tab.js(GROW_ABOVE.format(12))
    mouse.up()
    press(tab, "Deny", "second")
    assert tab.finish(1).startswith("ToolDenied")
    assert tab.run(2) == "['first']"


def test_scrolling_and_unfolding_hold_nothing_and_a_card_that_keeps_moving_floats(notebook):
    tab = notebook("print(delete('a', body='line\\n' * 30))", *["pass"] * 20)
    tab.js(HIDE_SETUP)
    tab.start(1)
    approve = tab.button("Approve")
    expect(approve).to_be_enabled()
    top = tab.page.locator(".an-card").bounding_box()["y"]
    approve.evaluate("""(button) => {
        window.holds = 0;
        new MutationObserver(() => holds++).observe(button, { attributeFilter: ["aria-disabled"] });
    }""")
    tab.page.locator(".an-card").get_by_role("button", name="Show all").click()
    tab.page.locator(".an-card-title").hover()
    tab.page.mouse.wheel(0, 60)
    until(lambda: tab.page.locator(".an-card").bounding_box()["y"] == top - 60)
    tab.page.mouse.move(5, 5)
    tab.page.get_by_placeholder("Reason").press_sequentially("read it all", delay=30)
    assert tab.js("return holds;") == 0

    tab.js("""const { style } = nb.content.widgets[0].node;
        nb.content.outerNode.scrollTop = 0;
        let step = 0;
        setInterval(() => (style.marginBottom = `${(++step % 7) * 10}px`), 30);""")
    approve_button(tab.page.locator(".an-dock")).click()
    assert tab.finish(1) == "deleted a"


def test_cards_name_their_notebook_and_run_and_a_batch_covers_only_those_in_view(
    notebook, context, server
):
    sweep = """
def work(n):
    with an.task(f"doc {n}"):
        try: delete(n)
        except an.ToolDenied: pass
with ThreadPoolExecutor(30) as pool: list(pool.map(work, range(30)))
print(sorted(ran))"""
    other = notebook("delete('other')", own_page=True)
    other.start(1)
    tab = notebook(sweep)
    tab.js(HIDE_SETUP)
    tab.start(1)
    cards = tab.page.locator(".an-card:visible")
    expect(cards).to_have_count(30)
    # Cards float and return while the rest arrive, so the first of them is no fixed card.
    last = cards.filter(has=tab.page.locator(".an-value", has_text="29"))
    expect(last.locator(".an-origin")).to_contain_text(f"{tab.name} · doc 29")
    inbox = open_inbox(context, server)
    origins = inbox.locator(".an-origin")
    expect(origins.filter(has_text=tab.name)).to_have_count(30)
    expect(origins.filter(has_text=other.name)).to_have_count(1)
    inbox.close()

    expect(tab.page.locator(".an-dock .an-card")).to_have_count(0)
    in_view = tab.js("""
        const { bottom } = nb.content.outerNode.getBoundingClientRect();
        const values = [...document.querySelectorAll(".an-card .an-value")];
        return values.filter((each) => each.getBoundingClientRect().bottom < bottom).map((each) => +each.textContent);
    """)
    assert 2 <= len(in_view) <= 5
    batch = tab.button(f"Approve all {len(in_view)}")
    expect(batch).to_have_count(len(in_view))
    batch.first.click()
    expect(cards).to_have_count(30 - len(in_view))
    for prompt in client.open_prompts():
        client.answer(prompt.ticket, {"action": "deny"}, None, "command line")
    assert tab.finish(1) == str(sorted(in_view))


def test_a_card_behind_a_floating_one_takes_no_answer(notebook):
    tab = notebook("an.ask('First?');", own_page=True)
    tab.start(1)
    expect(tab.page.locator(".an-card:visible")).to_have_count(1)
    source = (
        "import agentnotify_nb as an\nan.guard(print)('ls ' + 'long/' * 12 + ' && rm -rf data')"
    )
    tab.open(tab.server.write([source]))
    expect(tab.page.locator(".an-dock .an-card")).to_be_visible()
    with tab.waking_kernel():
        tab.start(0)
        expect(tab.page.get_by_text("behind a floating one")).to_be_visible()
    expect(tab.button("Approve")).to_be_disabled()
    tab.button("Give no answer").click()
    tab.button("Approve").click()
    assert tab.finish(0).endswith("rm -rf data")
