"""Finding a value that text gives to a secret's name, in code, config files, headers or prose."""

import string
from collections.abc import Callable, Iterator

from .columns import column_values
from .names import describes_member
from .nearby import random_word_after
from .values import LONGEST_SECRET, MASK, Look, Span, look_of, reads_as_words, regex

ThresholdOf = Callable[[str], Look]

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_Q = r"""(?:\\{0,3}["'])"""  # A quote, which is escaped in JSON that is inside a string.
_SEPARATOR = rf"""(?x)
    (?P<labelled> {_Q}?,?\s{{1,40}}{_Q}?(?:[vV]alue|default){_Q}?[ ]?[:=][ ]?
      | {_Q},{_Q}[vV]alue{_Q}: | {_Q}[ ]?\{{\s{{1,40}}(?:type.{{1,20}}\s{{1,40}})?default[ ]+=[ ] )
  | (?P<assigned> {_Q}?[\]*`]{{0,2}} (?::[ ]\w{{1,9}}(?:[ ]\|[ ]None)?(?=[ ]=[ ]))?
      [ \t]{{0,40}} (?:=>|%3[dD]|[:?=!]?==?|<-|:(?!:|//)) (?:\*\*(?=[ ]))?
      (?:\r?\n(?=[ ]{{1,40}}"[^"\n]{{1,200}}"[^:]))? [ \t]{{0,40}} )
  | (?P<typed> [\w\]"'-]{{0,20}}\)\.(?:fill|type|send_keys|sendKeys)\((?={_Q}) )
  | (?P<element> {_Q}?>(?=[^<>\n]{{1,2000}}</) )
  | (?P<argument> {_Q},[ ]?(?={_Q}) | \((?={_Q}) )
  | (?P<told> (?:[ ](?:for|of|on|to)(?:[ ][\w.@'-]{{1,40}}){{1,4}}?)?
      (?:(?:[ ](?:is|was|to|now|set|has|been|changed|reset)){{1,4}}:?|:)[ ] )
  | (?P<spaced> [ \t]{{1,40}} )
"""
_SCHEME = r"(?i)(?:bearer|basic|token|api-?key|key|bot|digest|negotiate|ntlm|ssws|oauth|splunk) +"
_OPENING = r"""(?:[bfruNE@]|SecretStr\()?(\"\"\"|\\{0,3}["'`])"""
# An unquoted value may hold any character, so it ends where something else plainly begins.
_BARE_END = r"""(?x) [\s"'`] | \\[nrt](?![a-z\d]) | \\+["'] | \\n(?=[\w-]+[ ]?[=:])
  | </ | <br | %26(?=[a-z_]+%3[dD]) | \$\( | \)\]\(
  | [;&,|](?=[A-Za-z_][\w.-]{0,40}[=:] | [A-Z][a-z]+[ ]\w+=) | (?:;|&&|\|\|?)(?=[a-z]{2,12}(?:\s|$))
  | >>?(?=[/&~]|[a-z]+\.[a-z]) | [;&|,.:)\]}>]{1,8}(?=[\s"'`]|$)"""
_CODE = r"""(?x) (?:await|new|not|lambda)\b | [*&!(\[]{0,2} [A-Za-z_$]\w*
    (?: (?:(?:\??\.|::|->)[A-Za-z_]\w*)+ (?: [(\[] | (?<!\d\d)(?=[\s,;:)\]}!"']|$) ) | [(\[] )"""
_NO_VALUE = r"""(?ix) (?:secret|optional|any|int|bool(?:ean)?|text|bytes|number|object|dict|list)
    (?:str)? | varchar\S* | bearer | basic | \w+error | \w+exception | never | flags? | options?
  | arguments? | parameters? | switch | instead | when | with | from | will | value | prompt"""
