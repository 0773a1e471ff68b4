"""Node runs each bundle, and its plain files too, and both must export the same."""

import json
import shutil
import subprocess

import pytest

from agentnotify_nb.notebook.bundle import STATIC, bundle

# Node imports from data: URLs but not from blob: URLs. The browser tests use the real ones.
RUN = """
let count = 0;
globalThis.Blob = class { constructor(parts) { this.text = parts.join(""); } };
URL.createObjectURL = ({ text }) => `data:text/javascript;base64,${Buffer.from(text).toString("base64")}#${count++}`;
const { default: exported } = await import(process.argv[1]);
console.log(JSON.stringify(typeof exported === "function" ? Object.keys(exported()) : exported));
"""

PROGRAMS = {
    "an alias": {
        "main.js": 'import { a as b } from "./a.js";\nconst a = 2;\nexport default [a, b];',
        "a.js": "export const a = 1;",
    },
    "a repeated private name": {
        "main.js": 'import { a } from "./a.js";\nconst LIMIT = 1;\nfunction own() { return LIMIT; }\nexport default [own(), a()];',
        "a.js": "const LIMIT = 2;\nfunction own() { return LIMIT; }\nexport const a = () => own();",
    },
    "a name that was not imported": {
        "main.js": 'import "./a.js";\nexport default [typeof a, typeof load, typeof urlOf];',
        "a.js": "export const a = 1;",
    },
    "default and namespace imports": {
        "main.js": 'import one, * as all from "./a.js";\nexport default [one, all];',
        "a.js": "export default 1;\nexport const two = 2;",
    },
    "any layout": {
        "main.js": "import {\r\n  a, // It's from \"./no.js\"\r\n  b,\r\n} from\r\n'./a.js'\r\nexport default [a, b, c];import{c}from'./a.js'",
        "a.js": "export const a = 1, b = 2, c = 3; // No newline follows.",
    },
    "a comment before the path": {
        "main.js": 'import /* First. */ "./a.js";\nexport { default } from // Again.\n"./a.js";',
        "a.js": "export default 1;",
    },
    "re-exports": {
        "main.js": 'export { all as default } from "./a.js";',
        "a.js": 'export * as all from "./b.js";',
        "b.js": 'export * from "./c.js";\nexport { c as d } from "./c.js";',
        "c.js": "export const c = 1;",
    },
    "side effects in order, and once each": {
        "main.js": 'import "./b.js";\nimport "./a.js";\nexport default globalThis.ran;',
        "a.js": 'import "./c.js";\nran.push("a");',
        "b.js": 'import "./c.js";\nran.push("b");',
        "c.js": '(globalThis.ran ??= []).push("c");',
    },
    "a live binding": {
        "main.js": 'import { count, bump } from "./a.js";\nexport default [count, bump(), count];',
        "a.js": "export let count = 0;\nexport const bump = () => ++count;",
    },
    "subfolders": {
        "main.js": 'import a from "./a.js";\nimport inner from "./sub/b.js";\nexport default [inner[0] === a, inner[1]];',
        "a.js": "export default {};",
        "sub/a.js": 'export default "inner";',
        "sub/b.js": 'import outer from "../a.js";\nimport inner from "./a.js";\nexport default [outer, inner];',
    },
    "top-level await": {
        "main.js": 'export { default } from "./a.js";',
        "a.js": "export default await new Promise((go) => setTimeout(go, 1, 'late'));",
    },
}

LOOKALIKES = [
    '1 // import "./no.js"; `',
    '1 /*\nimport { a } from "./no.js";\n` */',
    "/** @type {import('./no.js').A} */ (1)",
    r"""'it\'s from "./a.js"'""",
    r'''"\"; import './a.js'; \\"''',
    '`\nimport { a } from "./a.js";\n\\` import("./a.js")`',
    '`${[1].map((n) => `it\'s ${n} from "./a.js"`)} from "./a.js"`',
    '`${String({}) + `from "./a.js"`}`',
    """/from "x"|[/`'"]/.source""",
    r"(() => { return /\/*`/.source; })()",
    "[6 / 2, '/', `/`, (6) / 2, '/`']",
    "[{ import: () => 1 }.import(), Array.from('ab'), ((reimport) => reimport(1))(String)]",
    '"⟨é😀\u2028</script>$&"',
]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


