"""The backend that logs events through loguru."""

from ..core.errors import ConfigError
from ..core.events import AgentEvent, fields_of, level_of
from ..core.util.text import one_line
from .base import Events, FilteringBackend


class LogNotificationBackend(FilteringBackend):
    """Logs each event through loguru's `logger`, with the event's fields in `extra`.

    Warnings and errors have those levels; everything else has `level`. No handler is added,
    removed or changed.
    """

    def __init__(
        self, level: str = "INFO", *, events: Events = None, include_arguments: bool = True
    ) -> None:
        from loguru import logger

        super().__init__(events=events, include_arguments=include_arguments)
        self._logger = logger
        for name in (level, str(level).upper()):
            try:
                self._level = logger.level(name).name
                return
            except (TypeError, ValueError):
                continue
        raise ConfigError(f"loguru has no level {level!r}. Try 'DEBUG', 'INFO' or 'WARNING'.")

    async def send(self, event: AgentEvent, message: str) -> None:
        level = {"warning": "WARNING", "error": "ERROR"}.get(level_of(event), self._level)
        # Passed as an argument, so that loguru does not parse the text as a template or markup.
        self._logger.bind(**fields_of(event)).log(level, "{}", one_line(message))
