"""Windows's branches, forced on this system. psutil and the terminal are real, and pywin32 is not."""

import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from agentnotify_nb.config import files, ownership
from agentnotify_nb.journal import liveness

from .terminal.test_tty import converse
from .terminal.test_tty import spawn as spawn

WINDOWS = SimpleNamespace(platform="win32")


class Security:
    """The part of `win32security` that is used. `owners` maps a path to a security id."""

    OWNER_SECURITY_INFORMATION, TOKEN_QUERY, TokenUser, WinBuiltinAdministratorsSid = 1, 8, 1, 26
    error = KeyError

    def __init__(self):
        self.owners = {}

    def GetFileSecurity(self, path, wanted):
        owner = self.owners[path]
        return SimpleNamespace(GetSecurityDescriptorOwner=lambda: owner)

    def OpenProcessToken(self, process, access):
        return "token"

    def GetTokenInformation(self, token, wanted):
        return "this user", 0

    def CreateWellKnownSid(self, kind):
        return "Administrators"


@pytest.fixture
def owners(monkeypatch):
    monkeypatch.setattr(ownership, "sys", WINDOWS)
    monkeypatch.setitem(sys.modules, "win32security", security := Security())
    monkeypatch.setitem(sys.modules, "win32api", SimpleNamespace(GetCurrentProcess=lambda: -1))
    return security.owners


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / ".agent" / "config.json").parent.mkdir()
    path.write_text("{}")
    return path


@pytest.mark.parametrize("owner", ["this user", "Administrators"])
def test_the_users_own_config_is_found(owners, config, tmp_path, owner):
    owners[str(config)] = owner
    assert list(files.locate(tmp_path)) == [[config]]


@pytest.mark.parametrize("owner", ["another user", None])
def test_another_users_config_is_ignored_aloud(owners, config, tmp_path, owner, capsys):
    owners[str(config)] = owner
    assert list(files.locate(tmp_path)) == []
    assert "AGENTNOTIFY_CONFIG" in capsys.readouterr().err


def test_a_config_whose_owner_cannot_be_read_is_ignored(owners, config, tmp_path):
    assert list(files.locate(tmp_path)) == []


def test_a_link_to_another_users_config_is_ignored(owners, config, tmp_path):
    target = config.rename(tmp_path / "theirs.json")
    config.symlink_to(target)
    owners.update({str(config): "this user", str(target): "another user"})
    assert list(files.locate(tmp_path)) == []


@pytest.fixture
def process(monkeypatch, tmp_path):
    """Another process, and its file in `live/`."""
    monkeypatch.setattr(liveness, "sys", WINDOWS)
    child = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    with monkeypatch.context() as patch:
        patch.setattr(
            liveness, "os", SimpleNamespace(getpid=lambda: child.pid, readlink=os.readlink)
        )
        liveness.announce(path := tmp_path / "live.json")
    child.file = path
    yield child
    child.kill()
    child.communicate()


def rewrite(path, **changes):
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def test_a_sleeping_process_is_alive_however_old_its_lease(process):
    process.send_signal(signal.SIGSTOP)
    os.utime(process.file, (0, 0))
    assert liveness.is_alive_by(process.file)


def test_a_killed_process_is_dead_while_its_lease_lasts(process):
    process.kill()
    process.wait()
    assert not liveness.is_alive_by(process.file)


def test_a_process_that_reuses_the_id_is_another_one(process):
    rewrite(process.file, started="1.5")
    assert not liveness.is_alive_by(process.file)


def test_the_lease_decides_if_the_file_has_no_start_time(process):
    rewrite(process.file, started=None)
    assert liveness.is_alive_by(process.file)
    os.utime(process.file, (0, 0))
    assert not liveness.is_alive_by(process.file)


def test_the_lease_decides_if_the_process_may_not_be_read(process, monkeypatch):
    def refuse(self):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil.Process, "create_time", refuse)
    assert liveness.is_alive_by(process.file)


# Windows's console, played by a real terminal.
ON_A_CONSOLE = """
import select, sys, termios, types
import agentnotify_nb as an

def set_mode(mode):
    settings = termios.tcgetattr(0)
    termios.tcsetattr(0, termios.TCSANOW, [*settings[:3], mode, *settings[4:]])

console = types.SimpleNamespace(GetConsoleMode=lambda: termios.tcgetattr(0)[3], SetConsoleMode=set_mode)
sys.modules["win32console"] = types.SimpleNamespace(
    STD_INPUT_HANDLE=-10, ENABLE_ECHO_INPUT=termios.ECHO, GetStdHandle={-10: console}.get
)
sys.modules["msvcrt"] = types.SimpleNamespace(kbhit=lambda: select.select([0], [], [], 0)[0], getwch=input)
from agentnotify_nb.terminal import tty, windows_input
del sys.modules["msvcrt"]  # The standard library takes it for a sign of Windows.
tty.keyboard = windows_input
"""


def test_a_typed_password_is_not_echoed_and_the_next_answer_is(spawn):
    child = spawn("-c", ON_A_CONSOLE + "print(len(an.ask('Database password?')), an.ask('Name?'))")
    child.expect_exact("Answer: ")
    child.sendline("made-up-123")
    child.expect_exact("Name?")
    assert "made-up" not in child.before
    assert converse(child, ("Answer: ", "plain")).split() == ["plain", "Answered.", "11", "plain"]


def test_echo_returns_if_a_password_is_never_typed(spawn):
    ask = "an.ask('Database password?', timeout=1, default='')\n"
    child = spawn(
        "-c", ON_A_CONSOLE + ask + "print('ECHO', console.GetConsoleMode() & termios.ECHO > 0)"
    )
    assert "ECHO True" in converse(child)


def test_the_end_of_input_withdraws_a_prompt(spawn):
    child = spawn("-c", ON_A_CONSOLE + "print(an.guard(lambda: 'RAN', on_deny='return')())")
    child.expect_exact("[s]top: ")
    child.sendeof()
    assert "RAN" not in converse(child)
