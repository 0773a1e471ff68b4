"""Packs JavaScript modules into the one text that anywidget loads. See `static/loader.js`."""

import json
import posixpath
import re
from pathlib import Path

STATIC = Path(__file__).parent / "static"
# Comments, strings, templates and regular expressions are matched only so that they are skipped.
# Every branch starts with a literal character, which makes the search much faster.
_TOKEN = re.compile(
    r"""//.* | /\*[\s\S]*?\*/ | "(?:[^"\\\n]|\\[\s\S])*" | '(?:[^'\\\n]|\\[\s\S])*'
    | `(?:\$\{(?:[^`{}]|`[^`]*`|\{[^`{}]*\})*\} | [^`\\] | \\[\s\S])*`
    | /(?:(?<=[(\[,;:=>!&|?\n]/) | (?<=[(\[,;:=>!&|?\s]\s/) | (?<=return\s/))  # Not a division.
        (?:\\. | \[(?:\\.|[^]\\\n])*] | [^[/\\\n])+ /
    | from(?<![\w$.]from) (?:\s|//.*\n|/\*[^*]*\*/)* ["'](?P<named>[^"'\n]*)["']
    | import(?<![\w$.]import) (?:\s|//.*\n|/\*[^*]*\*/)*
        (?:["'](?P<plain>[^"'\n]*)["'] | (?P<dynamic>[(.]))""",
    re.VERBOSE,
)


def bundle(entry: str, folder: Path = STATIC) -> str:
    """A module with the default export of `entry`, which needs no other file."""
    modules: dict[str, list[str]] = {}  # Each module comes after its imports.

    def add(name: str, *importers: str) -> None:
        source, parts, done = (folder / name).read_text(encoding="utf-8"), [], 0
        for token in _TOKEN.finditer(source):
            if (kind := token.lastgroup) is None:
                continue
            if kind == "dynamic":
                raise ImportError(f"{name} uses import() or import.meta. Use a static import.")
            other = posixpath.normpath(posixpath.join(posixpath.dirname(name), token[kind]))
            problem = f"{name} cannot import {token[kind]!r}"
            if not re.fullmatch(r"\.\.?/.*\.js", token[kind]) or other.startswith("../"):
                raise ImportError(f"{problem}. Use a path like './dom.js', within {folder}.")
            if not (folder / other).is_file():
                raise ImportError(f"{problem}. Correct the path, or add {folder / other}.")
            if other in (chain := (*importers, name)):
                cycle = " -> ".join((*chain, other))
                raise ImportError(f"{problem}: {cycle}. Move what both need to a new module.")
            if other not in modules:
                add(other, *chain)
            parts += [source[done : token.start(kind)], other]
            done = token.end(kind)
        modules[name] = [*parts, source[done:]]

    add(entry)
    loader = (STATIC / "loader.js").read_text(encoding="utf-8")
    return f"{loader}export default await load({json.dumps(modules)});\n"
