"""What the running code is inside of: a tool call, or one of the user's hooks."""

from contextvars import ContextVar
from typing import Any


class Binding:
    """Sets context variables for the length of a `with`.

    Not a `@contextmanager`: that assigns to a passing exception, which a frozen one refuses.
    """

    def __init__(self, *values: tuple[ContextVar[Any], Any]) -> None:
        self._values = values

    def __enter__(self) -> None:
        self._tokens = [variable.set(value) for variable, value in self._values]

    def __exit__(self, *_: object) -> None:
        for token in reversed(self._tokens):
            # The collector may close an abandoned coroutine from another context.
            try:
                token.var.reset(token)
            except ValueError:
                continue


hook_contexts: ContextVar[tuple["HookContext", ...]] = ContextVar("agentnotify_asides", default=())


class HookContext(Binding):
    """The user's hook, predicate or responder at work, which is no part of the agent's own work."""

    def __init__(self, key: object = None) -> None:
        self.key, self.is_over = key, False
        super().__init__((hook_contexts, (*hook_contexts.get(), self)))

    def __exit__(self, *_: object) -> None:
        self.is_over = True  # A task that it started keeps a copy of the context.
        super().__exit__()


def open_hook_contexts() -> list[HookContext]:
    return [hook_context for hook_context in hook_contexts.get() if not hook_context.is_over]
