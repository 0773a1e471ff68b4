// Hosts and notebooks that the browser tests do not have, each as a stand-in.

import assert from "node:assert/strict";
import { test } from "node:test";

import { SavedOutput } from "../../agentnotify_nb/notebook/static/record/output.js";

const WIDGET = "application/vnd.jupyter.widget-view+json";
const draft = { "text/html": '<div id="a" class="agentnotify-draft">' };
const record = { "text/html": '<div id="a" class="">' };
const update = { anchor: "a", origin: { cell: "c", page: "first" } };

function open({ shown = [{ ...draft, [WIDGET]: { model_id: "w" } }], page = "first", isOld = false, collaborative = false }) {
  const saved = [];
  const outputs = {
    get length() {
      return shown.length;
    },
    get: (index) => ({ toJSON: () => ({ data: shown[index] }) }),
    set: (index, { data }) => (shown[index] = data),
    add: ({ data }) => shown.push(data),
  };
  const sharedModel = { updateOutputs: (_start, _end, [{ data }]) => saved.push(data), appendStreamOutput: !isOld };
  const context = { model: { cells: [{ id: "c", outputs, sharedModel }], collaborative } };
  const output = new SavedOutput({ get: () => "w", widget_manager: { context, kernel: { clientId: page } } });
  return { output, shown, saved };
}

test("a host with no notebook asks for no drafts, and nothing fails there", () => {
  const output = new SavedOutput({ get: () => "w" });
  assert.equal(output.isInNotebook, false);
  output.onUpdate({ ...update, draft });
  output.onUpdate({ ...update, record });
  output.close();
});

for (const kind of ["isOld", "collaborative"]) {
  test(`where a draft would redraw the panel (${kind}), only the final record is written`, () => {
    const { output, shown, saved } = open({ [kind]: true });
    output.onUpdate({ ...update, draft });
    assert.ok(shown[0][WIDGET]);
    output.onUpdate({ ...update, record });
    assert.deepEqual(shown, [record]);
    assert.deepEqual(saved, []);
  });
}

test("a draft that is handled after the kernel has shown the final record does not replace it", () => {
  const { output, shown, saved } = open({ shown: [record] });
  output.onUpdate({ ...update, draft });
  assert.deepEqual(shown, [record]);
  assert.deepEqual(saved, []);
});

test("an output that was cleared in the page that ran the cell stays cleared", () => {
  const { output, shown } = open({ shown: [] });
  output.onUpdate({ ...update, draft });
  assert.deepEqual(shown, []);
});

test("another page adds the output once, and not again after it is cleared there", () => {
  const { output, shown, saved } = open({ shown: [], page: "second" });
  output.onUpdate({ ...update, draft });
  assert.deepEqual(saved, [draft]);
  assert.equal(shown.pop()[WIDGET].model_id, "w");
  output.onUpdate({ ...update, draft });
  assert.deepEqual(shown, []);
});
