"""The inbox's page, and the files that it loads."""

from html import escape
from pathlib import Path
from string import Template

from jupyter_server.auth import decorator
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.utils import url_path_join
from tornado import web

from .base import require

INBOX_FILES = Path(__file__).parents[1] / "static"
PANEL_FILES = Path(__file__).parents[2] / "notebook" / "static"
# Jupyter Server 2.13 and later can warn of a handler that does not say whether it needs a login.
_public = getattr(decorator, "allow_unauthenticated", lambda method: method)


class Static(web.StaticFileHandler):
    """The page's scripts and styles. They contain no user data, so they need no login."""

    get, head = _public(web.StaticFileHandler.get), _public(web.StaticFileHandler.head)

    def set_extra_headers(self, path: str) -> None:
        self.set_header("Cache-Control", "no-cache")
        # Windows may map .js to a wrong type: https://github.com/python/cpython/issues/88141
        if path.endswith(".js"):
            self.set_header("Content-Type", "text/javascript")


class Page(JupyterHandler):
    @property
    def content_security_policy(self) -> str:
        return "default-src 'self'; img-src 'self' data:; frame-ancestors 'self'; base-uri 'none'"

    @web.authenticated
    async def get(self) -> None:
        await require(self, "read")
        page = Template((INBOX_FILES / "inbox.html").read_text("utf-8"))
        root = url_path_join(self.base_url, "agentnotify")
        self.set_header("Cache-Control", "no-store")
        self.finish(page.substitute(root=escape(root), xsrf=escape(self.xsrf_token.decode())))
