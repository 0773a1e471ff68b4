"""What a watching client keeps on the scheduler.

The functions and the class that run there are local, so they are pickled by value and the scheduler
does not need this package.
"""

from typing import Any

from distributed import SchedulerPlugin

from ..core.errors import ConfigError
from .plugin import NAME


def reserve(client: Any, topic: str) -> None:
    """Allow one watching client per cluster, as a second would replace the first's rules."""
    mine, name = client.id, NAME

    class Unsubscribe(SchedulerPlugin):
        """A client that connects again hangs for good if an event comes with the first reply."""

        def add_client(self, scheduler: Any, client: str) -> None:
            for each in (topic, *scheduler.workers) if client == mine else ():
                scheduler.unsubscribe_topic(each, client)

    def on_scheduler(dask_scheduler: Any) -> bool:
        holder = dask_scheduler.get_metadata([name], None)
        if holder not in (None, mine) and holder in dask_scheduler.client_comms:
            return False
        dask_scheduler.set_metadata([name], mine)
        dask_scheduler.plugins[name] = Unsubscribe()
        dask_scheduler.subscribe_topic(topic, mine)  # Now, before any worker is asked to send.
        return True

    if not client.run_on_scheduler(on_scheduler):
        raise ConfigError("Another client watches this cluster. Close or unwatch that one.")


def release(client: Any) -> None:
    client.unregister_scheduler_plugin(NAME)
    client.set_metadata(NAME, None)
