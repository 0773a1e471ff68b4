"""The manual's pages, as tests read them."""

import re

from . import ROOT


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def snippets(name):
    """Each Python block of a page, with the heading that it stands under."""
    heading = ""
    for match in re.finditer(r"(?m)^#+ (.*)$|^```(\w*)\n((?s:.*?))^```$", page(name)):
        heading = match[1] or heading
        if match[2] == "python":
            yield heading, match[3]


def table(name, first_heading):
    """The table that begins with that column, as dicts by their first cells."""
    text = re.search(rf"(?m)^\| {first_heading} \|.*\n(?:\|.*\n)+", page(name))[0]
    names, _, *rows = ([c.strip() for c in line.split("|")[1:-1]] for line in text.splitlines())
    return {row[0]: dict(zip(names[1:], row[1:], strict=True)) for row in rows}
