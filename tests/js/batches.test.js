import assert from "node:assert/strict";
import { test } from "node:test";

import { offerBatches } from "../../agentnotify_nb/notebook/static/card/batch.js";

function card(name, tool) {
  const made = { approval: { name, card: { prompt: { tool } } } };
  made.approval.batch = { offer: (members) => (made.offered = members.map((each) => each.name)) };
  return made;
}

test("each card is offered the cards of its own tool, in order", () => {
  const [first, other, second] = [card("first", "delete"), card("other", "send"), card("second", "delete")];
  offerBatches([first, other, { approval: null }, second], () => true);
  assert.deepEqual(first.offered, ["first", "second"]);
  assert.deepEqual(second.offered, ["first", "second"]);
  assert.deepEqual(other.offered, []);
});

test("a card that may not join is in no batch, and has none", () => {
  const cards = ["a", "b", "c"].map((name) => card(name, "delete"));
  offerBatches(cards, ({ name }) => name !== "b");
  assert.deepEqual(cards[0].offered, ["a", "c"]);
  assert.deepEqual(cards[1].offered, []);
});
