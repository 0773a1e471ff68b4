import assert from "node:assert/strict";
import { test } from "node:test";

import { freeTop } from "../../agentnotify_nb/notebook/static/frame/inside_toasts.js";

const span = (top, bottom) => ({ top, bottom });

test("a toast stays where it is while that is free", () => {
  assert.equal(freeTop(span(300, 324), span(0, 400), [span(60, 280)]), 300);
});

test("a toast that must move takes the highest gap that holds it", () => {
  const taken = [span(6, 30), span(60, 280)];
  assert.equal(freeTop(span(100, 124), span(0, 400), taken), 32);
  assert.equal(freeTop(span(100, 160), span(0, 400), taken), 282);
  assert.equal(freeTop(span(32, 56), span(40, 400), taken), 282);
});

test("a toast has no place in a view that a card fills, or out of view", () => {
  assert.equal(freeTop(span(0, 24), span(100, 300), [span(60, 280)]), undefined);
  assert.equal(freeTop(span(0, 24), span(500, 400), []), undefined);
});
