import assert from "node:assert/strict";
import { test } from "node:test";

import { blankEnd, hiddenRange, lineFolds, lineLabel, Rows, textLabel } from "../../agentnotify_nb/notebook/static/views/folds.js";

const numbered = (count) => Array.from({ length: count }, (_, at) => `line ${at + 1}`);
const block = (sign, count, is_folded = false) => ({ sign, lines: numbered(count), is_folded });

test("a short text has no fold", () => {
  assert.equal(hiddenRange(numbered(14).join("\n")), null);
  assert.equal(blankEnd("ls\n"), null);
});

test("a long text keeps its start and its end, and counts the rest", () => {
  const text = numbered(100).join("\n");
  const [start, end] = hiddenRange(text);
  assert.ok(text.slice(0, start).endsWith("line 10"));
  assert.equal(text.slice(end), "line 98\nline 99\nline 100");
  assert.equal(textLabel(text.slice(start, end)), "87 lines (697 characters) not shown");
});

test("blank lines cannot push the last command out of view", () => {
  const text = `${numbered(100).join("\n")}\nrm -rf data${"\n".repeat(500)}`;
  assert.equal(text.slice(hiddenRange(text)[1], blankEnd(text)[0]), "line 99\nline 100\nrm -rf data");
});

test("a fold parts no surrogate pair", () => {
  const text = `a${"😀".repeat(2000)}b`;
  const [start, end] = hiddenRange(text);
  assert.ok(text.slice(start, end).isWellFormed());
});

test("lines are numbered in the old text if removed, and else in the new", () => {
  const rows = new Rows([block(" ", 38), block("-", 2), block("+", 1), block(" ", 5)]);
  assert.deepEqual(rows.slice(37, 42).map((row) => row.number), [38, 39, 40, 39, 40]);
});

test("a short diff folds only its unchanged runs", () => {
  const rows = new Rows([block(" ", 37, true), block(" ", 2), block("-", 1), block("+", 1), block(" ", 2), block(" ", 18, true)]);
  assert.deepEqual(rows.folds(14), [[0, 37], [43, 61]]);
  assert.equal(rows.label(0, 37), "37 unchanged lines");
});

test("a long diff says how many hidden lines are changed", () => {
  const rows = new Rows([block("-", 1000), block("@", 1), block(" ", 50, true), block("+", 2000)]);
  assert.deepEqual(rows.folds(14), [[11, 3048]]);
  assert.equal(rows.label(11, 3048), "3,037 lines not shown: 1,997 added, 989 removed, 1 heading");
});

test("opening a fold goes from change to change", () => {
  const rows = new Rows([block("+", 5), block(" ", 9000, true), block("+", 1000)]);
  assert.deepEqual(rows.unchangedWithin(0, rows.length), [[5, 9005]]);
  assert.equal(rows.stepFrom(0, rows.length, 300), 9299);
  assert.deepEqual(rows.unchangedWithin(5, 9005), []);
  assert.equal(rows.stepFrom(5, 9005, 300), 305);
});

test("a long line keeps its change in view", () => {
  const pieces = ["a".repeat(5000), "1047", "b".repeat(5000)];
  assert.deepEqual(lineFolds(pieces), [[60, 4940], [5064, 9944]]);
  assert.equal(lineLabel(pieces, 60, 4940), "4,880 characters not shown");
});

test("a fold in a line says how many hidden characters are changed", () => {
  const pieces = Array.from({ length: 201 }, () => "a".repeat(10));
  const [[start, end]] = lineFolds(pieces);
  assert.equal(lineLabel(pieces, start, end), "1,830 characters not shown, 910 changed");
});
