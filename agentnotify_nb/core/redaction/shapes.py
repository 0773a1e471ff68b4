"""Finding secrets by their own shape: vendors' keys, private keys, and passwords in addresses."""

import string
from collections.abc import Iterator
from itertools import groupby

from .values import Look, Span, continues_word, look_of, regex

# A digit is written \d, because `Search` takes texts that differ only in digits to be alike.
_VENDOR_KEYS = (
    r"sk-[\w-]{20,400}",  # OpenAI, Anthropic and those who follow them.
    r"A[KS]IA[A-Z0-9]{16}\b",  # AWS
    r"ABSK[A-Za-z0-9+/]{40,400}={0,2}",
    r"bedrock-api-key-[A-Za-z0-9+/]{28,8000}={0,2}",
    r"ghs_[\w.-]{30,2000}(?<!\.)",  # GitHub. An installation's token holds a JWT.
    r"gh[pour]_\w{30,255}",
    r"github_pat_\w{30,255}",
    r"gl(?:pat|dt|rtr?|cbt|ptt|ft|imt|agent|oas|soat|ffct|wt)-[\w-]{20,300}(?:\.[a-z\d]{2,12}){0,2}",
    r"GR\d{7}[\w-]{20,100}",  # GitLab
    r"AIza[\w-]{35,100}",  # Google
    r"AQ\.[\w-]{30,400}",
    r"GOCSPX-[\w-]{20,100}",
    r"ya\d\d\.[\w.-]{20,4000}(?<!\.)",
    r"1//0[\w-]{30,400}",
    r"hf_(?:(?:oauth|jwt)_[\w.-]{20,4000}(?<!\.)|[A-Za-z0-9]{20,200})",  # Hugging Face
    r"api_org_[A-Za-z0-9]{30,100}",
    r"x(?:oxe\.x)?(?:ox[abcdeoprs]|app|wfp)-[\w%+/=-]{10,400}",  # Slack
    r"sk_(?:live|test|org)_\w{16,300}",  # Stripe
    r"rk_(?:live|test)_\w{16,300}",
    r"whsec_[A-Za-z0-9+/=-]{20,200}",
    r"eyJ[\w-]{8,1000}\.eyJ[\w-]{8,6000}\.[\w-]{8,1000}",  # A JWT.
    r"npm_[A-Za-z0-9]{36,100}",
    r"pypi-AgE[\w-]{40,1000}",
    r"SG\.[\w-]{16,32}\.[\w-]{16,64}",  # SendGrid
    r"hv[sbr]\.[\w-]{20,400}",  # Vault
    r"AGE-SECRET-KEY-\d[A-Z0-9]{50,100}",
    r"dapi[\da-f]{32}(?:-\d)?",  # Databricks
    r"do[por]_v\d_[\da-f]{64}",  # DigitalOcean
    r"shp(?:at|ca|pa|ss)_[\da-f]{32}",  # Shopify
    r"sq[apu]_[\da-f]{40}",  # SonarQube
    r"dckr_pat_[\w-]{20,100}",
    r"tskey-[a-z]{1,10}-[\w-]{20,100}",  # Tailscale
    r"lsv\d_[a-z]{2}_\w{30,100}",  # LangSmith
    r"sb_secret_[\w-]{20,100}",  # Supabase
    *(
        rf"{prefix}[A-Za-z0-9]{{30,200}}"
        for prefix in ("gsk_", "xai-", "pplx-", r"r\d_", "tvly-(?:dev-|prod-)?", "lin_api_", "ntn_")
    ),
)
# Grouped by first character, since `re` tries each alternative at each position.
_VENDOR_KEY = "|".join(
    f"{first}(?:{'|'.join(key[1:] for key in keys)})"
    for first, keys in groupby(sorted(_VENDOR_KEYS), key=lambda key: key[0])
)
_EXAMPLE = r"(?i)x{8}|example|your[_-]|[_-]here$"
# Between the lines of a key, which may be indented, or be one or many strings in a program.
_BREAK = r"""(?:[\s"']|\\{1,2}[rn]|\+\r?\n(?=[ \t])){1,80}"""
_BASE64 = r"[A-Za-z0-9+/=]"
_PRIVATE_KEY = rf"""(?x) PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
    (?: {_BREAK} [A-Z][\w-]{{1,20}}:[ ][^\n\\]{{1,100}}(?=[\n\\]) ){{0,4}} {_BREAK}
    ( {_BASE64}{{16,8192}} (?: {_BREAK} {_BASE64}{{32,8192}} ){{0,200}}
      (?: (?: {_BREAK} {_BASE64}{{1,31}} ){{1,2}} (?= (?:{_BREAK})? -----END ) )? )"""
