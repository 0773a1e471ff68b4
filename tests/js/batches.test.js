import assert from "node:assert/strict";
import { test } from "node:test";

import { offerBatches } from "../../agentnotify_nb/notebook/static/batches.js";

function card(name, tool) {
  return {
    name,
    prompt: { tool },
    setBatch(batch) {
      this.offered = batch.map((each) => each.name);
    },
  };
}

test("each card is offered the cards of its own tool, in order", () => {
  const [first, other, second] = [card("first", "delete"), card("other", "send"), card("second", "delete")];
  offerBatches([first, other, second]);
  assert.deepEqual(first.offered, ["first", "second"]);
  assert.deepEqual(second.offered, ["first", "second"]);
  assert.deepEqual(other.offered, ["other"]);
});

test("questions, which have no tool, are never answered together", () => {
  const question = card("question", null);
  offerBatches([question, card("another", null)]);
  assert.equal(question.offered, undefined);
});
