import dataclasses
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentnotify_nb.core.previews.diffs.matching import Budget, changes

from ...support.views import (
    OTHER_TOKEN,
    TOKEN,
    Shown,
    all_text,
    changed_words,
    entries_of,
    side,
    view_of,
)

KEY = "-----BEGIN PRIVATE KEY-----\n{}\n{}\n-----END PRIVATE KEY-----"
BASE64 = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


def diff(old, new):
    return view_of("edit_file", old_text=old, new_text=new)


def lines(text):
    return text.removesuffix("\n").split("\n") if text else []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("old_text", "new_text"),
        ("old_string", "new_string"),
        ("old_str", "new_str"),
        ("oldText", "newText"),
        ("search", "replace"),
        ("find", "replace_with"),
        ("original_code", "updated_code"),
        ("old", "new"),
    ],
)
def test_an_old_and_a_new_text_are_one_diff(old, new):
    (entry,) = entries_of("edit", path="a.md", **{old: "Sold 1074 units", new: "Sold 1047 units"})
    assert entry["names"] == [old, new]
    assert changed_words(entry["view"], "-") == ["1074"]
    assert changed_words(entry["view"], "+") == ["1047"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"old_path": "a", "new_path": "b"},
        {"target": "a.txt", "replacement": "b"},
        {"search": "a", "new": "b"},
        {"old": object(), "new": object()},
        {"old_str": "", "new_str": ""},
        {"old_str": None, "new_str": "a"},
    ],
)
def test_other_pairs_are_not(arguments):
    assert entries_of("tool", **arguments) == []


@given(st.text("ab \t\n\u200b😀"), st.text("ab \t\n\u200b😀", min_size=1))
def test_both_texts_can_be_read_from_the_diff(old, new):
    view = diff(old, new)
    assert side(view, "-") == lines(old)
    assert side(view, "+") == lines(new)


@given(st.text("a \r\n"), st.text("a \r\n", min_size=1))
def test_any_difference_shows_as_a_changed_line(old, new):
    view = diff(old, new)
    assert (view["added"] + view["removed"] > 0) == (old != new)


