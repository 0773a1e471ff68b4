"""No frame of a stream may show what the whole text masks."""

import random
import re

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.redaction.copies import TEXT_LIMIT, redact
from agentnotify_nb.core.redaction.secrets import MASK, Masker, keep_secret
from agentnotify_nb.core.redaction.streams import StreamedText
from benchmarks.masking.scoring import TUNED, read

KEY = "sk-proj-Zq7Lk2Xv9Jw4Tp8Qz3Vk6Wj5Rb1Tn0Gm"
BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
AWKWARD = [
    f"Use {KEY} for that.",
    f"密钥。{KEY}。请保管好",
    "Set password=Tr0ub4dor&3 and go on.",
    'The config has "password": "purple horse battery staple" in it.',
    "password: purple horse battery staple\nuser: bob",
    f"-----BEGIN PRIVATE KEY-----\n{BODY}\n{BODY[::-1]}\nq7Zx2K==\n-----END PRIVATE KEY-----",
    f"-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: 2\n\n{BODY}\nq7Zx2K==\n=Ab3d\n-----END PGP",
    "api_key: |\n  abc\n  Zq7Lk2Xv9Jw4Tp8Qz3Vk6Wj5\nnext: 1",
    "mysql -u root -p'first line\nsecond line' shop",
    "sshpass -p '\nxDytZjz' ssh web1",
    "echo hunter2-blue | sudo -S reboot",
    "password,name\nblue horse-7 Xq9,bob\n",
    "INSERT INTO users (name, password) VALUES\n\n('bob', 'blue horse-7 Xq9');",
    "Open postgres://bob:s3cr3t-Xy@db.example/shop now",
    "root:pässw0rd-Xy@tcp(db:3306)/shop",
]
PROSE = ["", "Here it is:\n\n", "I read the file.\n```\n", "First, the key point.\n\n"]
ENDINGS = ["", "\n", "\n```\n\nThat's all.", " and that is all.\n"]


def frames(text, sizes):
    stream, at = StreamedText(Masker(), TEXT_LIMIT), 0
    while at < len(text):
        stream.add(text[at : (at := at + next(sizes))])
        yield stream.masked(), stream.settled


def one_by_one():
    return iter(lambda: 1, None)


def leaks(text, sizes):
    """The frames that show a character which the whole text masks."""
    secret = {at for span in Masker().spans(text) for at in range(*span)}
    for shown, settled in frames(text, sizes):
        harmless = iter(char for at, char in enumerate(text[:settled]) if at not in secret)
        if not all(char in harmless for char in shown.replace(MASK, "")):
            yield shown


def last_frame(text):
    return list(frames(text, one_by_one()))[-1][0]


@pytest.mark.parametrize("text", AWKWARD)
def test_no_frame_shows_any_of_a_secret(text):
    assert Masker().spans(text) != []
    assert list(leaks(text, one_by_one())) == []


@pytest.mark.parametrize("seed", range(3))
def test_no_frame_shows_any_of_a_labelled_secret_however_it_is_split(seed):
    chance = random.Random(seed)
    texts = [each.arguments.get("text") for each in read(TUNED) if each.is_secret]
    texts = [text for text in texts if isinstance(text, str)] + AWKWARD
    assert len(texts) > 300
    for text in texts:
        parts = chance.choice(PROSE), text, chance.choice(ENDINGS), chance.choice(["", *AWKWARD])
        sizes = iter(lambda: chance.choice([1, 2, 3, 5, 8, 30]), None)
        assert list(leaks("".join(parts), sizes)) == []


@pytest.mark.parametrize(
    "secret", ["plain words that open the door", "a b\nc d e", "开门的咒语在这里"]
)
def test_a_known_value_is_held_back_from_its_first_character(secret):
    keep_secret(secret)
    text = f"So: {secret} it is. "
    assert list(leaks(text, one_by_one())) == []
    assert last_frame(text) == f"So: {MASK} it is. "


def test_text_that_only_began_like_a_known_value_is_released():
    keep_secret("plain words that open the door")
    assert last_frame("In plain words, no. ") == "In plain words, no. "


def test_a_value_that_was_secret_earlier_in_the_text_is_masked_as_in_the_event():
    text = 'password="blue horse-7 Xq9"\n\nSo type blue horse-7 Xq9 there.\n'
    assert [shown for shown, _ in frames(text, one_by_one()) if "blue" in shown] == []
    assert last_frame(text) == redact(an.GenerationEnd(content=text), Masker()).content


def test_a_secret_that_is_learned_later_is_masked_in_what_was_shown():
    stream = StreamedText(Masker(), TEXT_LIMIT)
    stream.add("Say swordfish twice ")
    assert stream.masked() == "Say swordfish twice "
    keep_secret("swordfish")
    assert stream.masked() == f"Say {MASK} twice "


def test_with_a_pattern_of_the_users_only_whole_lines_are_shown():
    an.configure(redact=[r"ACME \d{4} \d{4}"])
    text = "Card ACME 1234 5678 works.\nAnd so"
    assert list(leaks(text, one_by_one())) == []
    assert last_frame(text) == f"Card {MASK} works.\n"


@pytest.mark.parametrize("pattern", [r"<<[^>]+>>", r"<<[\s\S]+>>", re.compile("<<.+>>", re.DOTALL)])
def test_with_a_pattern_that_may_span_lines_nothing_is_shown(pattern):
    an.configure(redact=[pattern])
    assert {shown for shown, _ in frames("a <<b\nc\nd>> e\n", one_by_one())} == {""}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("The report is rea", "The report is "),
        ("报告已经写好了", "报告已经写好了"),
        ("The key point is this.\nAnd then", "The key point is this.\n"),
        (f"-----BEGIN PRIVATE KEY-----\n{BODY}\n-----END PRIVATE KEY-----\nDone.\n", None),
        ("broken \ud800 text ", "broken \\ud800 text "),
    ],
)
def test_harmless_text_is_shown_as_it_comes(text, shown):
    assert last_frame(text) == (shown or Masker().mask(text))


def test_a_stream_shows_as_much_as_its_event_keeps():
    text = "word " * 10_000
    stream = StreamedText(Masker(), TEXT_LIMIT)
    for piece in re.findall(".{5}", text):
        stream.add(piece)
    kept = redact(an.GenerationEnd(content=text), Masker()).content
    assert kept == f"{stream.masked()}… (46,000 more characters)"
    assert sum(map(len, stream._pieces)) < 15_000


def test_a_secret_across_the_limit_is_masked():
    text = f"{'word ' * 798}{KEY} and more "
    assert [shown for shown, _ in frames(text, iter(lambda: 7, None)) if "sk-" in shown] == []
