import assert from "node:assert/strict";
import { test } from "node:test";

import { clock, counted, hasHidden, spelled } from "../../agentnotify_nb/notebook/static/dom.js";

test("a clock changes its units at a minute and at an hour", () => {
  assert.equal(clock(59.9), "59 s");
  assert.equal(clock(60), "1 min 0 s");
  assert.equal(clock(3599), "59 min 59 s");
  assert.equal(clock(3600), "1 h 0 min");
});

test("a clock stops at zero", () => {
  assert.equal(clock(-3), "0 s");
});

test("only one of a thing is singular", () => {
  assert.equal(counted(0, "call"), "0 calls");
  assert.equal(counted(1, "call"), "1 call");
  assert.equal(counted(1200, "call"), "1,200 calls");
});

test("ordinary white space is not hidden, but a no-break space is", () => {
  assert.equal(hasHidden("a b\tc\n"), false);
  assert.equal(hasHidden("a\u00a0b"), true);
});

test("a character that reverses text is spelled out", () => {
  assert.equal(spelled("a\u202eb"), "a⟨U+202E⟩b");
});

test("a joined emoji stays whole for reading, yet counts as hidden", () => {
  const emoji = "👩\u200d💻";
  assert.equal(spelled(emoji), emoji);
  assert.equal(hasHidden(emoji), true);
});