@pytest.fixture
def run(tmp_path):
    """Import this file in Node, and return its default export."""
    if shutil.which("node") is None:
        pytest.skip("NO NODE: no bundle was run. Put node on PATH.")
    write(tmp_path, {"package.json": '{"type": "module"}'})

    def run(name):
        command = ["node", "--input-type=module", "--eval", RUN, (tmp_path / name).as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr[-2000:]
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize("files", PROGRAMS.values(), ids=PROGRAMS)
def test_a_bundle_does_what_its_files_do(run, tmp_path, files):
    write(tmp_path, files)
    write(tmp_path, {"elsewhere/bundle.js": bundle("main.js", tmp_path)})
    assert run("elsewhere/bundle.js") == run("main.js")


@pytest.mark.parametrize("value", LOOKALIKES)
def test_other_text_is_not_taken_for_an_import_and_hides_none(run, tmp_path, value):
    main = f'const value = {value}\nimport a from "./a.js";\nexport default [value, a, `/* */`];'
    write(tmp_path, {"main.js": main, "a.js": "export default 1;"})
    write(tmp_path, {"elsewhere/bundle.js": bundle("main.js", tmp_path)})
    assert run("elsewhere/bundle.js") == run("main.js")


def test_a_page_loads_each_version_once(run, tmp_path):
    for name, version in [("first", 1), ("same", 1), ("newer", 2)]:
        write(tmp_path, {"main.js": f"export default [{version}, ++globalThis.loads];"})
        write(tmp_path, {f"{name}.js": bundle("main.js", tmp_path)})
    page = """
        globalThis.loads = 0;
        const widget = async (name) => (await import(`./${name}.js`)).default;
        export default [await widget("first"), await widget("same"), await widget("newer")];
    """
    write(tmp_path, {"page.js": page})
    assert run("page.js") == [[1, 1], [1, 1], [2, 2]]


def test_a_load_that_failed_is_tried_again(run, tmp_path):
    write(tmp_path, {"main.js": "export default globalThis.ready.value;"})
    write(tmp_path, dict.fromkeys(["first.js", "second.js"], bundle("main.js", tmp_path)))
    page = """
        const failure = await import("./first.js").catch((error) => error.name);
        globalThis.ready = { value: 1 };
        export default [failure, (await import("./second.js")).default];
    """
    write(tmp_path, {"page.js": page})
    assert run("page.js") == ["TypeError", 1]


def test_the_panel_loads(run, tmp_path):
    write(tmp_path, {"bundle.js": bundle("panel.js")})
    assert run("bundle.js") == ["initialize", "render"]


def test_a_module_that_many_import_is_packed_once():
    first_line = (STATIC / "dom.js").read_text(encoding="utf-8").splitlines()[0]
    assert bundle("panel.js").count(first_line) == 1


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('import "./main.js";', r"main.js -> a.js -> main.js\. Move what both need"),
        ('import "./a.js";', r"a.js -> a.js\. Move what both need"),
        ('import { b } from "./b.js";', r"'./b.js'\. Correct the path, or add .*b.js"),
        ('import { html } from "lit";', r"'lit'\. Use a path like"),
        ('import "main.js";', r"'main.js'\. Use a path like"),
        ('import "https://example.com/b.js";', "Use a path like"),
        ('import "./b.css";', "Use a path like"),
        ('import "../outside.js";', "Use a path like .* within"),
        ('await import("./main.js");', "Use a static import"),
        ('new URL("./b.png", import.meta.url);', "import.meta"),
    ],
)
def test_what_cannot_be_packed_is_refused_with_the_file_and_the_fix(tmp_path, text, error):
    write(tmp_path, {"in/main.js": 'import "./a.js";', "in/a.js": text, "outside.js": ""})
    with pytest.raises(ImportError, match=rf"^a\.js .*{error}"):
        bundle("main.js", tmp_path / "in")
