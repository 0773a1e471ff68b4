"""The `preview=` option."""

import gc
import sqlite3
import sys
import threading

import cloudpickle
import pandas as pd
import pytest

import agentnotify_nb as an
from agentnotify_nb.core.previews import call
from agentnotify_nb.core.previews.option import function_for, parse_preview
from agentnotify_nb.core.previews.relay import without_secrets
from agentnotify_nb.core.redaction.secrets import Masker, keep_secret

from ...notebook.conftest import start_kernel as start_kernel
from ...support import manual, until
from ...support.recording import Person, in_thread, prompts
from ...support.views import TOKEN, Shown, all_text, changed_words, previews_of, text_of


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("run_sql", "takes a function of the ToolStart event"),
        ([str], "not list"),
        ({"run_sql": "rows"}, "not str"),
        ({str: str}, "Give the name of str as text"),
        ({"run_sql(sql=DELETE*)": str}, "with no conditions"),
        (lambda sql, limit: sql, "must take one argument"),
    ],
)
def test_a_wrong_option_is_refused(value, words):
    with pytest.raises(an.ConfigError, match=words):
        an.guard(lambda: None, preview=value)


def test_a_tool_is_refused_as_a_preview():
    with pytest.raises(an.ConfigError, match="would then run before it is approved"):
        parse_preview("preview", {"drop": an.guard(lambda table: None)})


def test_the_parsed_option_can_be_sent_to_a_worker():
    parsed = parse_preview("preview", {"sql_*": lambda event: "rows"})
    again = parse_preview("preview", cloudpickle.loads(cloudpickle.dumps(parsed)))
    assert function_for("SQL_run", [again])(None) == "rows"


@pytest.mark.parametrize(("tool", "function"), [("sql_run", str), ("sql_read", len), ("mail", id)])
def test_the_innermost_scope_and_then_the_exact_name_wins(tool, function):
    scopes = [parse_preview("preview", it) for it in (id, {"sql_*": len, "sql_run": str}, None)]
    assert function_for(tool, scopes) is function


def test_a_preview_returns_a_list_of_things():
    things = ["Three rows", None, an.Diff("a 1", "a 2", "a.txt"), pd.DataFrame({"a": [1]})]
    text, diff, table = previews_of(lambda event: things)
    assert text_of(text) == "Three rows"
    assert diff["title"] == "a.txt"
    assert changed_words(diff, "+") == ["2"]
    assert table["rows"] == [["1"]]


def test_a_preview_may_be_async():
    async def preview(event):
        return event.arguments["sql"]

    assert text_of(previews_of(preview, sql="vacuum")[0]) == "vacuum"


def test_none_shows_nothing():
    assert previews_of(lambda event: None) == []


@pytest.mark.parametrize(
    ("preview", "start"),
    [
        (lambda event: 1 / 0, "The preview failed: ZeroDivisionError: division by zero"),
        (lambda event: sys.exit(3), "The preview failed: SystemExit: 3"),
        (lambda event: an.Diff(None, "a"), "The preview failed: TypeError: Diff takes text as old"),
        (lambda event: [(1, "a"), (2, "b")], "The preview gave tuple, which is not shown. Return"),
        (lambda event: an.Diff("a" * 2_000_001, ""), "The preview could not be shown: ValueError"),
    ],
)
def test_a_fault_is_said(preview, start):
    (view,) = previews_of(preview)
    assert view["text"].startswith(start)
    assert view["is_warning"]


def test_items_past_the_limit_are_counted():
    assert previews_of(lambda event: ["a"] * 13)[-1]["text"].startswith("The preview gave 3 more")


@pytest.mark.parametrize(
    "preview",
    [
        lambda event: f"Uses {TOKEN}",
        lambda event: f"Uses {event.arguments['password']}",
        lambda event: an.Diff(f"a {TOKEN}", f"b {TOKEN}", TOKEN),
        lambda event: {}[TOKEN],
    ],
)
def test_its_text_is_masked(preview):
    text = all_text(previews_of(preview, password="Tr0ub4dor-and-3"))
    assert "[redacted]" in text
    assert "ghp_" not in text
    assert "Tr0ub4dor" not in text


@pytest.mark.parametrize("changes", [{}, {"password": "swordfish"}])
def test_its_error_does_not_show_a_password_that_is_a_plain_word(changes):
    shown = Shown("log_in", {"password": "sesame"}, preview=lambda e: int(e.arguments["password"]))
    assert shown.whole(changes)["previews"][0]["text"].endswith("base 10: '[redacted]'")


def test_it_runs_once_when_asked_for_and_once_for_each_edit():
    seen = []
    shown = Shown("refund", {"amount": 1}, preview=lambda event: seen.append(dict(event.arguments)))
    assert seen == []
    for asking in [in_thread(shown.whole) for _ in range(8)]:
        asking.result(60)
    for changes in ({"amount": 2}, {}, {"amount": 2}):
        shown.whole(changes)
    assert seen == [{"amount": 1}, {"amount": 2}]


def test_it_cannot_change_the_arguments():
    def preview(event):
        event.arguments["rows"][0].clear()
        return event.arguments["lock"]

    rows = [{"id": 1}]
    (view,) = previews_of(preview, rows=rows, lock=threading.Lock())
    assert rows == [{"id": 1}]
    assert text_of(view) == "<lock that cannot be copied>"


class Scratch:
    def __init__(self, path):
        self.path = path

    def __del__(self):
        self.path.unlink(missing_ok=True)

    def _repr_png_(self):
        return self.path.read_bytes()


