"""Setting context variables, and tracking whether code runs inside one of the user's hooks."""

from contextvars import ContextVar, Token
from typing import Any


class Binding:
    """Sets context variables for the duration of a `with` block.

    Not a `@contextmanager`, which fails on a frozen exception by setting its `__traceback__`
    (https://github.com/python/cpython/issues/99856).
    """

    __slots__ = ("_tokens", "_values")

    def __init__(self, *values: tuple[ContextVar[Any], Any]) -> None:
        self._values = values

    def __enter__(self) -> None:
        tokens: list[Token[Any]] = []
        self._tokens = tokens
        for variable, value in self._values:
            tokens.append(variable.set(value))

    def __exit__(self, *_: object) -> None:
        for token in reversed(self._tokens):
            # The garbage collector may close an abandoned coroutine from another context.
            try:
                token.var.reset(token)
            except ValueError:
                continue


hook_contexts: ContextVar[tuple["HookContext", ...]] = ContextVar("agentnotify_hooks", default=())


class HookContext(Binding):
    """Marks code as a hook, predicate or responder, so that it is not taken for the agent's."""

    def __init__(self, key: object = None) -> None:
        self.key, self.is_over = key, False
        super().__init__((hook_contexts, (*hook_contexts.get(), self)))

    def __exit__(self, *_: object) -> None:
        self.is_over = True  # An asyncio task that the hook started keeps a copy of the context.
        super().__exit__()


def open_hook_contexts() -> list[HookContext]:
    return [hook_context for hook_context in hook_contexts.get() if not hook_context.is_over]
