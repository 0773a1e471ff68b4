"""Under `marimo run`, viewers share a process and nothing of each other's."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_a_viewers_cards_toasts_grants_and_stop_are_its_own_and_end_with_its_tab(visit):
    one = visit("run", "viewers", who="user-a")
    expect(one.card("first of user-a")).to_be_visible()
    two = visit("run", "viewers", who="user-b")
    expect(two.card("first of user-b")).to_be_visible()
    expect(two.page.locator(".an-card").get_by_role("button", name="Reveal")).to_have_count(0)
    expect(two.page.locator(".an-card")).not_to_contain_text(str(two.server.root))

    one.page.bring_to_front()
    one.press("Always allow", "first of user-a")
    expect(one.page.get_by_role("radio", name="This project")).to_be_disabled()
    one.page.get_by_label("Any call of send").check()
    one.page.get_by_role("radio", name="This session").check()
    one.press("Approve and allow", "first of user-a")
    assert one.notes(3) == [f"sent {step} of user-a" for step in ("first", "second", "third")]
    expect(one.card("last of user-a")).to_be_visible()
    expect(one.page.get_by_role("list", name="Grants")).to_contain_text("send")

    two.page.bring_to_front()
    two.press("Deny", "first of user-b")
    expect(two.page.locator(".an-toast")).to_contain_text("Toast for first of user-b")
    expect(two.card("second of user-b")).to_be_visible()
    expect(two.page.get_by_role("list", name="Grants").get_by_role("listitem")).to_have_count(0)
    expect(two.page.locator("body")).not_to_contain_text("user-a")
    expect(one.page.locator("body")).not_to_contain_text("user-b")

    one.page.bring_to_front()
    one.page.locator(".an-header").get_by_role("button", name="Stop").click()
    expect(one.record("last of user-a")).to_contain_text("Stopped")
    two.page.bring_to_front()
    two.press("Approve", "second of user-b")
    two.press("Deny", "third of user-b")
    expect(two.card("last of user-b")).to_be_visible()  # From the worker that user-a started.
    expect(one.page.locator("body")).not_to_contain_text("user-b")

    two.page.close()
    denied, sent, _, open_at_close, asked_later = two.notes(5)
    assert denied.startswith("refused first of user-b")
    assert sent == "sent second of user-b"
    assert "The page was closed" in open_at_close
    assert "The page was closed" in asked_later
    answers = [each for each in two.journal() if each.get("tool_name") == "send" and "via" in each]
    assert {each["by"] for each in answers} == {None}
