from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentnotify_nb.conversation.markdown import render
from agentnotify_nb.conversation.nodes import to_html
from agentnotify_nb.core.redaction.secrets import Masker, keep_secret

TAGS = "a blockquote br code div em hr li ol p pre s span strong table tbody td th thead tr ul"


class Page(HTMLParser):
    """What a browser would make of static HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.links, self.texts = [], set(), [], []
        self.feed(html)
        self.close()
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()
        self.links += [value for name, value in attributes if name == "href"]

    def handle_data(self, data):
        self.texts.append(data)


def page(text):
    return Page("".join(map(to_html, render(text, Masker().mask))))


@pytest.mark.parametrize(
    ("text", "tags", "shown"),
    [
        ("Plain words.", "p", "Plain words."),
        ("**a** *b* ~~c~~ `d`", "p strong em s code", "a b c d"),
        ("# Title", "p strong", "Title"),
        ("- a\n- b", "ul li li", "ab"),
        ("> a\nb", "blockquote p br", "ab"),
        ("```\n<b>  x\n```", "pre", "<b>  x"),
        ("```sql\nSELECT 1\n```", "div pre", "sqlSELECT 1"),
        ("| a | b |\n|---|--:|\n| 1 | 2 |", "table thead tr th th tbody tr td td", "ab12"),
        ("<img src=x onerror=alert(1)>", "p", "<img src=x onerror=alert(1)>"),
        ("<!-- hidden -->", "p", "<!-- hidden -->"),
        ("[redacted]: https://a.example", "p", "[redacted]: https://a.example"),
        ("a&#x202e;b\u200b", "p span span", "a\\u202eb\\u200b"),
    ],
)
def test_markdown_becomes_these_elements(text, tags, shown):
    assert page(text).tags == tags.split()
    assert page(text).text == shown


def test_a_numbered_list_keeps_its_first_number():
    assert render("7. a", str)[0][:2] == ["ol", {"start": 7}]


@pytest.mark.parametrize(
    ("text", "shown", "target"),
    [
        ("[docs](https://a.example/x)", "docs (https://a.example/x)", "https://a.example/x"),
        ("<http://a.example>", "http://a.example", "http://a.example"),
        ("[https://good.example](https://b.example)", "https://good.example (https://b.example)", "https://b.example"),
        ("![plot](https://a.example/p.png)", "Image: plot (https://a.example/p.png)", "https://a.example/p.png"),
        ("[a](https://\u0430.example)", "a (https://xn--80a.example)", "https://xn--80a.example"),
        ('[a](https://a.example "hint")', "a (https://a.example hint)", "https://a.example"),
    ],
)  # fmt: skip
def test_a_link_shows_its_real_target(text, shown, target):
    assert page(text).text == shown
    assert page(text).links == [target]
    assert page(text).tags == ["p", "a"]


@pytest.mark.parametrize(
    "target",
    ["javascript:alert(1)", "data:text/html,x", "file:///a", "/api/kernels", "//a.example", "#a", "https://good.example@b.example"],
)  # fmt: skip
@pytest.mark.parametrize("form", ["[a]({})", "![a]({})", "<{}>"])
def test_any_other_target_stays_text(form, target):
    assert page(form.format(target)).tags == ["p"]
    assert page(form.format(target)).text == form.format(target)


def test_mathjax_finds_no_delimiter_in_a_text_node():
    texts = page(r"From $5 to $$7$$, \\(x\\) \begin{a}").texts
    assert {text for text in texts if "$" in text or "\\" in text} == {"$", "\\"}


@pytest.mark.parametrize("text", [r"open\_the\_door", "open&#95;the_door", r"[a](https://a.example/open\_the_door)"])  # fmt: skip
def test_a_secret_that_escapes_spell_is_masked(text):
    keep_secret("open_the_door")
    assert "[redacted]" in page(text).text
    assert page(text).links == []


@pytest.mark.parametrize(
    "text",
    ["[" * 4000, "> " * 1000 + "a", "*a **b " * 200 + "c** d*" * 200, f"{'|a' * 400}\n{'|-' * 400}\n" + "a\n" * 1000],
    ids=["brackets", "quotes", "emphasis", "table"],
)  # fmt: skip
def test_text_that_is_costly_to_parse_or_draw_is_shown_whole_and_plain(text):
    assert render(text, str) == [["p", {"class": "an-chat-plain"}, text]]


PARTS = [*"[]()!<>*_`|-#&;\\\"' \na", "\n\n", "```", "https://a.example", "javascript:", "<img src=", "1. "]  # fmt: skip


@given(st.lists(st.sampled_from(PARTS), max_size=40).map("".join))
def test_no_text_makes_another_element_or_a_hidden_link(text):
    made = page(text)
    assert set(made.tags) <= set(TAGS.split())
    assert made.attributes <= {"style", "href", "target", "rel", "start"}
    assert [link for link in made.links if link not in made.text] == []
    assert [link for link in made.links if not link.startswith("https://")] == []
