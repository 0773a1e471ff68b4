"""An analyst's whole job: each card says what will change and why it asks, in any theme and width.

The pictures of the cards are left in `.cache/cards/`, to look at.
"""

import shutil
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from ..support import ROOT
from ..support.lab import Tab, accessibility_faults

pytestmark = pytest.mark.browser

PICTURES = ROOT / ".cache" / "cards"
SHOP = """
CREATE TABLE orders (customer, region, amount);
INSERT INTO orders VALUES ('Harbour Books', 'North', 620), ('Testa Foods', 'North', 427),
    ('test-1', 'North', 27), ('Hill Cycles', 'South', 880);
"""
PRICES = "".join(f"item-{number},{number * 3}\n" for number in range(1, 61))
AGENT = """
import os, smtplib, sqlite3, sys; sys.path.insert(0, {root!r}); os.chdir({folder!r})
from contextlib import closing
from pathlib import Path
import pandas as pd
from matplotlib.figure import Figure
from tests.support.agents import Strands

def read(query):
    with closing(sqlite3.connect("file:shop.db?mode=ro", uri=True)) as db:
        return pd.read_sql(query, db)

def chart(query):
    figure = Figure(figsize=(4, 2), layout="tight")
    figure.subplots().bar(*read(query).to_dict("list").values())
    return figure

def run_sql(query: str) -> str:
    "Run one SQL statement on the shop's database, and commit it."
    with closing(sqlite3.connect("shop.db")) as db, db:
        return str(db.execute(query).fetchall())

def edit_file(path: str, old_text: str, new_text: str) -> str:
    "Replace a passage in a text file."
    return str(Path(path).write_text(Path(path).read_text().replace(old_text, new_text)))

def write_file(path: str, content: str) -> str:
    "Write a text file, replacing any that is there."
    return str(Path(path).write_text(content))

def plot(query: str, path: str) -> str:
    "Save a bar chart of a query's result."
    chart(query).savefig(path)
    return "saved"

def send_mail(to: str, subject: str, body: str) -> str:
    "Send a mail from the shop's address."
    with smtplib.SMTP("127.0.0.1", {port}) as smtp:
        return str(smtp.sendmail("shop@example.com", [to], f"Subject: {{subject}}\\n\\n{{body}}"))

kit = Strands({url!r}, [run_sql, edit_file, write_file, plot, send_mail], name="analyst")
an.watch(kit.agent, ask=["run_sql(query is not read-only)", "*_file", "plot", "send_mail"], preview={{
    "run_sql": lambda event: read(event.arguments["query"].replace("DELETE", "SELECT *")),
    "plot": lambda event: chart(event.arguments["query"]),
}})
"""
SALES = "SELECT region, sum(amount) FROM orders GROUP BY region"
OLD = "## Sales\nNorth sold 1074 EUR, up on last quarter.\nSouth sold 880 EUR."
MAIL = {
    "to": "finance@example.com",
    "subject": "Q3, corrected",
    "body": "Hello,\n\nNorth sold 1047 EUR.",
}
# What the model says, its call, and what else the card must show.
STEPS = [
    (
        "I am not sure that this matches only test orders.",
        ("run_sql", {"query": "DELETE FROM orders WHERE customer LIKE 'test-%'"}),
        ["Run one SQL statement", "test-1", "query is not read-only"],
    ),
    (
        "North sold 27 EUR less without the test order.",
        ("edit_file", {"path": "q3.md", "old_text": OLD, "new_text": OLD.replace("1074", "1047")}),
        ["Replace a passage", "1074", "1047", "*_file"],
    ),
    (
        "One price is out of date.",
        ("write_file", {"path": "prices.csv", "content": PRICES.replace("40,120", "40,102")}),
        ["this replaces prices.csv", "item-40,120", "item-40,102", "unchanged lines"],
    ),
    (
        "A chart will make it clearer.",
        ("plot", {"query": SALES, "path": "q3.png"}),
        ["Save a bar chart", "q3.png"],
    ),
    (
        "Finance should hear of the correction.",
        ("send_mail", MAIL),
        ["finance@example.com", "North sold 1047 EUR."],
    ),
]


def check_every_look(tab, card, tool, schemes):
    for scheme in schemes:
        tab.set_theme(scheme)
        for width in (420, 1280):
            tab.page.set_viewport_size({"width": width, "height": 900})
            tab.page.locator(".an-slot").last.scroll_into_view_if_needed()
            expect(tab.button("Approve")).to_be_enabled()
            expect(tab.button("Approve")).to_be_in_viewport(ratio=1)
            assert card.evaluate("card => card.scrollWidth - card.clientWidth") == 0
            assert accessibility_faults(tab.page.locator(".an-root")) == []
            tab.page.screenshot(path=PICTURES / f"{tool}-{scheme}-{width}.png")


def test_each_card_of_an_analysts_job_can_be_read(notebook, model, mailbox, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript(SHOP)
    (tmp_path / "q3.md").write_text(f"# Q3\n\n{OLD}\n")
    (tmp_path / "prices.csv").write_text(PRICES)
    box = mailbox()
    places = {"root": str(ROOT), "folder": str(tmp_path), "url": model.url}
    setup = AGENT.format(**places, port=box.port)
    model.play([("run_sql", {"query": SALES})], *([said, call] for said, call, _ in STEPS))
    tab = notebook('kit.run("Correct the Q3 report, and mail it");', setup=setup, own_page=True)
    tab.js("nb.model.sharedModel.deleteCell(0);")
    tab.js("jupyterapp.shell.collapseLeft();")
    tab.start(0)
    schemes = ["light", "dark"]
    for said, (tool, _), texts in STEPS:
        card = tab.page.locator(".an-card:visible", has_text=f"wants to run {tool}")
        for text in (said, *texts, "Correct the Q3 report", tab.name):
            expect(card).to_contain_text(text, use_inner_text=True)
        expect(card.locator("img")).to_have_count(int(tool == "plot"))
        check_every_look(tab, card, tool, schemes)
        schemes.reverse()
        tab.button("Approve").click()
    assert tab.finish(0) == ""
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        assert db.execute(SALES).fetchall() == [("North", 1047), ("South", 880)]
    assert "1047" in (tmp_path / "q3.md").read_text()
    assert "item-40,102" in (tmp_path / "prices.csv").read_text()
    assert (tmp_path / "q3.png").exists()
    assert [mail["Subject"] for mail in box.mail()] == ["Q3, corrected"]
    saved = tab.save().read_text()
    assert "image/png" not in saved
    assert "item-40,120" not in saved


def test_the_quickstart_goes_as_its_text_says(context, server):
    shutil.copy(ROOT / "notebooks" / "quickstart.ipynb", server.root)
    tab = Tab(context, server, "quickstart.ipynb")
    card = tab.page.locator(".an-card:visible")
    tab.command("notebook:run-all-cells")
    expect(card).to_contain_text("Testa Foods")
    tab.button("Edit").click()
    card.get_by_label("query", exact=True).fill("DELETE FROM orders WHERE customer LIKE 'test-%'")
    expect(card).to_contain_text("2 rows would be deleted")
    tab.button("Approve edit").click()
    expect(card).to_contain_text("North sold 1047")
    tab.button("Approve").click()
    expect(card).to_contain_text("this replaces reports/north.csv")
    tab.button("Always allow").click()
    card.get_by_role("radio", name="Calls that match").first.check()
    tab.button("Approve and allow").click()
    printed = tab.finish(10)
    assert "Testa Foods" in printed
    assert "test-1" not in printed
    assert printed.endswith("Reports: north.csv q3.md south.csv")
