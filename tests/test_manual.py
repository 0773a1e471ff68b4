"""Every snippet of the README and the manual runs, and every link in them leads somewhere."""

import json
import os
import re

import pytest

import agentnotify_nb as an
from agentnotify_nb.config.settings import load
from agentnotify_nb.inbox.client import open_prompts

from .notebook.conftest import start_kernel as start_kernel
from .support import ROOT, manual, until
from .support.recording import agentnotify, running

PAGES = [
    str(path.relative_to(ROOT)) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
]
# tests/adapters/test_manual.py runs that page's, each in its framework's environment.
WITH_CODE = [page for page in PAGES if any(manual.snippets(page)) and page != "docs/frameworks.md"]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", manual.page(page))


@pytest.mark.parametrize("page", WITH_CODE)
def test_a_pages_python_runs_in_a_notebook(page, start_kernel, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    kernel = start_kernel()
    if page == "README.md":
        kernel.run(
            f"from tests.support.agents import Strands; agent = Strands({model.url!r}).agent"
        )
    for _, code in manual.snippets(page):
        cell = kernel.start(code, allow_stdin=False)
        kernel.finish(cell)
        assert [output for output in kernel.outputs[cell] if "ename" in output] == []


@pytest.mark.parametrize(
    "text", [text for page in PAGES for text in blocks(page, "json") if '"event":' not in text]
)
def test_a_config_loads(text, monkeypatch):
    made_up = {
        "URL": "https://example.com/made-up",
        "BOT": "xoxb-1",
        "APP": "xapp-1",
        "DISCORD": "json://example.com",
    }
    for name in re.findall(r"\$\{(\w+)\}", text):
        kinds = [value for kind, value in made_up.items() if f"_{kind}" in name]
        monkeypatch.setenv(name, kinds[-1] if kinds else "made-up")
    assert load(json.loads(text)).backends


def test_the_webhook_body_has_the_real_keys():
    shown = json.loads(blocks("docs/channels/webhook.md", "json")[1])
    real = an.WebhookNotificationBackend("https://example.com")._build_payload(an.AgentEnd(), "")
    assert (shown.keys() == real.keys(), shown["data"].keys() <= real["data"].keys()) == (
        True,
        True,
    )


def test_the_commands_work_on_a_waiting_script():
    lines = [line for page in PAGES for text in blocks(page, "sh") for line in text.splitlines()]
    commands = [
        line.partition(" > ")[0].split()[1:] for line in lines if line.startswith("agentnotify ")
    ]
    with running("an.guard(lambda path: print(path), unattended='wait')('a')") as script:
        ticket = until(open_prompts)[0].ticket
        for words in commands:
            done = agentnotify(
                *(ticket if re.fullmatch("[0-9a-f]{12}", word) else word for word in words)
            )
            assert (done.returncode, done.stderr) == (0, "")
        assert script.communicate()[0] == "old.csv\n"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", manual.page(page)):
        path = os.path.normpath((ROOT / page).parent / target) if target else ROOT / page
        assert os.path.exists(path), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", manual.page(path))
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_the_files_that_the_architecture_page_names_exist():
    named = set(re.findall(r"`([\w/]+(?:\.py|\.js|/))`", manual.page("docs/architecture.md")))
    folders = ("agentnotify_nb", "tests", "docs", "scripts")
    paths = [path for folder in folders for path in [ROOT / folder, *(ROOT / folder).rglob("*")]]
    existing = "\n".join(f"{path.as_posix()}{'/' * path.is_dir()}" for path in paths) + "\n"
    assert len(named) > 50
    assert [name for name in named if f"/{name}\n" not in existing] == []
