"""`CallViews`: what a prompt shows of one call beyond plain text. Start here.

`arguments.py` chooses a view for each argument, and `custom.py` runs the user's preview. Whatever
may be slow is a `Job`, for which a request waits only briefly.
"""

# The modules that make views are imported on first use, since most prompts in a script need none.

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from ..conditions.base import Call
from ..events import ToolStart
from ..redaction.review import Review
from ..redaction.secrets import MASK, Masker
from ..tools.base import Tool
from ..tools.edits import Edit
from .jobs import Job
from .option import Previews, function_for
from .view import View, failure, note

T = TypeVar("T")

WAIT = 0.3  # Seconds for which one request waits for jobs.
SLOW = 10  # Seconds after which a job is called slow, and front ends stop asking for it.
THREADS_PER_PROMPT = 3  # For its preview, which runs again with each edit.
THREADS_PER_KIND = 16  # For one preview function, or one kind of view, in all prompts.
_EDITS_KEPT = 8
_MOST_ARGUMENTS = 30  # That get a view.

_Part = tuple[list[str], View | Job]  # The names of arguments, and what stands for them.


class CallViews:
    """`previews` has the parsed `preview=` of each scope, the outermost first."""

    def __init__(
        self,
        *,
        tool: Tool,
        receiver: object,
        start: ToolStart,
        shown: Review,
        masker: Masker,
        previews: Iterable[Previews | None] = (),
    ) -> None:
        self._tool, self._receiver, self._start = tool, receiver, start
        self._shown, self._masker, self._previews = shown, masker, previews
        self._lock = threading.RLock()
        self._by_edit: dict[Hashable, dict[Hashable, Any]] = {}

    def get(self, edit: Edit | None, *, may_read_files: bool) -> dict[str, Any]:
        """`arguments`, `changes`, `previews` and `isPending`, for the call with this edit.

        Any thread may call it. While `isPending` is true, a later call may give more.
        """
        deadline = time.monotonic() + WAIT
        with self._lock:
            preview = self._cached(edit, "preview", partial(self._preview, edit))
            make = partial(self._arguments, edit, may_read_files)
            arguments = self._cached(edit, ("arguments", may_read_files), make)
            changes = self._cached(edit, "changes", partial(self._changes, edit))
        jobs = [job for _, job in (*arguments, *changes, ([], preview)) if isinstance(job, Job)]
        for job in jobs:
            job.start()
        for job in jobs:
            if job.age < SLOW:
                job.wait(deadline)
        # Before the results are read, so that a job that ends in between is asked for again.
        is_pending = any(job.result is None and job.age < SLOW for job in jobs)
        return {
            "arguments": _entries(arguments),
            "changes": _entries(changes),
            "previews": [] if preview is None else _preview_views(preview, is_pending),
            "isPending": is_pending,
        }

    def _cached(self, edit: Edit | None, what: Hashable, make: Callable[[], T]) -> T:
        key = edit and edit.fingerprint
        kept = self._by_edit[key] = self._by_edit.pop(key, {})
        if len(self._by_edit) > _EDITS_KEPT:
            del self._by_edit[next(each for each in self._by_edit if each is not None)]
        if what not in kept:
            kept[what] = make()
        result: T = kept[what]
        return result

    def _received(self, edit: Edit | None) -> Mapping[str, Any]:
        return edit.received if edit else self._start.arguments

    def _masked(self, edit: Edit | None) -> Mapping[str, Any]:
        return {**self._shown.arguments, **(edit.shown if edit else {})}

    def _preview(self, edit: Edit | None) -> Job | None:
        if (function := function_for(self._tool.name, self._previews)) is None:
            return None
        from .custom import run_preview

        received, shown = self._received(edit), self._masked(edit)
        secrets = [
            it for name, it in received.items() if type(it) is str and shown.get(name) == MASK
        ]
        failed = partial(failure, "The preview failed", masker=self._masker, secrets=secrets)
        work = partial(run_preview, function, self._start, received, self._masker)
        limits: dict[Hashable, int] = {self: THREADS_PER_PROMPT, id(function): THREADS_PER_KIND}
        return Job(work, lambda error: [failed(error)], limits)

    def _arguments(self, edit: Edit | None, may_read_files: bool) -> list[_Part]:
        from .arguments import plans_for

        call = Call(self._tool, self._received(edit), self._receiver)
        plans = plans_for(call, self._masked(edit), self._masker, may_read_files=may_read_files)
        parts, late = [], time.thread_time() + WAIT
        for plan in islice(plans, _MOST_ARGUMENTS):
            slow_kind = plan.slow_kind or ("text" if time.thread_time() > late else None)
            # An object is not drawn again with each edit of another argument.
            is_same = plan.is_object and not (edit and plan.names[0] in edit.shown)
            make = partial(self._made, plan.make, slow_kind)
            made = self._cached(None, ("object", *plan.names), make) if is_same else make()
            parts.append((plan.names, made))
        return parts

    def _changes(self, edit: Edit | None) -> list[_Part]:
        if edit is None:
            return []
        from .arguments import plans_for_edit

        plans = plans_for_edit(self._start.arguments, self._shown.arguments, edit, self._masker)
        return [(plan.names, self._made(plan.make, plan.slow_kind)) for plan in plans]

    def _made(self, make: Callable[[], View | None], slow_kind: str | None) -> View | Job:
        """An argument whose view cannot be made is still shown, as plain text."""
        if slow_kind is not None:
            return Job(lambda: [make() or {}], lambda _: [], {slow_kind: THREADS_PER_KIND})
        try:
            return make() or {}
        except Exception:
            return {}


def _entries(parts: list[_Part]) -> list[dict[str, Any]]:
    entries = []
    for names, made in parts:
        views = made.result or [] if isinstance(made, Job) else [made]
        entries += [{"names": names, "view": view} for view in views if view]
    return entries


def _preview_views(job: Job, is_pending: bool) -> list[View]:
    if job.result is not None:
        return job.result
    if is_pending and job.age < SLOW:
        return [note("The preview is still running.")]
    if job.has_started:
        return [note(f"The preview is slow: it has not finished in {SLOW} s.", is_warning=True)]
    return [note("The preview was not run, as earlier ones have not finished.", is_warning=True)]
