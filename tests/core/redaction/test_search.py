"""Secrets as files and commands hold them."""

import sys

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.redaction import values
from agentnotify_nb.core.redaction.rules import RedactRules
from agentnotify_nb.core.redaction.search import Search
from agentnotify_nb.core.redaction.secrets import Masker
from benchmarks.masking import scoring, texts

S = "Xk9mQ2vLp7Zr"


@pytest.mark.parametrize(
    "text",
    [
        *(f"aws_secret_access_key = {S}", f"api_key = {S}", f"password = {S}\r\n"),
        *(f"  password = {S}", f'DB_PASSWORD="my {S} phrase"', f"DB_PASSWORD_PROD={S}"),
        *(f"SECRET_KEY='django-insecure-a&b{S}'", f"SECRET_KEY_BASE={S}", f"DB_PASS={S}"),
        *(f"MYSQL_PWD={S}", f"Server=h;Uid=sa;Pwd={S};", f"AccountName=a;AccountKey={S}==;"),
        *(f"curl -X POST \\\n  -u me:{S} http://h", f"curl --user=me:{S} http://h"),
        *(f"mysql -uroot -p{S}", f"redis-cli -a {S} ping", f'os.environ["API_KEY"] = "{S}"'),
        *(f"Authorization: ApiKey {S}", f"glpat-{S}_{S}", f"İİİİ password={S}"),
        f"SECRET_KEY=a1#b(c&next={S}",
        pytest.param(f"AWS_SESSION_TOKEN={S * 75}", id="a long token"),
        f"key: |\n  -----BEGIN PRIVATE KEY-----\n  {S * 5}\n  {S}\n  -----END PRIVATE KEY-----",
        f'{{"credentials": {{"password": "Xk9m", "id": "{S}"}}}}',
    ],
)
def test_it_reaches_neither_the_journal_nor_a_webhook(text, receiver):
    an.configure(notifications=an.WebhookNotificationBackend(receiver.url, events="tool_started"))
    an.guard(lambda text: None, ask=False)(text)
    assert an.flush()
    (body,) = receiver.bodies()
    assert S[:4] not in str(body)
    assert S[:4] not in str(an.history())


@pytest.mark.parametrize("unit", texts.HOSTILE)
def test_the_work_on_hostile_text_grows_in_step_with_it(unit, monkeypatch):
    """Counts calls, which a time cannot do steadily. The benchmark times the patterns themselves."""
    monkeypatch.setattr("agentnotify_nb.core.redaction.assignments.LONGEST_SECRET", 200)

    def calls(size):
        count = 0

        def note(*_):
            nonlocal count
            count += 1

        before = sys.getprofile()
        sys.setprofile(note)
        try:
            Masker().mask(texts.hostile(unit, size), review=True)
        finally:
            sys.setprofile(before)
        return count

    Masker().mask(texts.hostile(unit, 2000), review=True)  # Compiles the patterns.
    assert calls(2000) < 2.5 * calls(1000)


def test_the_fast_check_passes_no_text_that_holds_a_secret():
    search = Search(RedactRules.parse("ssn"))
    examples = [each.arguments.get("text", "") for each in scoring.read(scoring.TUNED)]
    for text in (*examples, "ssn=123456789", "call_AKIA" + "A1B2" * 4):
        search.is_clean(values.regex(r"\d").sub("7", text))  # Its form is remembered.
        assert not (search.is_clean(text) and search.spans(text)), text


@pytest.mark.parametrize(
    "text", [f"密钥是sk-proj-{S}{S[::-1]}Tn0Gm好", f"运行mysql -u root -p{S} 好"]
)
def test_a_secret_is_found_in_a_script_that_has_no_spaces(text):
    assert S not in Masker().mask(text)


@pytest.mark.parametrize("end", ["", "; x", "; xy", "; [x"])
def test_a_setter_that_starts_the_text_is_masked_however_the_text_ends(end):
    assert "sHUPt683" not in Masker().mask(f'dataSource.setPassword("sHUPt683 a b ITjw"){end}')
