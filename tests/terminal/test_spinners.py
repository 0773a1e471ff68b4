"""Prompts and notices while rich draws a spinner or progress bars, on a real pseudo-terminal."""

import re
import signal

import pexpect
import pytest

from ..support.recording import run_script
from .test_tty import ASKS, PRELUDE, spawn  # noqa: F401

RICH = """
import os, signal
from rich.console import Console
from rich.live import Live
from rich.progress import Progress

def bars(**options):
    progress = Progress(**options)
    progress.add_task("working"), progress.add_task("second")
    return progress

def redraw_on_signal(live):
    def redraw(*_):
        live.refresh()
        os.write(2, b"<redrawn>")
    signal.signal(signal.SIGUSR1, redraw)
"""
DISPLAYS = {
    "status": "Console().status('working')._live",
    "live": "Live('working', auto_refresh=False)",
    "bars": "bars(redirect_stdout=False, redirect_stderr=False).live",
    "screen": "Live('working', screen=True)",
}


@pytest.mark.parametrize("display", DISPLAYS.values(), ids=DISPLAYS)
def test_a_prompt_is_left_alone_and_the_display_then_goes_on(spawn, display):  # noqa: F811
    script = f"with {display} as live:\n redraw_on_signal(live)\n result = send('a')\n input()"
    child = spawn("-c", f"{PRELUDE}{RICH}{script}\nprint(result)")
    child.expect_exact("wants to run send")
    assert re.findall(r"\x1b\[\?25[hl]", child.before)[-1] == "\x1b[?25h"
    assert child.before.count("\x1b[?1049h") == child.before.count("\x1b[?1049l")
    child.expect_exact("Approve? [y]es, [n]o <reason>, [e]dit, res[p]ond, [a]lways allow, " + ASKS)
    child.send("ye")
    child.expect_exact("ye")
    child.kill(signal.SIGUSR1)
    child.expect_exact("<redrawn>")
    assert child.before == ""
    child.sendline("s")
    child.expect_exact("Approved.")
    child.expect_exact("working")
    assert "\x1b[1A" not in child.before  # It does not go up to erase the dialogue.
    child.sendline("")
    child.expect_exact("SENT a 2")


def test_ctrl_c_at_the_prompt_leaves_the_cursor_shown(spawn):  # noqa: F811
    child = spawn("-c", f"{PRELUDE}{RICH}with Console().status('working'): send('a')")
    child.expect_exact("[y]es")
    child.sendintr()
    child.expect(pexpect.EOF)
    assert "KeyboardInterrupt" in child.before
    assert re.findall(r"\x1b\[\?25[hl]", child.before)[-1] == "\x1b[?25h"


@pytest.mark.parametrize("redirect", [True, False])
def test_a_notice_keeps_its_text_and_the_bars_are_drawn_below_it(spawn, redirect):  # noqa: F811
    text = "[bold]kept[/] " + "word " * 20 + "end"
    script = f"with bars(redirect_stderr={redirect}):\n an.emit({text!r})\n an.flush(60)"
    child = spawn("-c", f"{PRELUDE}{RICH}an.configure(notifications=True)\n{script}")
    child.expect_exact(text)
    child.expect_exact("working")
    assert "\x1b[1A" not in child.before


def test_rich_is_not_imported_for_the_user():
    done = run_script("""
        import sys, agentnotify_nb as an
        an.configure(notifications=True)
        an.emit("hello")
        an.flush(60)
        print("rich" in sys.modules)
    """)
    assert "hello" in done.stderr
    assert done.stdout == "False\n"
