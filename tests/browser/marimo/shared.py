"""A module that an app imports, so that all its viewers share its guards and its pool."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import agentnotify_nb as an

POOL = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _toast(event):
    return f"Toast for {event.arguments['text']}"


@an.guard(
    name="mailer", hooks=an.notify(an.ToolEnd, _toast, backend=an.WidgetNotificationBackend())
)
def send(text, password):
    return f"sent {text}"


@an.guard
def in_worker(path):
    return f"deleted {path}"
