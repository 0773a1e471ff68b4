"""JupyterHub users who share a Unix account get a state folder each."""

import getpass

import pytest

from agentnotify_nb.core.origin import user_name
from agentnotify_nb.journal.paths import Home


@pytest.fixture
def root_for(monkeypatch):
    def root_for(user):
        monkeypatch.setenv("JUPYTERHUB_USER", user)
        return Home().root

    return root_for


def test_off_a_hub_nothing_is_written(home):
    assert Home().root == home
    assert not home.exists()
    assert user_name() == getpass.getuser()


def test_the_first_user_keeps_the_folder_and_shares_it_with_their_own_shell(root_for, home):
    assert root_for("user-a") == home
    assert root_for("user-b") == home / "hub-users" / "@user-b"
    assert root_for("user-a") == home
    assert root_for("") == home


def test_any_name_gets_one_folder_of_its_own(root_for, home):
    root_for("user-a")
    names = ["..", "../user-a", "a/b", "a%2Fb", "a\\b", "é@example.com", "user-a "]
    roots = set(map(root_for, names))
    assert len(roots) == len(names)
    assert {root.resolve().parent for root in roots} == {home.resolve() / "hub-users"}


def test_a_child_that_is_given_the_users_own_folder_keeps_it(root_for, monkeypatch):
    root_for("user-a")
    own = root_for("user-b")
    monkeypatch.setenv("AGENTNOTIFY_HOME", str(own))
    assert root_for("user-b") == own


def test_a_journal_folder_is_taken_as_named(root_for, home):
    root_for("user-a")
    root_for("user-b")
    assert Home(home).root == home


def test_a_folder_that_cannot_be_made_raises_nothing(root_for, home):
    home.touch()
    assert root_for("user-a") == home