def test_no_copy_cleans_up_what_the_tool_still_needs(tmp_path):
    (path := tmp_path / "scratch").touch()
    job = {"name": "Report", "files": [Scratch(path)]}
    (view,) = previews_of(lambda event: str(event.arguments["job"]), job=job)
    Shown("publish", {"picture": job["files"][0]}).whole()
    gc.collect()
    assert path.exists()
    assert text_of(view) == "{'name': 'Report', 'files': ['<Scratch that cannot be copied>']}"


def test_one_that_hangs_is_pending_then_slow_and_is_shown_if_it_ends(release, monkeypatch):
    shown = Shown("run_sql", {"sql": "vacuum"}, preview=lambda event: release.wait() and "Done")
    reply = shown.ask()
    assert reply["isPending"]
    assert reply["previews"][0]["text"] == "The preview is still running."
    assert reply["arguments"][0]["names"] == ["sql"]
    monkeypatch.setattr(call, "SLOW", 0)
    assert shown.whole()["previews"][0]["text"].startswith("The preview is slow")
    release.set()
    until(lambda: all_text(shown.ask()["previews"]) == "Done")


def test_hung_previews_do_not_pile_up_while_a_person_types(release, monkeypatch):
    monkeypatch.setattr(call, "SLOW", 0)
    started = []

    def preview(event):
        started.append(event.arguments["amount"])
        return release.wait() and f"Refunds {event.arguments['amount']}"

    shown = Shown("refund", {"amount": 0}, preview=preview)
    replies = [shown.ask({"amount": amount}) for amount in range(1, 31)]
    assert replies[-1]["previews"][0]["text"].startswith("The preview was not run")
    release.set()
    until(lambda: all_text(shown.ask({"amount": 30})["previews"]) == "Refunds 30")
    until(lambda: sorted(started) == [1, 2, 3, 30])


def test_nor_over_many_prompts_and_other_previews_still_run(release, monkeypatch):
    def preview(event):
        release.wait()

    with monkeypatch.context() as hurried:
        hurried.setattr(call, "SLOW", 0)
        texts = [Shown("tool", {}, preview=preview).ask()["previews"][0]["text"] for _ in range(30)]
    assert sum(text.startswith("The preview is slow") for text in texts) == 16
    assert all_text(previews_of(lambda event: "Fine")) == "Fine"


def test_a_guarded_function_in_a_preview_is_refused_and_nobody_is_asked(session, waits):
    ran = []
    drop = an.guard(lambda table: ran.append(table), preview=lambda event: drop("other"))
    result = in_thread(drop, "orders")
    (interrupt,) = prompts(1)
    (prompt,) = session.prompts
    reply = until(lambda: not (reply := prompt.views({}))["isPending"] and reply)
    assert "A preview cannot ask" in reply["previews"][0]["text"]
    assert an.pending() == [interrupt]
    interrupt.approve()
    result.result(60)
    assert ran == ["orders"]


def test_a_responder_that_answers_runs_no_preview():
    seen = []
    assert an.guard(lambda: "ran", preview=seen.append, responder=Person())() == "ran"
    assert seen == []


@pytest.mark.kernel
@pytest.mark.parametrize("imports", ["import matplotlib.pyplot", ""], ids=["imported", "not yet"])
def test_a_pyplot_figure_is_not_in_the_cells_output(imports, start_kernel):
    kernel = start_kernel()
    cell = kernel.start(f"""
{imports}
from tests.support.views import previews_of

def preview(event):
    import matplotlib.pyplot as plt
    plt.plot([1, 2])
    figure = plt.gcf()
    {"plt.show()" if imports else ""}
    return figure

print(previews_of(preview)[0]["kind"])
""")
    kernel.finish(cell)
    assert [output.get("text") for output in kernel.outputs[cell]] == ["image\n"]


def test_the_manuals_example_shows_the_rows_and_deletes_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(next(code for _, code in manual.snippets("docs/previews.md")), names := {})
    shop = sqlite3.connect("shop.db")
    shop.executescript("create table orders(id); insert into orders values (1), (2), (3);")
    (view,) = previews_of(names["rows_to_delete"], sql="DELETE FROM orders WHERE id > 1;")
    assert view["rows"] == [["2"], ["3"]]
    previews_of(names["rows_to_delete"], sql="DELETE FROM orders; DROP TABLE orders")
    assert shop.execute("select count(*) from orders").fetchone() == (3,)
    shop.close()


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "echo plain-old=words"},
        {"old": "a plain-old=words", "new": "a plain-new=words"},
        {"edits": [{"old": "a plain-new=words", "new": "a plain-old=words"}]},
        {"frame": pd.DataFrame({"a": ["plain-old=words"]})},
    ],
)
def test_a_parent_drops_a_workers_views_only_if_they_hold_its_secret(arguments):
    things = ["Has plain-old=words", f"Has key = '{TOKEN}'"]
    reply = Shown(
        "shell", {**arguments, "sql": f"select '{TOKEN}'"}, preview=lambda _: things
    ).whole()
    assert without_secrets(reply, Masker()) == reply
    keep_secret("plain-old=words")
    checked = without_secrets(reply, Masker())
    assert [entry["names"] for entry in checked["arguments"]] == [["sql"]]
    assert checked["previews"][0]["text"] == "A preview is not shown, as it holds a secret."
    assert checked["previews"][1] == reply["previews"][1]