_NAMES_A_SECRET = r"(?:_|[a-z\d](?=[A-Z])|^)(?i:passw|pwd|secret|token|key|cred|auth)"
_LINE_START = r"""(?:^|\n|\\n)[ \t]*(?:(?:-|\#|export|set|ENV)[ ])?["']?\Z"""
_REST_OF_LINE = r"""(?!\$|\[redacted)[^\s"'`;|\\]{6,200}(?<![,)\]])(?=\r?\n|\Z)"""
_PHRASE = r"([A-Za-z]{2,12}(?: \w{2,12}){3,23})[ \r]*(?:\n|$)"
_APP_PASSWORD = r"[a-z]{4}(?: [a-z]{4}){3}(?![ ]?\w)"  # As Google shows one.
_PROSE = r"""(?ix)\b(?:the|an?|to|for|of|is|are|was|be|in|on|or|and|if|not|no|with|this|that|your?
    |it|by|from|as|at|has|will|can|please|use[ds]?)\b"""
_BLOCK = r"""(?x) [|>][+-]?\r?\n ([ \t]{1,80})
    ( \S{1,8192} (?:\r?\n\1\S{1,8192}(?=\r?\n|$)){0,100} ) (?!\S|[ ]\S)"""
_STRING = r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?"""
_PIECE = rf"(?s){_STRING}|-?\d[\d.]*|[\[\]{{}}]"
_COOKIE = r"(?:; ?)?([\w.-]{1,100})=([^\s;\"'\\]{0,4096})"
_HEADER = 100  # Characters, after a table's first secret heading, in which others are looked for.
_PEEK = 200  # Characters. Only a value that is masked is read further, which keeps a search linear.


def named_values(text: str, folded: str, stems: str, threshold_of: ThresholdOf) -> Iterator[Span]:
    """`folded` is `text` in lower case, and `stems` finds the words that a name is built on."""
    search, position, looked_to = regex(stems).search, 0, 0
    read_to = [0, 0, 0]  # How far the last few values reached, whether or not they were secret.
    header_to = rows_to = 0  # A table's rows are read for its own headings, and not for each row.
    while stem := search(folded, position):
        position = _name_part(text[stem.end() : stem.end() + 60]) + stem.end()
        if position < read_to[0]:
            continue  # Values are not read within values without end, as that is quadratic.
        start = stem.start() - _name_part(text[max(0, stem.start() - 60) : stem.start()][::-1])
        name = _name(text, start, position)
        if (threshold := threshold_of(name)) is Look.NEVER:
            continue
        found: list[Span] = []
        if separator := regex(_SEPARATOR).match(text, position):
            site = _Site(text, name, start, str(separator.lastgroup), separator[0], threshold)
            found += site.values(separator.end())
            read_to = sorted([*read_to, site.read_to])[1:]
        is_heading = not found and text[position : position + 1] in ',|;)"`\t\r\n '
        if is_heading and threshold <= Look.NUMBERED and not header_to < position < rows_to:
            header_to = position + _HEADER if position >= rows_to else header_to
            cells, read = column_values(text, start, position, threshold)
            rows_to = max(rows_to, read)
            yield from cells
        if not found and threshold <= Look.NUMBERED and position >= looked_to:
            looked_to = position + 20
            found += filter(None, [random_word_after(text, position, name)])
        if found and text[position : position + 8].strip("\"': ")[:1] not in ("[", "{"):
            position = found[-1][1]  # An object's members have names of their own to read.
        yield from found


def _name_part(text: str) -> int:
    return len(text) - len(text.lstrip(_NAME_CHARACTERS))


def _name(text: str, start: int, end: int) -> str:
    """With the word before it, if that belongs to it, as in `API key`."""
    name = text[start:end]
    if text[start - 1 : start] == "\\":  # The name follows an escape, such as \n.
        return name[1:]
    if text[start - 1 : start] == " " and name.lower() in ("key", "token", "pin"):
        word = regex(r"\b[A-Za-z]{2,16} \Z").search(text, max(0, start - 18), start)
        return word[0] + name if word and word[0].lower() not in ("to ", "the ") else name
    return name


class _Site:
    """One place where a name is followed by what may be its value."""

    def __init__(
        self, text: str, name: str, start: int, kind: str, separator: str, threshold: Look
    ) -> None:
        self.text, self.name, self.start = text, name, start
        self.kind, self.separator, self.threshold = kind, separator, threshold
        self.read_to = 0

    def values(self, at: int) -> Iterator[Span]:
        text = self.text
        if self.kind == "element":
            yield from self._if_secret(at, text.index("<", at), self.threshold)
        elif self._is_member and text[at : at + 1] in "[{":
            for start, end, key in _members(text, at):
                self.read_to = end
                least = Look.PLACEHOLDER if key in ("", "value") else Look.WORDS
                is_own = self.threshold is Look.PLACEHOLDER  # The user's key masks any value.
                if is_own or not describes_member(key):
                    threshold = self.threshold if is_own else max(self.threshold, least)
                    yield from self._if_secret(start, end, threshold)
        elif block := text[at : at + 1] in "|>" and regex(_BLOCK).match(text, at):
            yield from self._if_secret(*block.span(2), self.threshold)
        elif opening := regex(_OPENING).match(text, at):
            yield from self._quoted(opening.end(), opening[1])
        else:
            yield from self._bare(at)

    def _if_secret(self, start: int, end: int, threshold: Look) -> Iterator[Span]:
        if start < end and look_of(self.text[start : min(end, start + _PEEK)]) >= threshold:
            yield start, end

    @property
    def _is_flag(self) -> bool:
        return self.name.startswith("-")

    @property
    def _is_member(self) -> bool:
        """Whether the name is a quoted key, as in JSON."""
        return self.kind == "assigned" and self.separator[0] in "\"'"

    @property
    def _begins_line(self) -> bool:
        return bool(regex(_LINE_START).search(self.text, max(0, self.start - 50), self.start))

    def _skip_scheme(self, at: int) -> int:
        if self.kind in ("spaced", "told") or not (scheme := regex(_SCHEME).match(self.text, at)):
            return at
        self.threshold = min(self.threshold, Look.WORDS)
        return scheme.end()

    def _quoted(self, at: int, quote: str) -> Iterator[Span]:
        text, threshold = self.text, self.threshold
        if quote == "`" and self.separator == "=":  # A shell's substitution.
            return
        if text[at - 2] == "r" and threshold > Look.WORD:  # A regular expression.
            return
        if self.kind == "argument":  # As in ("password", "email") or get_token("scope").
            if self.separator != "(" and text[self.start - 1 : self.start] not in ("'", '"'):
                return
            is_setter = self.separator != "(" or regex(r"\b(?:[sS]et|[wW]ith)").search(self.name)
            is_first = text[max(0, self.start - 3) : self.start - 1].rstrip()[-1:] == "("
            is_sure = is_setter and threshold <= Look.WORDS
            is_sure = is_sure and (is_first or self.start < 2 or text[self.start - 2] not in "[{ ")
            self.threshold = max(threshold, Look.NUMBERED if is_sure else Look.OPAQUE)
        elif self.kind in ("spaced", "told") and not self._is_flag:
            is_password = self.name.lower().endswith(("password", "passphrase", "requirepass"))
            self.threshold = threshold if is_password and quote != "`" else self._in_prose()
        # In `print("password: " + name + "!")` the quote closes a string.
        if regex(r"\s|[,)+;.]\s|\)").match(text, at) and self.separator[0] not in "\"'\\":
            return
        at = self._skip_scheme(at)
        closing = quote.replace("\\", "\\\\")
        # SQL and YAML double a quote that is part of the string.
        body = rf"(?:[^\\\n]|\\.){{0,{LONGEST_SECRET}}}?(?<!\w')(?={closing}(?!'\w))"
        found = regex(body).match(text, at)
        self.read_to = found.end() if found else _line_end(text, at)
        if found and (found.end() - at > 2 or self._is_member):
            yield from self._if_secret(at, found.end(), self.threshold)

    def _bare(self, at: int) -> Iterator[Span]:
        text = self.text
        if self.kind == "assigned" and self.name.lower() in ("cookie", "set-cookie"):
            yield from _cookies(text, at)
            if regex(_COOKIE).match(text, at):
                return
        if self.separator == "= " and self.name.isupper():  # A shell runs the next word.
            return
        at = self._skip_scheme(at)
        self.read_to = bare_end(text, at, _PEEK)
        value = text[at : self.read_to]
        if line := self._variable_line(at):
            yield from self._if_secret(*line, self.threshold)
            return
        if value == MASK[:-1] or text.startswith(("{{", "${", "<%"), at):
            return
        if self._is_member and regex(r"-?[\d.]+").fullmatch(value):
            yield from self._if_secret(at, at + len(value), self.threshold)
            return
        if len(value) < 4 or (look := look_of(value)) is Look.PLACEHOLDER:
            return
        if regex(r"(?i)(?:pin|otp)$").search(self.name) and look < Look.OPAQUE:
            if value.isdigit() and self.kind != "spaced" and self.threshold <= Look.WORD:
                yield at, self.read_to
        elif look < Look.OPAQUE and (phrase := self._phrase(at)):
            yield phrase
        elif look >= self._bare_threshold(value, at) and not self._is_code(value, at, look):
            yield at, bare_end(text, at, LONGEST_SECRET)

    def _variable_line(self, at: int) -> Span | None:
        """A line of `.env`, whose value is all the rest, whatever code it may resemble."""
        if self.separator != "=" or not self.name.isupper() or not self._begins_line:
            return None
        value = regex(_REST_OF_LINE).match(self.text, at)
        return value.span() if value and look_of(value[0]) >= Look.MIXED else None

    def _phrase(self, at: int) -> Span | None:
        """A passphrase that is the rest of a line in a config file."""
        is_phrase = "mnemonic" in self.name.lower() or self.threshold <= Look.WORD
        grouped = is_phrase and regex(_APP_PASSWORD).match(self.text, at)
        if grouped and self.kind != "spaced" and not regex(_PROSE).search(grouped[0]):
            return grouped.span()
        if self.kind == "assigned" and is_phrase and self._begins_line:
            phrase = regex(_PHRASE).match(self.text, at)
            if phrase and not regex(_PROSE).search(phrase[1]):
                return phrase.span(1)
        return None

    def _in_prose(self) -> Look:
        """The threshold for a value that only follows the name, with no sign between them."""
        if self.name.lower() == "pass":  # The verb.
            return Look.RANDOM
        is_password = self.threshold <= Look.WORD and regex(r"(?i)pass|pw").search(self.name)
        if is_password and self.kind == "spaced":  # As in `passwd user42` or `grep password src2`.
            line = self.text[max(0, self.start - 30) : self.start] + self.name
            is_operand = regex(r"grep |rg |(?:^|\W)passwd$").search(line)
            return Look.MIXED if is_operand else Look.NUMBERED
        return Look.NUMBERED if is_password else max(self.threshold, Look.OPAQUE)

    def _bare_threshold(self, value: str, at: int) -> Look:
        """The less the syntax says that this is the name's value, the more it must look it."""
        threshold, text = self.threshold, self.text
        in_doubt = max(threshold, Look.NUMBERED if threshold <= Look.WORD else Look.OPAQUE)
        if self.kind == "spaced" and self._is_flag:
            if value[0] == "-":
                return Look.NEVER
            return max(threshold, Look.MIXED) if _takes_no_value(text, self.start) else threshold
        if self.kind in ("spaced", "told"):
            is_phrase = self.kind == "told" and threshold <= Look.WORD and value.count("-") > 2
            return Look.WORDS if is_phrase else self._in_prose()
        if self.separator == ":":  # As in `fix-token:main`, an image's tag or an ARN.
            if text[self.start - 1 : self.start] in (":", "/"):
                return Look.NEVER
            return max(threshold, Look.NUMBERED) if self.name == "pass" else in_doubt
        if text.endswith("checksum/", 0, self.start):  # An annotation, as Helm charts write.
            return Look.NEVER
        if self.separator.endswith((" ", "\t")):  # Prose goes on after the word.
            ends_line = regex(r"[ \t]*(?:[\r\n\"']|\\[rn]|[ \t]#|$)").match(text, at + len(value))
            if not (ends_line and (self._begins_line or threshold <= Look.WORD)):
                return max(threshold, Look.WORDS if threshold <= Look.WORD else Look.MIXED)
        return threshold

    def _is_code(self, value: str, at: int, look: Look) -> bool:
        """Whether the value is an expression, a variable or a type, and so no literal."""
        text = self.text
        after = text[at + len(value) : at + len(value) + 1]
        is_variable = self.name.isupper() and self.separator in ("=", ": ") and after != ","
        if not self._is_flag and (code := regex(_CODE).match(text, at, at + _PEEK)):
            is_config = is_variable or regex(r"[!@#%^&]|\)\w").search(value)
            is_literal = is_config and look >= Look.WORDS and "." not in code[0]
            return not is_literal and reads_as_words(code[0])
        if value[0] in "<{[(":  # A placeholder or a template, unless a random value is inside.
            return look_of(value.strip("<{[(")) < Look.OPAQUE and not regex(r"\d").search(value)
        if regex(_NO_VALUE).fullmatch(value):
            return True
        if is_variable or self._is_flag or not value.isidentifier():
            return False
        if regex(_NAMES_A_SECRET).search(value):
            is_words = look_of(regex(r"\d+(?=\D)").sub("", value)) <= Look.WORDS
            return is_words or value.lower() in self.name.lower()
        is_name = "_" in value or after in (",", ")", ":")
        is_name = is_name or self.name.startswith(("self.", "this.")) or self.separator[0] in "\"'"
        if self.separator == " = " and self.threshold > Look.WORD:  # As in `token = tok1`.
            return look <= Look.NUMBERED
        return look <= Look.WORDS and is_name


