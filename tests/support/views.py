"""Asking for a call's views as a front end does, and reading them."""

import json

from agentnotify_nb.core.events import ToolStart
from agentnotify_nb.core.previews.call import CallViews
from agentnotify_nb.core.previews.option import parse_preview
from agentnotify_nb.core.redaction.review import review
from agentnotify_nb.core.redaction.secrets import Masker
from agentnotify_nb.core.tools.base import Tool
from agentnotify_nb.core.tools.edits import validate_edit

from . import until

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
OTHER_TOKEN = "ghp_" + "Z9y8X7w6V5u4T3s2R1q0P9o8N7m6L5k4J3i2"


class Shown:
    """One call, of a `Tool` or of a tool with that name."""

    def __init__(self, tool, arguments, *, preview=None, receiver=None):
        self.tool = Tool(tool) if isinstance(tool, str) else tool
        self.arguments, self.masker = arguments, Masker()
        self.review = review(arguments, self.masker)
        self.views = CallViews(
            tool=self.tool,
            receiver=receiver,
            start=ToolStart(tool_name=self.tool.name, arguments=arguments),
            shown=self.review,
            masker=self.masker,
            previews=[parse_preview("preview", preview)],
        )

    def ask(self, changes=None, *, may_read_files=True):
        given = self.arguments
        edit = validate_edit(self.tool, given, given, self.review, changes or {}, self.masker)
        reply = self.views.get(edit, may_read_files=may_read_files)
        return json.loads(json.dumps(reply, ensure_ascii=False).encode())

    def whole(self, changes=None, **options):
        """The first reply that is not pending."""
        return until(lambda: not (reply := self.ask(changes, **options))["isPending"] and reply)


def entries_of(tool, /, **arguments):
    return Shown(tool, arguments).whole()["arguments"]


def view_of(tool, /, **arguments):
    (entry,) = entries_of(tool, **arguments)
    return entry["view"]


def previews_of(preview, **arguments):
    return Shown("tool", arguments, preview=preview).whole()["previews"]


def side(diff, sign):
    """The lines of the old text, for "-", or of the new."""
    blocks = (block for block in diff["blocks"] if block["sign"] in (" ", sign))
    return ["".join(line) for block in blocks for line in block["lines"]]


def changed_words(diff, sign):
    lines = (line for block in diff["blocks"] if block["sign"] == sign for line in block["lines"])
    return [piece for line in lines if isinstance(line, list) for piece in line[1::2]]


def text_of(code):
    return "".join(text for _, text in code["tokens"])


def all_text(value):
    """Every text in a reply, joined, so that a secret that was cut into pieces is found too."""
    if isinstance(value, dict):
        return text_of(value) if "tokens" in value else all_text(list(value.values()))
    return "".join(map(all_text, value)) if isinstance(value, list) else str(value)
