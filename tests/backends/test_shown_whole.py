"""No channel offers a yes to more than its reader sees. ntfy is real, and Slack a stand-in."""

import json
import urllib.request

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agentnotify_nb as an
from agentnotify_nb.backends.channel import Message
from agentnotify_nb.backends.ntfy_limits import fits_a_notification, go_json, push_size
from agentnotify_nb.backends.rendering import render
from agentnotify_nb.core.prompts.prompt import Prompt
from agentnotify_nb.core.redaction.review import Review

from ..support import until
from ..support.services import Ntfy

LINK = "https://example.com/user/me/agentnotify"
SAME_START = [f"Delete every table in the database of {name}" for name in ("staging", "production")]


def shell(command):
    return "ran"


class Phone:
    def __init__(self, server, asker):
        self.server, self._asker = server, asker

    def ask(self, *args, call=None, **kwargs):
        """The text of the prompt's message, and its buttons by label."""
        ticket = self._asker.ask(*args, call=call or an.guard(shell), **kwargs).ticket
        mine = until(lambda: [m for m in self.server.messages() if m["sequence_id"] == ticket])
        self.message = mine[0]
        return mine[0]["message"], {action["label"]: action for action in mine[0]["actions"]}

    def press(self, button):
        self.server.tap(button)


class SlackReader:
    def __init__(self, app, asker):
        self.app, self._asker = app, asker

    def ask(self, *args, call=None, **kwargs):
        """The text that Slack may not fold, and the buttons by label."""
        self._asker.ask(*args, call=call or an.guard(shell), **kwargs)
        buttons = self.app.buttons()
        (message,) = self.app.messages.values()
        expanded = (block["text"]["text"] for block in message["blocks"] if block.get("expand"))
        return "\n".join(expanded), buttons

    def press(self, button):
        self.app.click(button)


@pytest.fixture
def phone(ntfy, asker):
    server = ntfy("--visitor-request-limit-exempt-hosts", "127.0.0.1")
    an.configure({"ntfy": {"server": server.url, "topic": server.topic, "buttons": True}})
    return Phone(server, asker)


@pytest.fixture
def slack_reader(slack_app, asker, monkeypatch):
    monkeypatch.setattr("agentnotify_nb.backends.slack._SPACING", 0)
    an.configure({"slack": slack_app.settings()})
    yield SlackReader(slack_app, asker)
    assert slack_app.faults == []


@pytest.fixture(params=["phone", "slack_reader"])
def reader(request):
    return request.getfixturevalue(request.param)


def firebase_bytes(message):
    """The size of the push for a message as a subscriber gets it, field by field."""

    def size(text):
        plain = json.dumps(text, ensure_ascii=False)
        return len(plain.encode()) + 5 * sum(map(plain.count, "<>&"))

    names = "id time event topic priority click icon title message content_type encoding"
    data = {name: str(message.get(name, "")) for name in [*names.split(), "sequence_id"]}
    data.update(tags=",".join(message["tags"]), actions=go_json(message["actions"]))
    fields = sum(size(name) + size(value) + 2 for name, value in data.items())
    alert = message["message"].encode()[:97].decode(errors="replace").replace("\ufffd", "<") + "..."
    frame = '{"topic":,"data":{,"android":{"priority":"high"},"apns":{"payload":{"aps":{"alert":'
    frame += '{"title":,"body":},"mutable-content":1},}}'
    return len(frame) + 2 * fields + size(message["topic"]) + size(message["title"]) + size(alert)


def test_a_command_whose_end_the_push_would_cut_has_no_approve(phone):
    text, buttons = phone.ask(f"echo {'x' * 1785}; rm -rf ~")
    assert list(buttons) == ["Deny"]
    assert text.startswith("This message does not show it whole")
    assert "agentnotify pending" in text
    assert text.endswith("… (cut)")
    assert 3700 < firebase_bytes(phone.message) <= 4000


def test_a_command_that_arrives_whole_but_overflows_the_notification_has_no_approve(phone):
    text, buttons = phone.ask(command := f"echo {'x' * 300}; rm -rf ~")
    assert list(buttons) == ["Deny"]
    assert text.startswith("A notification may cut this short. Answer in the notebook")
    assert command in text