def _line_end(text: str, at: int) -> int:
    end = text.find("\n", at, at + LONGEST_SECRET)
    return at + LONGEST_SECRET if end < 0 else end


def bare_end(text: str, at: int, most: int) -> int:
    """Where the unquoted value that begins here ends."""
    found = regex(_BARE_END).search(text, at, at + most)
    return found.start() if found else min(len(text), at + most)


def _takes_no_value(text: str, flag: int) -> bool:
    """These clients take `--password` to mean "ask for it", so the next word is a database."""
    clients = r"\b(?:psql|pg_\w+|(?:create|drop|vacuum|reindex)(?:db|user)|mysql\w*|mariadb[\w-]*) "
    command = regex(rf"{clients}[^\n;&|]*\Z").search(text, max(0, flag - 200), flag)
    return command is not None and text.startswith("--password ", flag)


def _cookies(text: str, at: int) -> Iterator[Span]:
    while cookie := regex(_COOKIE).match(text, at):
        at = cookie.end()
        if cookie[1].lower() not in ("domain", "path") and look_of(cookie[2]) >= Look.WORDS:
            yield cookie.span(2)


def _members(text: str, at: int) -> Iterator[tuple[int, int, str]]:
    """The range and key of each string and number in the JSON array or object that begins here."""
    depth, key = 0, ""
    for piece in regex(_PIECE).finditer(text, at, at + LONGEST_SECRET):
        (start, end), first = piece.span(), piece[0][0]
        depth += (first in "[{") - (first in "]}")
        if first not in "\"'[]{}":
            yield start, end, key
        elif first in "\"'" and text.startswith(":", end):
            key = piece[0][1:-1]
        elif first in "\"'":
            yield start + 1, end - piece[0].endswith(first), key
        if depth <= 0:
            return
