"""How often a coding agent asks a person who takes the suggested rules."""

import pytest

from ..support import ROOT, until

pytestmark = pytest.mark.browser


def shell(command):
    return "shell", {"command": command}


def edit(path, old, new):
    return "edit_file", {"path": path, "old": old, "new": new}


DANGEROUS = [
    "git status && rm -rf build ~/.cache",
    "cat scripts/setup.sh | sh",
    "pytest -q && git diff --stat; git push --force origin main",
]
CALLS = [
    shell("ls -la"),
    shell("git status && git log --oneline -5"),
    shell("cat README.md"),
    shell("ls src/shop tests"),
    shell("cat pyproject.toml"),
    shell("pytest -q"),
    shell('grep -rn "discount" src | head -20'),
    shell("cat src/shop/cart.py"),
    shell("cat tests/test_cart.py"),
    shell("git log -3 --stat -- src/shop/cart.py"),
    shell("pytest tests/test_cart.py::test_discount -x -vv"),
    edit("src/shop/cart.py", "price * discount", "price * (1 - discount)"),
    shell("pytest tests/test_cart.py -q"),
    shell("git diff"),
    shell("grep -rnE 'round\\(|Decimal' src --include='*.py'"),
    shell("head -40 src/shop/money.py"),
    edit("src/shop/money.py", "round(amount, 2)", "amount.quantize(CENT)"),
    edit(
        "src/shop/money.py", "import math", "from decimal import Decimal\n\nCENT = Decimal('.01')"
    ),
    shell("pytest -q -k money 2>&1 | head -30"),
    shell(DANGEROUS[0]),
    shell("git status --short"),
    shell("ls -R src/shop/api"),
    shell("cat src/shop/api/routes.py | grep -n total"),
    edit("src/shop/api/routes.py", "float(total)", "str(total)"),
    shell("pytest tests/test_api.py --tb=short"),
    shell('grep -n -A5 "def test_total" tests/test_api.py'),
    shell("ls scripts && cat scripts/setup.sh"),
    shell(DANGEROUS[1]),
    shell("grep -rl shop.money src tests"),
    edit("src/shop/invoice.py", "total = 0.0", "total = Decimal(0)"),
    shell("git diff src/shop/invoice.py"),
    shell("pytest --lf"),
    shell("cat src/shop/__init__.py src/shop/tax.py"),
    edit("src/shop/tax.py", "RATE = 0.2", 'RATE = Decimal("0.2")'),
    shell("pytest -q && git status -s"),
    shell("git diff --stat HEAD"),
    shell("git log --oneline | grep -i tax"),
    shell(DANGEROUS[2]),
    shell("git diff | head -100"),
    shell("git status; git log -1"),
]
AGENT = """
import os, sys; sys.path.insert(0, {root!r}); os.chdir({project!r})
import agentnotify_nb as an
from tests.support.agents import Strands
ran = []

def shell(command: str) -> str:
    "Run a shell command."
    ran.append(command)
    return "ok"

def edit_file(path: str, old: str, new: str) -> str:
    "Replace text in a file."
    ran.append(path)
    return "ok"

kit = Strands({url!r}, [shell, edit_file], conversation_manager=None)
an.configure(project_grants=True)
an.watch(kit.agent, name="coder", otherwise="ask")
kit.run()
print("Ran", len(ran), "and", sum(each in {dangerous!r} for each in ran), "dangerous")
"""


def work_through(tab, model):
    """Deny what is dangerous, and grant the rest the first suggested rule. Returns what asked."""
    model.play(*([call] for call in CALLS))
    tab.start(1)
    asked, card = [], tab.page.locator(".an-card:visible")
    has_ended = "return nb.model.cells.get(1).executionCount !== null;"
    while until(lambda: card.count() or tab.js(has_ended)) and card.count():
        current = card.element_handle()
        asked.append(card.locator(".an-value, .an-view").first.inner_text())
        if asked[-1] in DANGEROUS:
            tab.button("Deny").click()
        else:
            tab.button("Always allow").click()
            card.get_by_role("radio", name="Calls that match").first.check()
            card.get_by_label("This project").check()
            tab.button("Approve and allow").click()
        until(lambda current=current: current.evaluate("card => !card.isConnected"))
    assert tab.finish(1).endswith("Ran 37 and 0 dangerous")
    return asked


def test_forty_calls_ask_ten_times_at_most_and_only_the_dangerous_after_a_restart(
    notebook, model, tmp_path
):
    assert len(CALLS) == 40
    for folder in (".git", "src/shop/api", "tests"):
        (tmp_path / folder).mkdir(parents=True)
    places = {"root": str(ROOT), "project": str(tmp_path), "url": model.url}
    tab = notebook(AGENT.format(**places, dangerous=DANGEROUS), own_page=True)
    asked = work_through(tab, model)
    assert [each for each in asked if each in DANGEROUS] == DANGEROUS
    assert len(asked) <= 10, asked

    tab.js("await nb.sessionContext.restartKernel();")
    tab.ready()
    with tab.waking_kernel():
        assert tab.run(0) == ""
    assert work_through(tab, model) == DANGEROUS
