"""The inbox: a Jupyter Server extension. Installing the package enables it."""

from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    from .address import announce
    from .handlers import routes

    server.web_app.add_handlers(".*$", routes(server.web_app.settings["base_url"]))
    server.io_loop.add_callback(announce, server)  # The port is chosen after extensions load.
