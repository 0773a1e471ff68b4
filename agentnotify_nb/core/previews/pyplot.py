"""Keeping the figures of a preview, and copies of figures, apart from the user's pyplot figures.

pyplot has one list of figures for all threads, and a notebook displays and saves all that is in it
when the cell ends. So while a thread is inside `own_figures`, it gets a list of its own.
"""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..util.patch import patch

_local = threading.local()
_lock = threading.Lock()


class _Figures:
    """Takes the place of `Gcf.figs`, which pyplot reads from the class."""

    def __init__(self, shared: Any) -> None:
        self._shared = shared

    def __get__(self, instance: object, owner: object = None) -> Any:
        return getattr(_local, "figures", self._shared)


def _managers_to_show(original: Callable[..., Any], *args: Any) -> Any:
    """So that `plt.show()` in a preview displays nothing."""
    return [] if hasattr(_local, "figures") else original(*args)


def _registry() -> Any:
    """It is private to matplotlib, so a release in which it differs is left alone."""
    found = getattr(sys.modules.get("matplotlib._pylab_helpers"), "Gcf", None)
    is_known = isinstance(getattr(found, "__dict__", {}).get("figs"), OrderedDict | _Figures)
    return found if is_known else None


@contextmanager
def own_figures() -> Iterator[bool]:
    """Gives whether it can, which it cannot for a pyplot that is first imported inside it."""
    if (registry := _registry()) is not None:
        with _lock:
            if not isinstance(vars(registry)["figs"], _Figures):
                registry.figs = _Figures(registry.figs)
                patch(registry, "get_all_fig_managers", _managers_to_show)
    _local.figures = OrderedDict()
    try:
        yield registry is not None
    finally:
        try:
            if registry is not None:
                registry.destroy_all()
        finally:
            del _local.figures


def close(figure: Any) -> None:
    """Take a figure out of the user's list, for when it could not be kept apart."""
    if (registry := _registry()) is not None:
        registry.destroy_fig(figure)
