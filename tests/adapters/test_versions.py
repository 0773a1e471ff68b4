"""The oldest release of each framework, and what an older one gets."""

import re

import pytest

import agentnotify_nb as an
from agentnotify_nb.adapters import versions

from ..support import ROOT, manual
from ..support.agents import is_first_of_its_extra, kits_that


@pytest.mark.parametrize(("distribution", "floor"), versions.FLOORS.values())
def test_the_extra_and_the_manual_have_the_same_floor(distribution, floor):
    declared = re.findall(rf'"{distribution}>=([\d.]+)"', (ROOT / "pyproject.toml").read_text())
    assert set(declared) == {floor}
    assert f"`{distribution}` | {floor} |" in manual.page("docs/frameworks.md")


@kits_that(is_first_of_its_extra)
def test_an_older_release_is_refused_with_the_command_that_fixes_it(kit, monkeypatch):
    monkeypatch.setattr(versions, "installed_version", lambda distribution: "0.0.1")
    with pytest.raises(an.AgentNotifyError, match=r'0\.0\.1 is older than .* pip install "'):
        an.watch(kit.agent, ask=True)


@pytest.mark.parametrize("version", ["1.62", "1.62.0", "1.100.0", "2.0.0rc1", None])
def test_any_later_release_is_taken(monkeypatch, version):
    monkeypatch.setitem(versions.FLOORS, "strands", ("strands-agents", "1.62"))
    monkeypatch.setattr(versions, "installed_version", lambda distribution: version)
    assert versions.refuse_if_old("strands.agent.agent") is None
