"""Finding passwords that a client takes by a short flag, by position or on its standard input."""

from collections.abc import Iterator

from .assignments import bare_end
from .values import LONGEST_SECRET, MASK, Look, Span, continues_word, look_of, regex

_LOGIN = r"""["']?[^\s:"']{0,100}:"""
_WORD = r"[^\s-]\S{0,200} +"
# For each client, what comes just before the password among its arguments.
_BEFORE_PASSWORD = {
    r"mysql[a-z]*|mariadb(?:-[a-z]+)?|7z[az]?|rar|unrar": r" '?-p(?!rint|erm|rune|ath)",
    r"redis-cli|redis-benchmark|valkey-cli": r" (?:-a|AUTH|auth) +",
    r"mongo[a-z]*|cqlsh|cypher-shell|beeline|twine|rabbitmqadmin": r" -p *",
    r"sshpass": r"^ +-p *",
    r"login": r" -p +",  # Of docker, podman, helm, az, oc and others.
    r"sqlcmd|bcp|mosquitto_[a-z]+|ipmitool|zip|unzip": r" -P *",
    r"ldap[a-z]+": r" -w +",
    r"curl": rf" (?:-[a-zA-Z]{{0,4}}[uU] *|--(?:proxy-)?user[ =]){_LOGIN}",
    r"https?|xh": rf" -a +{_LOGIN}",
    r"smbclient|rpcclient": r""" -U *["']?[^\s%]{1,100}%""",
    r"lftp": r""" -u +["']?[^\s,]{1,100},""",
    r"openssl": r" -[kK] +",
    r"ssh-keygen": r" -[NP] +",
    r"htpasswd": rf"^ +-(?=[a-zA-Z]*b)(?:[a-zA-Z]*n[a-zA-Z]* +|[a-zA-Z]+ +{_WORD}){_WORD}",
    r"rabbitmqctl": rf" (?:add_user|change_password) +{_WORD}",
    r"gh secret": r" (?:-b|--body)[ =]",
    r"snmp[a-z]+": r" -[cAX] +",
    r"net": rf"^ user +{_WORD}(?![/*])| /user:\S{{1,100}} +(?![/*])",
    r"xfreerdp": r" /p:",
    r"mc": rf"^ alias set +{_WORD}{_WORD}{_WORD}",
    r"sqlplus|expdp|impdp": r" \w{1,40}/(?=\S+@)",
}
_CLIENT = rf"(?:{'|'.join(_BEFORE_PASSWORD)})(?=(?:\.exe)? )"
_ARGUMENTS = r"""(?:[^\n;&|"'\\]|\\\r?\n|\\.|"[^"\n]{0,500}"|'[^'\n]{0,500}'|["']){0,2000}"""
_PIPED = r"\| *(?:sudo +-S|(?:sudo +)?chpasswd|[^\n|;]{0,200}--(?:password-stdin|with-token))"
_ECHOED = r"""(?:echo|printf)(?: -n| ['"]?%s['"]?)? +["']?([^\s"']{4,400})["']? *\Z"""

_ANY_CLIENT = (
    (r"-(?<![^\s']-)p(\w{10,100})(?![^\s'])", Look.OPAQUE),
    (r"""-(?<= -)u ["']?([\w-]{20,200}):(?![^\s"'])""", Look.OPAQUE),  # A key as the user.
    (r"""sudo -S [^\n<]{1,200}<<< ?["']?([^\s"']{4,200})""", Look.NAME),
)
_WITHOUT_FLAGS = (
    "redis-cli",
    "rabbitmqctl",
    "sqlplus",
    "chpasswd",
    "net us",
    "xfreerdp",
    "mc alias",
)


def may_be_in(text: str) -> bool:
    return bool(regex(r"""-(?<![^\s'"]-)[a-zA-Z-]""").search(text)) or any(
        c in text for c in _WITHOUT_FLAGS
    )


def as_command_line(text: str) -> str:
    """Blanks what is between the words of a list in source code, as in `["mysql", "-pSECRET"]`."""
    return str(regex(r"""["'], ?["']""").sub(lambda between: " " * len(between[0]), text))


def command_passwords(text: str) -> Iterator[Span]:
    read_until: dict[str, int] = {}
    for client in regex(_CLIENT).finditer(text):
        start, end = client.span()
        if continues_word(text, start) or start < read_until.get(client[0], 0):
            continue
        arguments = regex(_ARGUMENTS).match(text, end)[0]  # type: ignore[index]
        read_until[client[0]] = end + len(arguments)
        before = next(v for k, v in _BEFORE_PASSWORD.items() if regex(k).fullmatch(client[0]))
        for flag in regex(before).finditer(arguments):
            yield from _password_at(text, end + flag.end(), flag[0])
    for pattern, threshold in _ANY_CLIENT:
        for match in regex(pattern).finditer(text):
            if look_of(match[1]) >= threshold:
                yield match.span(1)
    for pipe in regex(_PIPED).finditer(text):
        if echo := regex(_ECHOED).search(text, max(0, pipe.start() - 420), pipe.start()):
            user = echo[1].find(":") + 1 if "chpasswd" in pipe[0] else 0
            if look_of(echo[1][user:]) >= Look.NAME:
                yield echo.start(1) + user, echo.end(1)


def _password_at(text: str, start: int, flag: str) -> Iterator[Span]:
    quote = text[start : start + 1]
    if quote in ("'", '"'):
        start += 1
    else:  # In `-u "user:password"` the quote has opened already.
        quote = next((each for each in "'\"" if each in flag), "")
    if quote:
        end = text.find(quote, start, start + LONGEST_SECRET)
    else:
        end = bare_end(text, start, LONGEST_SECRET)
    value = text[start : max(start, end)]
    if flag.endswith("/"):
        value = value.rpartition("@")[0]
    is_port = regex(r"[\d.]+(?::\d+)+(?:/\w+)?|\d{1,5}").fullmatch(value)
    if not is_port and value[:1] != "-" and value != MASK[:-1] and look_of(value) >= Look.NAME:
        yield start, start + len(value)
