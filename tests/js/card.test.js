import assert from "node:assert/strict";
import { test } from "node:test";

import { oneLine, originWords } from "../../agentnotify_nb/notebook/static/card/about.js";
import { Activity } from "../../agentnotify_nb/notebook/static/card/activity.js";
import { firstSentence, startOf } from "../../agentnotify_nb/notebook/static/card/folds.js";
import { changeBetween, Unsteadiness } from "../../agentnotify_nb/notebook/static/card/movement.js";
import { choiceNames } from "../../agentnotify_nb/notebook/static/card/question.js";
import { RequestQueue } from "../../agentnotify_nb/server/static/request_queue.js";

test("a choice keeps its name unless another button has it", () => {
  assert.deepEqual(choiceNames(["Retry", "Skip", "Stop"]), ["Retry", "Skip", "Stop"]);
  assert.deepEqual(choiceNames(["Stop the run", "give  no answer"]), ["Answer “Stop the run”", "Answer “give  no answer”"]);
  assert.deepEqual(choiceNames(["a", "a ", "a "]), ["a", "Answer “a ”", "Answer “a ” (3)"]);
  assert.deepEqual(choiceNames(["Answer “Go to cell”", "Go to cell"]), ["Answer “Go to cell”", "Answer “Go to cell” (2)"]);
  assert.deepEqual(choiceNames([""]), ["Answer “”"]);
});

test("a description folds after its first sentence", () => {
  assert.equal(firstSentence("Delete a file. It cannot be undone."), "Delete a file. It cannot be undone.");
  assert.equal(firstSentence("Run SQL on the shop's database. Be careful.\n\nArgs: sql"), "Run SQL on the shop's database.");
  assert.equal(firstSentence("Send mail\n\nArgs:\n  to: who"), "Send mail");
  assert.equal(firstSentence("word ".repeat(100)), "word ".repeat(32).trim());
});

test("a text is not cut within a character, or to hide only a few", () => {
  assert.equal(startOf(`a${"😀".repeat(100)}`, 10, 1), `a${"😀".repeat(4)}`);
  assert.equal(startOf("x".repeat(120), 100, 1), "x".repeat(120));
  assert.equal(startOf("a\nb\nc", 100, 2), "a\nb");
});

test("a source is named by its file, with its path if it is in another folder", () => {
  const origin = { source: "/work/q3.ipynb", folder: "/work", host: "box", user: "me", task: "run 7" };
  assert.deepEqual(originWords(origin), { main: "q3.ipynb · run 7", rest: "/work · me@box" });
  assert.equal(originWords({ ...origin, source: "/shop/q3.ipynb" }).rest, "/shop/q3.ipynb · working in /work · me@box");
  assert.deepEqual(originWords({ source: null, host: "box" }), { main: "", rest: "box" });
});

test("an answered call's line cuts each argument, and leaves out what was typed", () => {
  const fields = [
    { name: "sql", text: "SELECT 1\nFROM t", kind: "text" },
    { name: "limit", text: "5", kind: "json" },
    { name: "to", text: "a", kind: "text" },
  ];
  assert.equal(oneLine({ tool: "query", fields }, ["to"]), 'query(sql="SELECT 1…", limit=5, to=(edited))');
});

test("only what scrolling does not explain is a move", () => {
  const at = { x: 0, y: 100, scrollX: 0, scrollY: 50, extent: 500 };
  assert.equal(changeBetween(at, { ...at, y: 140 }), "moved");
  assert.equal(changeBetween(at, { ...at, y: 60, scrollY: 90 }), "scrolled");
  assert.equal(changeBetween(at, { ...at, scrollY: 90, extent: 540 }), "still"); // Scroll anchoring.
  assert.equal(changeBetween(at, { ...at, y: 140, scrollY: 10, extent: 10 }), "moved"); // The page got shorter.
});

test("a place is unsteady while it keeps moving with no pause", () => {
  const after = (gap, moves) => {
    const place = new Unsteadiness();
    for (let step = 0; step < 20; step++) place.track({ x: 0, y: 10 * Math.min(step, moves), scrollX: 0, scrollY: 0, extent: 0 }, step * gap);
    return place.isUnsteady;
  };
  assert.equal(after(500, 20), true);
  assert.equal(after(2000, 20), false);
  assert.equal(after(500, 7), false);
});

test("a press begins when the pointer or the key first goes down", () => {
  const activity = new Activity();
  assert.equal(activity.startOf({ detail: 0, timeStamp: 9 }), 9);
  activity.pointerDownAt = 3;
  assert.equal(activity.startOf({ detail: 1, timeStamp: 9 }), 3);
  assert.equal(activity.startOf({ detail: 2, timeStamp: 9 }), -Infinity);
  activity.onKeyDown({ repeat: false, timeStamp: 5 });
  assert.equal(activity.startOf({ detail: 0, timeStamp: 9 }), 5);
  activity.onKeyDown({ repeat: true, timeStamp: 8 });
  assert.equal(activity.startOf({ detail: 0, timeStamp: 9 }), -Infinity);
});

test("the inbox sends three slow requests at once, and only the latest for a card", async () => {
  const [queue, started, ends] = [new RequestQueue(), [], []];
  const add = (key, name) => queue.add(key, () => new Promise((end) => (started.push(name), ends.push(end))));
  for (const key of "abcd") add(key, key);
  add("d", "d again");
  assert.deepEqual(started, ["a", "b", "c"]);
  ends[0]();
  await new Promise(setImmediate);
  assert.deepEqual(started, ["a", "b", "c", "d again"]);
});
