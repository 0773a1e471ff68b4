"""What the real Apprise sends to services that draw markup. A receiver stands in for each."""

import asyncio
import html
import re
from urllib.parse import parse_qs

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack
from apprise.plugins.telegram import NotifyTelegram
from markdown_it import MarkdownIt

import agentnotify_nb as an

MARKUP = (
    "[docs](https://example.com/x) ![](https://example.com/i) <a href='x'>a</a> <!-- hidden --> "
    "||spoiler|| <https://example.com/y|y> @ops <@1>"
)
TEXT = f"{MARKUP}\n```\n````\n\n[note]: hidden\n\n# rm *.py *.txt __init__ ~~x~~ `y` &lt; \\"
DISCORD = f"discord://{'1' * 18}/{'made-up' * 9}"
MATTERMOST = "mmost://{host}/made-up"


@pytest.fixture
def sent(receiver, monkeypatch):
    monkeypatch.setattr(NotifyDiscord, "notify_url", receiver.url)
    monkeypatch.setattr(NotifySlack, "webhook_url", receiver.url)
    monkeypatch.setattr(NotifyTelegram, "notify_url", f"{receiver.url}/")

    def send(url, text=TEXT, name=MARKUP[:70], **options):
        url = url.format(host=f"127.0.0.1:{receiver.server_port}")
        backend = an.AppriseNotificationBackend(url, retry_count=0, **options)
        asyncio.run(backend.send(an.Notice(text="", agent=name), text))
        return receiver.tried[-1]

    return send


def drawn(markdown):
    """The tags that a Markdown renderer makes, and the words that it shows."""
    page = MarkdownIt("commonmark").enable("strikethrough").render(markdown)
    return set(re.findall(r"<(\w+|!--)", page)), words(html.unescape(re.sub("<[^>]*>", "", page)))


def words(text):
    return " ".join(text.replace("\u200b", "").split())


@pytest.mark.parametrize(("url", "key"), [(DISCORD, "content"), (MATTERMOST, "text")])
def test_a_service_that_draws_text_as_markdown_gets_one_code_block(sent, url, key):
    markdown = sent(url).json[key]
    tags, shown = drawn(markdown)
    assert tags == {"pre", "code"}
    assert words(f"Notice: {MARKUP[:70]} {TEXT}") in shown
    assert markdown.count("```") == 2  # Discord ends a block at any three backticks.
    assert not re.search(r"@\w", markdown)


def test_the_dashboards_link_is_outside_the_block(sent):
    markdown = sent(DISCORD, dashboard_url="https://example.com/d").json["content"]
    assert markdown.endswith("```\nhttps://example.com/d")


def test_nextcloud_talk_gets_the_title_in_the_block_too(sent):
    markdown = sent("nctalk://me:made-up@{host}/room").json["message"]
    assert drawn(markdown)[0] <= {"p", "pre", "code"}


def test_a_service_that_takes_markdown_is_sent_it_escaped_once(sent):
    tags, shown = drawn(sent(f"{MATTERMOST}?format=markdown").json["text"])
    assert tags == {"h1", "p"}
    assert words(TEXT) in shown


def test_a_title_which_apprise_never_escapes_links_nothing(sent):
    (embed,) = sent(f"{DISCORD}?format=markdown").json["embeds"]
    assert drawn(embed["title"])[0] == {"p"}
    assert drawn(embed["description"])[0] == {"p"}


def test_a_service_that_takes_html_is_sent_no_tag_of_the_agents(sent):
    page = sent("tgram://123456789:made-up/100").json["text"]
    assert set(re.findall(r"<([^/>]*)>", page)) == {"b"}
    assert words(TEXT) in words(html.unescape(page))


def test_slack_is_sent_no_link_or_mention(sent):
    body = sent("slack://T0/B0/madeup/#agents").body.decode()
    assert "docs" in body
    assert not re.search(r"<(https|!|@)", body)


def test_any_other_service_gets_the_same_words_with_no_link_or_tag(sent):
    (text,) = parse_qs(sent("form://{host}").body.decode())["message"]
    assert words(TEXT) in words(text)
    assert not drawn(text)[0] & {"a", "img", "!--"}
    assert "hidden" in drawn(text)[1].partition("[note]")[2]
    assert "||" not in text


@pytest.mark.parametrize(
    ("url", "key", "limit"),
    [
        (DISCORD, "content", 2000),
        (MATTERMOST, "text", 4000),
        (f"{MATTERMOST}?format=markdown", "text", 4000),
    ],
)
def test_escapes_and_the_title_count_towards_a_services_limit(sent, url, key, limit):
    markdown = sent(url, "`*" * 5000).json[key]
    assert limit - 20 < len(markdown) <= limit
    assert drawn(markdown)[1].endswith("… (cut)")