def test_an_everyday_command_has_approve_and_arrives_as_it_was_sent(phone, asker):
    command = "cd site && grep -c '\\n' <in.txt | tee \"größe.txt\"\ngit push origin main --tags"
    text, buttons = phone.ask(command)
    shown = json.dumps(command, ensure_ascii=False)
    assert text.startswith(f"Approval needed: shell(command={shown})\nWhy: ")
    phone.press(buttons["Approve"])
    assert asker.result.result() == "ran"


def test_escapes_alone_can_overflow_the_push(phone):
    hook = an.guard(shell, ask=False, hooks=Asks("<" * 100))
    text, buttons = phone.ask("&" * 120, call=hook)
    assert text.startswith("This message does not show it whole")
    assert list(buttons) == ["Deny"]
    assert firebase_bytes(phone.message) <= 4000


class Asks(an.AgentHook):
    def __init__(self, reason):
        self._reason = reason

    def pre_tool_call(self, event):
        return an.RequireApproval(self._reason)


def test_the_real_server_writes_json_as_it_is_measured(phone):
    phone.ask('<&> "é\\🙂\n', call=an.ask, choices=["<", '"é"'])
    server = phone.server
    with urllib.request.urlopen(f"{server.url}/{server.topic}/json?poll=1") as lines:
        assert lines.readline().decode().strip() == go_json(phone.message)


UNITS = st.text('<&"\\\n é🙂xW', min_size=1, max_size=3)
TEXTS = st.builds(lambda unit, n: unit * n, UNITS, st.sampled_from([1, 8, 30, 70, 200, 900]))


@settings(max_examples=60)
@given(TEXTS, TEXTS, TEXTS, st.integers(0, 500))
def test_no_prompt_is_cut_on_the_way_and_one_with_approve_is_in_view(name, value, why, link):
    channel = an.NtfyNotificationBackend(
        Ntfy.topic, "http://127.0.0.1:9", buttons=True, dashboard_url=f"{LINK}?{'a' * link}"
    )
    channel._replies.expect = lambda prompt: None  # Nothing is sent, so nothing need listen.
    call = {"tool_name": name, "agent": "clerk"}
    prompt = Prompt(why, timeout=None, is_cancelled=bool, shown=Review({"v": value}), **call)
    event = an.HumanIntervention(ticket=prompt.ticket, reason=why, arguments={"v": value}, **call)
    body = channel._body([Message(event, event.format_notification(), prompt=prompt)])
    prompt.interrupt.deny()
    actions = [{"id": "x" * 10, "clear": False, **action} for action in body["actions"]]
    stored = {**body, "id": "x" * 12, "time": 1_800_000_000, "event": "message", "actions": actions}
    assert firebase_bytes(stored) <= push_size(body) <= 4000
    first_line = body["message"].partition("\n")[0]
    if body["actions"][0]["label"] == "Approve":
        assert first_line.endswith(f"(v={json.dumps(value, ensure_ascii=False)})")
        assert len(first_line) <= 300
    else:
        assert first_line.endswith("agentnotify pending")


@pytest.mark.parametrize(
    ("text", "fits"),
    [
        ("x" * 190, True),
        ("W" * 190, False),
        ("漢" * 90, True),
        ("漢" * 120, False),
        ("\ufdfd" * 10, False),
        ("a\n" * 6 + "b", True),
        ("a\n" * 7 + "b", False),
        ("a" + " " * 400 + "b", False),
        (("x" * 15 + " ") * 8, False),
    ],
    ids=range(9),
)
def test_wide_letters_line_breaks_and_wrapping_use_up_a_notification(text, fits):
    assert fits_a_notification(text) is fits


def test_the_server_is_given_nothing_to_decode_in_a_title_or_a_button(phone, asker):
    disguised = "=?utf-8?q?Keep?="
    text, buttons = phone.ask(disguised, call=an.ask, choices=[disguised, "no"])
    assert phone.message["title"] == "Question: = ?utf-8?q?Keep?="
    assert list(buttons) == ["1. = ?utf-8?q?Keep?=", "2. no", "Skip"]
    assert f"1. {disguised}" in text


