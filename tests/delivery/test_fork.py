"""A child is forked while the package's threads are at work."""

from pathlib import Path

import certifi
import pytest

from ..support import python_path
from ..support.receivers import Receiver
from ..support.recording import run_script

SLOW_TO_IMPORT = """
import __main__, logging
__main__.importing.set()
__main__.forking.wait()
logging.getLogger("slow")
is_whole = True
"""


def test_a_child_can_import_what_a_backend_was_importing_at_the_fork(tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text(SLOW_TO_IMPORT)
    monkeypatch.setenv("PYTHONPATH", python_path(tmp_path))
    done = run_script(
        """
        import os, signal, threading, agentnotify_nb as an
        importing, forking = threading.Event(), threading.Event()

        class Lazy(an.NotificationBackend):
            async def send(self, event, message):
                import slow_to_import

        an.configure(notifications=Lazy())
        importing.wait()
        os.register_at_fork(before=forking.set)
        if not os.fork():
            signal.alarm(30)
            import slow_to_import
            print(slow_to_import.is_whole, flush=True)
            os._exit(0)
        os.wait()
        """
    )
    assert done.stdout == "True\n"


CHANNELS = {
    "webhook": "an.WebhookNotificationBackend(f'https://{address}/hook', timeout=600, events='notice')",
    "Apprise": "an.AppriseNotificationBackend(f'jsons://{address}/hook', timeout=600, events='notice')",
}


@pytest.mark.parametrize("channel", CHANNELS.values(), ids=CHANNELS)
def test_a_child_can_use_openssl_while_a_channel_sets_up_tls(
    channel, certificate, tmp_path, monkeypatch
):
    authorities = tmp_path / "authority.pem"
    authorities.write_text(authorities.read_text() + Path(certifi.where()).read_text())
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authorities))
    with Receiver(context=certificate()) as receiver:
        done = run_script(
            f"""
            import hmac, os, signal, threading, agentnotify_nb as an
            address, statuses = "127.0.0.1:{receiver.server_port}", set()
            for _ in range(5):
                an.configure(notifications={channel})
                an.emit("Forking")
                sending = threading.Thread(target=an.flush, args=[60])
                sending.start()
                while sending.is_alive() and statuses <= {{0}}:
                    if not os.fork():
                        signal.alarm(30)
                        hmac.new(b"key", b"text", "sha3_256")
                        os._exit(0)
                    statuses.add(os.wait()[1])
            print(statuses)
            """
        )
    assert done.stdout == "{0}\n"
    assert len(receiver.accepted) == 5


@pytest.mark.parametrize("channel", CHANNELS.values(), ids=CHANNELS)
def test_a_fork_does_not_wait_for_a_server_that_never_ends_the_handshake(channel):
    done = run_script(
        f"""
        import os, socket, agentnotify_nb as an
        from agentnotify_nb.core.util import fork_safety
        fork_safety._MAX_WAIT = 600
        server = socket.create_server(("127.0.0.1", 0))
        address = f"127.0.0.1:{{server.getsockname()[1]}}"
        an.configure(notifications={channel})
        an.emit("Forking")
        connection, _ = server.accept()
        connection.recv(1)
        if os.fork():
            print("Forked", flush=True)
        os._exit(0)
        """
    )
    assert done.stdout == "Forked\n"


def test_a_fork_waits_for_a_lookup_that_holds_a_lock():
    """The resolver holds its lock too briefly to be met at will, so a hash's lock stands in."""
    done = run_script(
        """
        import hashlib, os, signal, socket, time, agentnotify_nb as an
        socket.hashed, socket.begun = hashlib.sha256(), []
        exec("def getaddrinfo(data): begun.append(True); hashed.update(data)", vars(socket))

        class Looks(an.NotificationBackend):
            async def send(self, event, message):
                if not socket.begun:
                    socket.getaddrinfo(bytes(100_000_000))

        an.configure(notifications=Looks())
        while not socket.begun:
            time.sleep(0.001)
        if not os.fork():
            signal.alarm(30)
            socket.hashed.digest()
            os._exit(0)
        print(os.wait()[1])
        """
    )
    assert done.stdout == "0\n"
