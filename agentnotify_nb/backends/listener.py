"""The base class for receiving clicks on a channel's buttons."""

from abc import ABC, abstractmethod

from ..core.prompts.prompt import Prompt
from ..core.util.threads import BackgroundLoop, after_fork


class ClickListener(ABC):
    """Listens for clicks on a channel's buttons, for as long as one of its prompts is open."""

    def __init__(self, name: str) -> None:
        self._thread = BackgroundLoop(name, self._listen, self._has_open_prompts, required=True)
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._prompts: list[Prompt] = []

    @abstractmethod
    def _listen(self) -> None:
        """Connect and handle clicks. Called again if it returns while a prompt is open."""

    def expect(self, prompt: Prompt) -> None:
        with self._thread.changed:
            self._prompts.append(prompt)
            self._thread.wake()

    def _has_open_prompts(self) -> bool:
        with self._thread.changed:
            self._prompts = [prompt for prompt in self._prompts if prompt.answer is None]
            return bool(self._prompts)
