import asyncio

import pytest
from loguru import logger

import agentnotify_nb as an

from ..support.recording import HOSTILE

LITERAL = "search({'q': 1}) {0} { <red> %s <img src=x> "


@pytest.fixture
def logged():
    records = []
    handler = logger.add(lambda message: records.append(message.record), catch=False, colorize=True)
    yield records
    logger.remove(handler)


def ask_about(text):
    an.configure(unattended="wait", ask_timeout=1)
    an.guard(lambda query: None, on_deny="return", name="scout")(text)
    assert an.flush()


def test_the_terminal_writes_to_stderr_and_keeps_text_as_text(capsys):
    an.configure(notifications=True, notification_events="notice")
    an.emit(f"{HOSTILE}\n[scout] forged \u202e ✅")
    ask_about(HOSTILE)
    out, err = capsys.readouterr()
    assert out == ""
    assert f"{LITERAL}\\x1b[2J\n    [scout] forged \\u202e ✅\n" in err
    assert f'[scout] Approval needed: <lambda>(query="{LITERAL}\\u001b[2J")' in err
    assert "Starting tool" not in err


def test_the_log_has_the_fields_in_extra_and_keeps_text_as_text(logged):
    handlers = dict(logger._core.handlers)
    an.configure(notifications=an.LogNotificationBackend("debug"))
    an.emit(an.Notice(text=f"{HOSTILE}\nforged", level="error"))
    ask_about(HOSTILE)
    _, notice, start, prompt, *_ = logged
    assert (notice["message"], notice["level"].name) == (f"{LITERAL}\\x1b[2J\\nforged", "ERROR")
    assert (start["level"].name, prompt["level"].name) == ("DEBUG", "WARNING")
    assert LITERAL in prompt["message"]
    assert (start["extra"]["type"], start["extra"]["agent"]) == ("tool_started", "scout")
    assert start["extra"]["arguments"] == {"query": HOSTILE}
    assert logger._core.handlers == handlers


def test_an_unknown_log_level_is_refused():
    with pytest.raises(an.ConfigError, match="no level 'LOUD'"):
        an.LogNotificationBackend("LOUD")


def test_a_backend_works_by_hand_from_any_loop(capsys):
    backend = an.TerminalNotificationBackend()

    async def send(text):
        async with backend as entered:
            await entered.send(an.Notice(text=""), text)

    asyncio.run(send("one"))
    asyncio.run(send("two"))
    assert capsys.readouterr().err == "one\ntwo\n"
    with pytest.raises(TypeError, match="abstract"):
        an.NotificationBackend()


def test_the_widget_backend_outside_a_notebook_says_so(capsys):
    an.configure(notifications=an.WidgetNotificationBackend())
    an.emit("hello")
    assert an.flush()
    assert capsys.readouterr().err.count("no notebook here") == 1
