"""The backend that shows a message as a toast in the notebook's panel."""

from .. import session as sessions
from ..core.events import AgentEvent
from ..frontend import FrontendBackend
from . import attach


class WidgetNotificationBackend(FrontendBackend):
    """The notebook's panel, which is on by default there.

    Give it to `notify(..., backend=...)` to show a message of your own as a toast.
    """

    async def send(self, event: AgentEvent, message: str) -> None:
        attach(session := sessions.current())
        session.frontend.toast(event, message)
