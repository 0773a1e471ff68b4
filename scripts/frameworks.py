"""Test each framework at the lowest version that its extra declares, and at the newest."""

import argparse
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.agents import EVERY_KIT
from tests.support.frameworks import DEFAULT

# Each group installs together both at its oldest and at its newest. The oldest of the first need
# `openai` 2 and `mcp` 1, and the second needs later ones. smolagents stands beside dreadnode
# because its MCP client needs the same, older, `mcp`. Each extra has what its tests need.
ENVIRONMENTS: dict[str, dict[str, list[str]]] = {
    "most": {
        "strands": ["strands-agents[openai]"],
        "langchain": ["langchain-openai"],
        "pydantic-ai": ["pydantic-ai-slim[mcp,openai]"],
        "google-adk": ["google-adk[mcp]"],
        "agent-framework": ["agent-framework-openai"],
        "llama-index": ["llama-index-llms-openai-like", "llama-index-tools-mcp"],
        "openai": [],
        "anthropic": [],
        "mcp": [],
        "fastmcp": [],
    },
    "claude": {
        "claude-agent-sdk": [],
        "openai-agents": [],
        "deepagents": ["langchain[mcp]", "langchain-openai"],
    },
    "dreadnode": {"dreadnode": [], "smolagents": ["smolagents[mcp,openai]"]},
    "crewai": {"crewai": []},
}
ONLY_FOR_OLDEST = {"most": ["langchain-mcp-adapters"]}
# Without --whole, the oldest releases get these tests, on one kind of agent each.
ESSENTIAL = "test_conformance or test_review or test_waiting or test_mcp or test_clients"
TOOLS = [
    "aiosmtpd",
    "hypothesis",
    "ipykernel",
    "joblib",
    "pytest",
    "pytest-timeout",
    "pytest-xdist",
    "trustme",
    "websockets",
]


def declared(extra: str) -> list[Requirement]:
    every = map(Requirement, metadata.requires("agentnotify-nb") or ())
    return [
        r
        for r in every
        if r.marker and "extra" in str(r.marker) and r.marker.evaluate({"extra": extra})
    ]


def uv(*words: object) -> str:
    command = [sys.executable, "-m", "uv", *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def versions(folder: Path, extra: str) -> list[str]:
    names = {requirement.name for requirement in declared(extra)}
    frozen = uv("pip", "freeze", "--python", folder).split()
    return [line for line in frozen if line.partition("==")[0] in names]


def test(folder: Path, extras: list[str], *options: str) -> None:
    print("===", *(version for extra in extras for version in versions(folder, extra)), flush=True)
    command = [folder / "bin" / "python", "-m", "pytest", "-q", "-n", "3", "--disable-warnings"]
    env = {**os.environ, "AGENTNOTIFY_TEST_FRAMEWORKS": " ".join([*extras, "mcp"])}
    subprocess.run([*command, *options, "tests/adapters"], env=env, check=True)


def essential_tests() -> list[str]:
    last = {kit.extra: kit for kit in EVERY_KIT}.values()
    others = (f"{kit.__name__}{end}" for kit in EVERY_KIT if kit not in last for end in "]-")
    return ["-k", f"({ESSENTIAL}) and not ({' or '.join(others)})"]


def check(name: str, is_whole: bool) -> None:
    folder, extras = Path(".cache", f"frameworks-{name}"), ENVIRONMENTS[name]
    install = ["pip", "install", "--quiet", "--python", folder, "-e", f".[{','.join(extras)}]"]
    install += [*TOOLS, *(package for needs in extras.values() for package in needs)]
    floors = (f"{r.name}{r.specifier}" for extra in extras for r in declared(extra))
    uv("venv", "--quiet", "--clear", "--python", sys.executable, folder)
    uv(*install, *ONLY_FOR_OLDEST.get(name, ()), *(each.replace(">=", "==") for each in floors))
    test(folder, list(extras), *([] if is_whole else essential_tests()))
    uv(*install, "--upgrade")
    test(folder, [each for each in extras if each not in DEFAULT.split()])  # See scripts/test.


if __name__ == "__main__":
    parser = argparse.ArgumentParser("scripts/frameworks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(ENVIRONMENTS)}")
    parser.add_argument("--whole", action="store_true", help="run every test on the oldest too")
    given = parser.parse_args()
    if unknown := set(given.names) - ENVIRONMENTS.keys():
        parser.error(f"There is no {unknown.pop()}. Choose from: {', '.join(ENVIRONMENTS)}.")
    try:
        for name in given.names or ENVIRONMENTS:
            check(name, given.whole)
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
