"""Awkward values, and valid samples with a few parts changed."""

import json
import math
import operator

from hypothesis import strategies as st

ODD_CHARACTERS = ["\0", "\ud800", "\udc80", "\n", "\r", "\t", "\x1b", "\xa0", "\u2028", "\ufeff"]
ODD_CHARACTERS += ["\u0301", "\u202e", "\u201c", "²", "٣", "ß", "İ", "😀"]
PUNCTUATION = list("()[]{}<>=!~*?,.:;|&$#%@/\\'\"`-_+ ")
ODD_NUMBERS = [0, -1, 1, 0.5, -0.0, 2**31, 2**63, -(2**64), 10**400, 1e308, 5e-324]
ODD_NUMBERS += [math.nan, math.inf, -math.inf]
ODD_TEXTS = ["", " ", "true", "null", "NaN", "1e999", "9" * 5000, "~nobody0", "${"]
ODD_TEXTS += ["a{99999999999}"]

_pieces = st.sampled_from([*ODD_CHARACTERS, *PUNCTUATION, "a", "1", "a ", "{a,b}", "a=", "1s"])
_short = st.lists(_pieces, min_size=1, max_size=3).map("".join)


def repeats(pieces=_short):
    return st.builds(operator.mul, pieces, st.sampled_from([40, 40, 190, 1000, 3000, 30_000]))


def either(*strategies):
    """Like `one_of`, but one that has many branches of its own is chosen no more often."""
    return st.sampled_from(strategies).flatmap(lambda chosen: chosen)


texts = either(_short, st.sampled_from(ODD_TEXTS), st.text(max_size=8), repeats())
scalars = either(st.sampled_from([None, True, False]), st.sampled_from(ODD_NUMBERS), texts)


class Nested:
    """Stands for a deep value until `dumps`, since Hypothesis cannot print one."""

    def __init__(self, depth, is_list=True):
        self.depth, self.is_list = depth, is_list

    def __repr__(self):
        return f"Nested({self.depth}, {self.is_list})"

    def text(self, colon=":"):
        opening, closing = ("[", "]") if self.is_list else (f'{{"a"{colon}', "}")
        return f"{opening * self.depth}1{closing * self.depth}"


_depths = st.sampled_from([12, 150, 400, 700, 5000]) | st.integers(900, 1000)
values = either(
    scalars,
    scalars,
    st.sampled_from([[], {}, [[]], [None], ["ab"], {"ab": 1}]),
    st.lists(scalars, max_size=3),
    st.dictionaries(texts, scalars, max_size=2),
    st.builds(Nested, _depths, st.booleans()),
)


def dumps(value):
    """As JSON, with NaN and infinity as Python writes them."""
    if isinstance(value, Nested):
        return value.text()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)}: {dumps(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(dumps, value))}]"
    return json.dumps(value)


@st.composite
def edited(draw, samples, pieces=texts):
    """A text with up to three spans replaced."""
    text = draw(samples)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.sampled_from([0, 0, 1, 4, 30]))
        text = text[:start] + draw(pieces) + text[end:]
    return text


@st.composite
def mutated(draw, samples, keys=()):
    """A JSON value with one or two members replaced, removed, renamed or added, from `keys` too."""
    value = draw(samples)
    for _ in range(draw(st.sampled_from([1, 1, 2]))):
        value = _mutate(draw, value, st.sampled_from(keys) | _short if keys else _short)
    return value


def _mutate(draw, value, keys):
    if isinstance(value, str) and draw(st.booleans()):
        return draw(edited(st.just(value)))
    if not (isinstance(value, dict | list) and value):
        return draw(values)
    copy = value.copy()
    place = draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    change = draw(st.sampled_from(["enter"] * 5 + ["replace", "remove", "rename", "add"]))
    if change in ("enter", "replace"):
        copy[place] = _mutate(draw, copy[place], keys) if change == "enter" else draw(values)
    elif change == "remove":
        del copy[place]
    elif isinstance(copy, list):
        copy.append(draw(values))
    else:
        copy[draw(keys)] = copy.pop(place) if change == "rename" else draw(values)
    return copy


@st.composite
def file_contents(draw, documents, write=dumps):
    """Mostly well-formed files; but also some with broken syntax, and some that are no text."""
    damage = draw(st.sampled_from(["none"] * 6 + ["syntax"] * 3 + ["bytes"]))
    text = write(draw(documents))
    if damage == "syntax":
        text = draw(edited(st.just(text)))
    data = text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])), "surrogatepass")
    if damage == "bytes":
        data = data[: draw(st.integers(0, len(data)))] + draw(st.binary(max_size=8))
    return data
