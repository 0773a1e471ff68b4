"""The short name that tells one run from another."""
# ruff: noqa: RUF001

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.runs.labels import label_of
from agentnotify_nb.core.runs.run import Run

pytestmark = pytest.mark.usefixtures("steering")


@pytest.fixture
def label(session):
    return lambda: label_of(Run(session, "implicit"))


def test_there_is_no_label_outside_a_run(label):
    assert label() == ""


def test_a_run_is_numbered_from_the_second_of_its_name(label):
    labels = []
    for name in ("doc 1", "doc 2"):
        with an.task(name), an.task("analyst", "Summarise\n   it"):
            labels.append(label())
    assert labels == ["doc 1 › analyst: Summarise it", "doc 2 › analyst (run 2): Summarise it"]


def test_a_label_is_short_and_shows_what_is_invisible(label):
    with an.task("a"), an.task("b"), an.task("c\u202e"), an.task("d" * 500, "e" * 5_000_000):
        assert label() == f"… › b › c\\u202e › {'d' * 39}…: {'e' * 47}…"


@pytest.mark.parametrize("before", [30, 470])
def test_a_secret_is_masked_before_the_prompt_is_cut(label, monkeypatch, before):
    monkeypatch.setenv("SHOP_API_KEY", secret := "zq81-made-up-7731-value-0092-long")
    with an.task("t", f"Use{' ' * before}{'x' * 8}{secret}"):
        assert "zq81" not in label()