_PASSWORD = r"""[^\s/"'`<>]{1,256}"""
# In `https://evil.example:443#@good.example` there is no password, and a mask would hide the host.
_USER = r"""://[^\s/:?#"'`]{0,256}:(?!\d*[/?#\\])"""
_LOGIN = r"(?:login|Auth|auth ?= ?|(?:Plain|Password|Network)Credentials?)"
_IDENTIFIED = r"IDENTIFIED (?:WITH \w{1,40} )?BY "
# Each hint is in lower case, and in every match of its pattern. The pattern's group is the secret.
_PATTERNS: tuple[tuple[str, str, Look], ...] = (
    ("://", rf"{_USER}({_PASSWORD})@", Look.NAME),
    ("://", rf"{_USER}(\w[\w+=]{{0,60}}/[\w+/=]{{1,60}})@\w", Look.NUMBERED),
    ("://", r"://([\w-]{20,256}):?(?:x-oauth-basic)?@", Look.OPAQUE),
    ("@tcp(", rf":({_PASSWORD})@tcp\(", Look.NAME),
    ("jdbc:oracle", rf"jdbc:oracle:\w{{1,8}}:\w{{1,40}}/({_PASSWORD})@", Look.NAME),
    (":5432:", r"(?m):5432:[\w*-]{1,64}:[\w*.@-]{1,64}:(\S{1,256})\r?$", Look.NAME),  # .pgpass
    ("hooks.slack.com", r"hooks\.slack\.com/\w{1,20}/([\w/]{16,200})", Look.NAME),
    ("/incomingwebhook/", r"/IncomingWebhook/(\w{32}[\w/-]{0,200})", Look.OPAQUE),  # Teams
    ("kia", r"AKIA[A-Z0-9]{16}[\s,;:\"']{1,4}([A-Za-z0-9+/]{40})(?![\w+/])", Look.OPAQUE),
    ("/api/webhooks/", r"/api/webhooks/\d{1,30}/([\w-]{30,200})", Look.OPAQUE),  # Discord
    (":aa", r"(\d{8,12}:AA[\w-]{30,40})", Look.OPAQUE),  # Telegram
    ("private key", _PRIVATE_KEY, Look.PLACEHOLDER),
    ("identified ", rf"""(?i){_IDENTIFIED}["']([^"'\n]{{1,256}})["']""", Look.NAME),
    ("identified ", rf"""{_IDENTIFIED}([^\s;"']{{4,256}})""", Look.WORDS),
    *(
        (q + ")", rf"{_LOGIN}\((?:{q}[^{q}\n]*{q}|\w+), ?{q}([^{q}\n]{{1,256}}){q}\)", Look.NAME)
        for q in "'\""
    ),
    ("getconnection(", r"""getConnection\([^\n]{1,200}?, ?"([^"\n]{1,256})"\)""", Look.NAME),
    (" login ", r"(?:wandb|vault) login +([\w.-]{20,200})", Look.OPAQUE),
    ("?code=", r"/api/[\w/-]{1,100}\?code=([\w=/+-]{40,200})", Look.RANDOM),  # Azure Functions
    ("fernet(", r"""Fernet\(b?["']([\w-]{43}=)""", Look.OPAQUE),
    ("securestring", r"""SecureString (?:-String )?["']([^"'\n]{1,256})["']""", Look.NAME),
)

# Every vendor's key is a long run of these, which `bytes.find` locates far faster than `re`.
_KEY_CHARACTERS = (string.ascii_letters + string.digits + "_-.+/=%").encode()
AS_RUNS = bytes(ord("x" if byte in _KEY_CHARACTERS else " ") for byte in range(256))
SHORTEST_RUN = b"x" * 15


def may_hold_vendor_key(text: str) -> bool:
    return "//" in text or regex(_VENDOR_KEY).search(text) is not None


def vendor_keys(text: str, folded: bytes) -> Iterator[Span]:
    runs, end = folded.translate(AS_RUNS) + b" ", 0
    while (start := runs.find(SHORTEST_RUN, end)) >= 0:
        end = runs.find(b" ", start)
        while key := regex(_VENDOR_KEY).search(text, start, end):
            start = key.start()
            is_inside_word = continues_word(text, start) and not _follows_escape(text, start)
            if is_inside_word:
                start += 1
            else:
                start = key.end()
                if _is_key(key[0]):
                    yield key.span()


def _follows_escape(text: str, start: int) -> bool:
    return bool(regex(r"(?:\\[nrt]|%[\dA-F]{2})\Z").search(text, max(0, start - 3), start))


def _is_key(key: str) -> bool:
    """Not an example from a manual, nor a name such as `sk-learn-compatible-estimators`."""
    if regex(_EXAMPLE).search(key):
        return False
    return look_of(key) >= Look.MIXED or regex(r"\d{8}").search(key) is not None


def other_shapes(text: str, folded: str) -> Iterator[Span]:
    for hint, pattern, threshold in _PATTERNS:
        if hint in folded:
            for match in regex(pattern).finditer(text):
                if look_of(match[1]) >= threshold:
                    yield match.span(1)
