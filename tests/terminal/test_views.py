import re

import pandas as pd
import pytest
from matplotlib.figure import Figure

import agentnotify_nb as an
from agentnotify_nb.terminal.views import is_folded, lines_of

from ..core.previews.conftest import patient as patient
from ..support.views import previews_of, view_of

HOSTILE = "a\x1b[2J\r\u202eb"
REPORT = "".join(f"line {number}\n" for number in range(1, 61))


def preview(thing):
    (view,) = previews_of(lambda event: thing)
    return view


def test_carets_mark_the_changed_words():
    assert lines_of(view_of("edit", old="日本 sold 1074 units", new="日本 sold 1047 units")) == [
        "- 日本 sold 1074 units",
        "            ^^^^",
        "+ 日本 sold 1047 units",
        "            ^^^^",
    ]


def test_with_color_they_are_in_reverse_video():
    _, added = lines_of(view_of("edit", old="Sold 1074", new="Sold 1047"), color=True)
    assert "\x1b[32;7m1047\x1b[0m" in added


def test_unchanged_lines_are_folded_and_counted():
    view = preview(an.Diff(REPORT, REPORT.replace("line 40\n", ""), "report.md"))
    assert lines_of(view) == [
        "report.md (+0 -1)",
        "… 37 unchanged lines …",
        "38   line 38",
        "39   line 39",
        "40 - line 40",
        "40   line 41",
        "41   line 42",
        "… 18 unchanged lines …",
    ]
    assert is_folded(view)
    assert len(lines_of(view, whole=True)) == 61


def test_changed_lines_are_never_folded():
    view = view_of("edit", old="", new=REPORT)
    assert sum(line.startswith("+") for line in lines_of(view)) == 60
    assert not is_folded(view)


def test_a_table_is_aligned_and_says_what_it_leaves_out():
    view = view_of("load", frame=pd.DataFrame({"id": range(1200), "city": ["Oslo"] * 1200}))
    assert lines_of(view)[:3] == ["1,200 rows, 2 columns", "id  city", "0   Oslo"]
    assert lines_of(view)[-1] == "… 1,195 more rows …"
    assert lines_of(view, whole=True)[-1] == "… 1,150 more rows …"


def test_a_figure_is_named():
    assert lines_of(view_of("publish", figure=Figure())) == ["Figure, which a terminal cannot show"]


def test_color_changes_no_text():
    view = view_of("python", code='def f():\n    """One\n    two."""\n')
    colored = lines_of(view, color=True)
    assert colored != lines_of(view)
    assert [re.sub(r"\x1b\[[\d;]+m", "", line) for line in colored] == lines_of(view)


@pytest.mark.parametrize(
    "thing",
    [
        HOSTILE,
        an.Diff(HOSTILE, "b", "name\n" + HOSTILE),
        pd.DataFrame({HOSTILE: ["two\nlines" + HOSTILE]}),
    ],
)
def test_hostile_text_cannot_move_the_cursor(thing):
    text = "".join(lines_of(preview(thing), whole=True))
    assert text.isprintable()
    assert "a\\x1b[2J\\r\\u202eb" in text