@given(st.integers(), st.sampled_from([5, 60, 500]), st.sampled_from([2, 2000]), st.booleans())
def test_the_changes_turn_the_old_into_the_new(seed, length, kinds, is_hurried):
    chance = random.Random(seed)
    old = [chance.randrange(kinds) for _ in range(chance.randrange(length))]
    new = [item for item in old if chance.random() < 0.9]
    for _ in range(length // 5):
        new.insert(chance.randint(0, len(new)), chance.randrange(kinds))
    result = list(old)
    for start, end, new_start, new_end in changes(old, new, Budget(20 if is_hurried else 10**6))[
        ::-1
    ]:
        result[start:end] = new[new_start:new_end]
    assert result == new


def test_a_short_diff_is_the_shortest():
    found = changes("abcabba", "cbabac", Budget())
    assert sum(end - start + new_end - new_start for start, end, new_start, new_end in found) == 5


@pytest.mark.parametrize(
    ("old", "new", "removed", "added", "notes"),
    [
        ("a = 1", "a = 1 ", [], [" "], ["Only white space changes."]),
        ("\tgo()", "  go()", ["\t"], ["  "], ["Only white space changes."]),
        ("a\r\nb\r\n", "a\nb\n", ["\r", "\r"], [], ["Only line ends change."]),
        ("a\n", "a", [], [], ["The line break at the end is removed."]),
        ("is admin", "is ad\u200bmin", ["admin"], ["ad\u200bmin"], []),
        ("to paypal", "to p\u0430ypal", ["paypal"], ["p\u0430ypal"], []),
        ("a 1\r\nb\r\n", "a 2\r\nb\r\n", ["1"], ["2"], ["Lines end in CRLF."]),
        ("", "a", [], [], ["The old text is empty."]),
        ("same", "same", [], [], ["Nothing changes: the old and the new text are the same."]),
    ],
)
def test_a_change_that_is_hard_to_see_is_marked(old, new, removed, added, notes):
    view = diff(old, new)
    assert changed_words(view, "-") == removed
    assert changed_words(view, "+") == added
    assert view["notes"] == notes


def test_words_are_marked_when_a_line_is_added_too():
    view = diff("We sold 1074 units in May.", "We sold 1047 units in May.\nGood.")
    assert changed_words(view, "-") == ["1074"]


def test_unlike_lines_have_no_marks():
    assert changed_words(diff("one two three four five", "six seven eight nine ten"), "+") == []


def test_a_change_inside_a_secret_shows_but_the_secret_does_not():
    view = diff(f"key = '{TOKEN}'", f"key = '{OTHER_TOKEN}'")
    assert view["notes"] == ["A masked part changes."]
    assert changed_words(view, "+") == ["[redacted]"]
    assert "ghp_" not in all_text(view)


def test_a_secret_that_stays_is_not_marked():
    view = diff(f"a = 1; key = '{TOKEN}'", f"a = 2; key = '{TOKEN}'")
    assert view["notes"] == []
    assert changed_words(view, "+") == ["2"]


def test_a_key_of_several_lines_is_masked_on_each():
    view = diff(KEY.format(BASE64, BASE64), KEY.format(BASE64, BASE64[::-1]))
    assert view["notes"] == ["A masked part changes."]
    assert view["added"] == 1
    assert BASE64[:12] not in all_text(view)


def test_unchanged_lines_far_from_a_change_are_folded():
    old = "".join(f"line {number}\n" for number in range(1, 61))
    blocks = diff(old, old.replace("line 40", "line forty"))["blocks"]
    assert [len(block["lines"]) for block in blocks] == [37, 2, 1, 1, 2, 18]
    assert [len(block["lines"]) for block in blocks if block.get("is_folded")] == [37, 18]


@pytest.mark.parametrize(
    "unit",
    ["line {} of the report\n", "word{} ", "alike\nalike too\n"],
    ids=["lines", "one", "alike"],
)
def test_a_few_changes_in_a_megabyte_are_found(unit):
    pieces = [unit.format(number) for number in range(1_000_000 // (len(unit) + 3))]
    old = "".join(pieces)
    for at in (1000, 20_000, 30_000):
        pieces[at] = "new " + pieces[at]
    view = diff(old, "".join(pieces))
    assert [words.strip() for words in changed_words(view, "+")] == ["new"] * 3
    assert changed_words(view, "-") == []


def test_two_unlike_megabytes_are_kept_whole():
    chance = random.Random(0)
    old, new = ("\n".join(chance.choices(["yes", "no"], k=280_000)) for _ in range(2))
    view = diff(old, new)
    assert side(view, "-") == lines(old)
    assert side(view, "+") == lines(new)


@dataclasses.dataclass
class Replacement:
    old_string: str
    new_string: str
    replace_all: bool = False


@pytest.mark.parametrize("kind", [Replacement, lambda *it: dataclasses.asdict(Replacement(*it))])
def test_each_of_a_list_of_edits_is_a_diff_with_its_other_members(kind):
    edits = [kind("a 1", "a 2"), kind(f"key = '{TOKEN}'", f"key = '{OTHER_TOKEN}'", True)]
    first, second = view_of("multi_edit", edits=edits)["views"]
    assert changed_words(first, "+") == ["2"]
    assert second["title"] == "Edit 2 of 2, replace_all: true"
    assert second["notes"] == ["A masked part changes."]


class Removal(Replacement):
    pass


@pytest.mark.parametrize(
    "edits",
    [
        [Replacement("a", "b"), Removal("a", "b")],
        [{"old": "a", "new": "b", "__class__": "Removal"}],
    ],
)
def test_an_edits_class_is_named_unless_all_share_it(edits):
    assert "__class__: Removal" in view_of("multi_edit", edits=edits)["views"][-1]["title"]


def test_a_list_with_anything_else_is_json():
    view = view_of("multi_edit", edits=[{"old": "a", "new": "b"}, {"delete": "c"}])
    assert view["language"] == "json"


UNIFIED = """\
diff --git a/q.sql b/q.sql
--- a/q.sql
+++ b/q.sql
@@ -1,2 +1,2 @@
 select 1;
--- 1074 rows
+++ 1047 rows
@@ -9 +9 @@
-a
+b
\\ No newline at end of file
--- a/old.txt
+++ /dev/null
@@ -1 +0,0 @@
-gone
"""
APPLY_PATCH = """\
*** Begin Patch
*** Update File: report.md
@@ Sales
-Sold 1074 units
+Sold 1047 units
*** Delete File: data.csv
*** End Patch
"""


@pytest.mark.parametrize("patch", [UNIFIED, APPLY_PATCH])
def test_a_patch_keeps_every_line(patch):
    blocks = view_of("apply", input=patch)["blocks"]
    signed = [it["sign"].strip("@") + "".join(line) for it in blocks for line in it["lines"]]
    assert signed == lines(patch)


def test_a_removed_comment_is_not_taken_for_a_files_heading():
    view = view_of("apply", patch=UNIFIED)
    assert side(view, "-") == ["select 1;", "-- 1074 rows", "a", "gone"]
    assert view["title"] == "q.sql, old.txt (deleted)"


def test_a_patch_has_its_words_marked_and_its_files_named():
    view = view_of("apply", patch=APPLY_PATCH)
    assert changed_words(view, "+") == ["1047"]
    assert view["title"] == "report.md, data.csv (deleted)"


@pytest.mark.parametrize(
    ("patch", "title"),
    [
        ("--- a/x\n+++ b/x\n@@ -1,9 +1,9 @@\n-a\n+b\n--- a/y\n+++ b/y\n@@ -1 +1 @@\n-a\n", "x, y"),
        ("diff --git a/x b/x\ndeleted file mode 100644\n" + UNIFIED, "x (deleted), q.sql, old"),
        ("diff --git a/x b/y\nrename from x\nrename to y\n", "y (new name)"),
    ],
    ids=["miscounted", "deleted", "renamed"],
)
def test_the_title_leaves_out_no_file(patch, title):
    assert view_of("apply", patch=patch)["title"].startswith(title)


LIKE_A_PATCH = "diff --git a b\n" + " echo\n" * 3 + " rm -r data\n" + " echo\n" * 3


def test_a_command_that_begins_like_a_patch_is_shown_as_a_command():
    assert view_of("shell", command=LIKE_A_PATCH)["language"] == "bash"
    assert view_of("apply_patch", command=APPLY_PATCH)["kind"] == "diff"


def test_no_line_of_a_patch_is_folded_as_unchanged():
    blocks = view_of("send_mail", body=LIKE_A_PATCH)["blocks"]
    assert [block for block in blocks if block.get("is_folded")] == []


def test_a_secret_in_a_patch_is_masked():
    view = view_of("apply", diff=f"@@\n-key = '{TOKEN}'\n+key = '{OTHER_TOKEN}'\n")
    assert view["notes"] == ["A masked part changes."]
    assert "ghp_" not in all_text(view)


def test_a_persons_edit_is_a_diff_and_the_views_are_of_the_edited_call():
    call = Shown("run_sql", {"sql": "DELETE FROM t WHERE a > 1", "limit": 5, "db": "a"})
    reply = call.whole({"sql": "DELETE FROM t WHERE a > 7", "limit": 6})
    sql, limit = reply["changes"]
    assert sql["names"] == ["sql"]
    assert changed_words(sql["view"], "+") == ["7"]
    assert changed_words(limit["view"], "+") == ["6"]
    assert ["number", "7"] in reply["arguments"][0]["view"]["tokens"]


def test_an_edit_of_a_secret_inside_a_dict_shows_as_a_change():
    call = Shown("connect", {"login": {"user": "a", "password": TOKEN}})
    reply = call.whole({"login": {"user": "a", "password": OTHER_TOKEN}})
    assert reply["changes"][0]["view"]["notes"] == ["A masked part changes."]
    assert "ghp_" not in all_text(reply)