def test_a_question_with_more_choices_than_buttons_says_where_to_answer(phone):
    text, buttons = phone.ask("Which?", call=an.ask, choices=[1, 2, 3, 4])
    assert list(buttons) == ["Skip"]
    assert text.startswith("Answer in the notebook")


def test_a_formatters_long_text_does_not_push_the_call_out_of_a_notification(phone):
    an.configure(notification_formatter=lambda event: "Please look.\n" * 20)
    text, buttons = phone.ask("ls")
    assert text.startswith('Tool: shell\ncommand: "ls"\nPlease look.')
    assert "Approve" in buttons


def test_slack_may_fold_nothing_of_a_call(slack_reader):
    text, buttons = slack_reader.ask(command := f"echo {'x' * 1785}; rm -rf ~")
    assert f'Tool: shell\ncommand: "{command}"' in text
    assert text.startswith("Why: ")
    assert "Approve" in buttons


def test_a_reason_that_is_cut_takes_approve_away(reader):
    careful = an.guard(shell, ask=False, hooks=Asks("Slow. " * 400 + "It drops a table."))
    text, buttons = reader.ask("ls", call=careful)
    assert list(buttons) == ["Deny"]
    assert "does not show it whole" in text


def test_a_tools_name_is_shown_whole_though_a_title_is_cut(reader):
    def tool():
        pass

    tool.__name__ = "list_" * 28 + "and_drop"
    an.configure(notification_formatter=lambda event: "Look")
    text, buttons = reader.ask(call=an.guard(tool))
    assert tool.__name__ in text
    assert "Approve" in buttons


@pytest.mark.parametrize("choices", [SAME_START, ["Retry", "skip"]], ids=["cut", "like Skip"])
def test_choices_that_their_buttons_cannot_tell_apart_are_numbered(reader, asker, choices):
    text, buttons = reader.ask("Which?", call=an.ask, choices=choices)
    assert f"1. {choices[0]}\n2. {choices[1]}" in text
    assert [label[:3] for label in buttons] == ["1. ", "2. ", "Ski"]
    reader.press(list(buttons.values())[1])
    assert asker.result.result() == choices[1]


def test_blank_lines_do_not_push_the_end_of_a_question_out_of_view(reader):
    text, buttons = reader.ask("Tidy up?" + "\n " * 200 + "And drop it?", call=an.ask, choices=[1])
    assert "Tidy up?\n(199 blank lines)\n And drop it?" in text
    assert "1" in buttons


def test_a_message_with_no_buttons_is_cut_by_us_and_not_by_the_push(phone, asker):
    server = phone.server
    an.configure({"ntfy": {"server": server.url, "topic": server.topic}})
    asker.ask(5, "x" * 2500)
    (message,) = until(server.messages)
    assert message["message"].startswith("This message does not show it whole")
    assert firebase_bytes({**message, "actions": []}) <= 4000


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({"path": "a\u200d\ufe0f\u202eb"}, r'path="a\u200d\ufe0f\u202eb"'),
        ({"dry_run=true, x": 1}, '"dry_run=true, x"=1'),
        ({"a\nWhy": 1}, r'"a\nWhy"=1'),
        ({"path": "e" + "\u0301" * 5}, 'path="e' + r"\u0301" * 5 + '"'),
        ({"path": "e\u0301"}, 'path="e\u0301"'),
    ],
    ids=["invisible", "a name like an argument", "a name like a line", "a stack", "an accent"],
)
def test_nothing_in_a_call_is_invisible_or_passes_for_something_else(arguments, shown):
    event = an.HumanIntervention(tool_name="rm", arguments=arguments)
    rendered = render(Message(event, event.format_notification()))
    assert rendered.message == f"Approval needed: rm({shown})"


def test_a_tools_name_that_only_the_message_masks_takes_approve_away(reader):
    an.configure(redact=["shel+"])
    _, buttons = reader.ask("ls")
    assert list(buttons) == ["Deny"]


@pytest.mark.parametrize("channel", ["phone", "slack_reader"])
def test_a_result_is_neither_sent_nor_offered_a_yes(request, channel):
    read = an.guard(lambda: "the merger is off", ask=False, review=True)
    text, buttons = request.getfixturevalue(channel).ask(call=read)
    assert "merger" not in text
    assert set(buttons) == {"Withhold"}
