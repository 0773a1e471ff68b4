"""A signal handler runs between any two calls of the main thread, even inside `emit`."""

import inspect
import itertools
import pkgutil
import signal
import sys
import threading

import pytest

import agentnotify_nb as an

from ..notebook.conftest import start_kernel as start_kernel


def emit_with_a_handler_at(point, text):
    """Run a handler's `emit` at that call or return within another. False if there are fewer."""
    points = itertools.count()

    def handler(frame, event, argument):
        if next(points) == point:
            an.emit(f"{text} inner")

    sys.setprofile(handler)
    try:
        an.emit(f"{text} outer")
    finally:
        sys.setprofile(None)
    return next(points) > point


def test_an_emit_inside_another_loses_and_repeats_nothing(receiver, session, capsys):
    import IPython  # noqa: F401  # Each emit then looks for a shell.

    webhook = an.WebhookNotificationBackend(receiver.url, events="notice", batch_size=500)
    an.configure(notifications=webhook)
    an.emit("first")
    sent = ["first"]
    for point in itertools.count():
        sent += [f"{point} outer"]
        if not emit_with_a_handler_at(point, point):
            break
        sent += [f"{point} inner"]
    assert an.flush(60)
    assert point > 30
    assert sorted(receiver.notices()) == sorted(sent)
    assert sorted(each["text"] for each in an.history(type="notice")) == sorted(sent)
    file = session.dispatcher.outbox.journal.file
    assert file.size == file.path.stat().st_size
    assert capsys.readouterr().err == ""


def test_an_emit_inside_another_is_shown_in_a_kernel_too(start_kernel):
    kernel = start_kernel()
    setup = "%load_ext agentnotify_nb\nimport itertools, sys, agentnotify_nb as an\n"
    assert kernel.run(setup + inspect.getsource(emit_with_a_handler_at)) == ""
    cell = """
with an.task("Busy"):
    points = next(n for n in itertools.count() if not emit_with_a_handler_at(n, n))
print(len(an.history(type="notice")) - 2 * points, points > 30)"""
    assert kernel.run(cell) == "1 True"


@pytest.mark.parametrize("kind", [TimeoutError, ValueError])
@pytest.mark.parametrize("inside", ["os.write", "agentnotify_nb.journal.records.line_for"])
def test_the_error_of_a_signal_handler_reaches_its_owner(kind, inside, monkeypatch):
    def handler(number, frame):
        raise kind("Time is up")

    original = pkgutil.resolve_name(inside)

    def interrupted(*arguments):
        if threading.current_thread() is not threading.main_thread():
            return original(*arguments)
        patched.undo()
        return signal.raise_signal(signal.SIGUSR1)

    an.emit("first")
    before = signal.signal(signal.SIGUSR1, handler)
    try:
        with monkeypatch.context() as patched:
            patched.setattr(inside, interrupted)
            with pytest.raises(kind, match="Time is up"):
                an.emit("second")
    finally:
        signal.signal(signal.SIGUSR1, before)
    an.emit("third")
    assert [each["text"] for each in an.history(type="notice")] == ["first", "third"]
