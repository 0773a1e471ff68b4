// A diff: a row for each line, with its sign, and with the changed words marked.

import { h, literal } from "../dom.js";
import { drawRange, stepsThrough } from "./code.js";
import { foldingBox, withFolds } from "./folding.js";
import { lineFolds, lineLabel, piecesOf, Rows } from "./folds.js";

/** @import { Row } from "./folds.js" */
/** @import { DiffView } from "./types.js" */

const LINES_PER_PRESS = 300;
/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed", "@": "heading", " ": "same" };

/**
 * @param {DiffView} view
 * @param {number} height About how many rows to show at first.
 * @returns {HTMLElement[]}
 */
export function diffBlock(view, height) {
  const rows = new Rows(view.blocks);
  if (rows.length === 0) return [];
  const digits = view.is_numbered ? String(rows.length).length : 0;
  const draw = () =>
    withFolds({
      length: rows.length,
      folds: rows.folds(height),
      foldsWithin: (start, end) => rows.unchangedWithin(start, end),
      draw: (start, end) => rows.slice(start, end).map((row) => rowElement(row, digits)),
      label: (start, end) => rows.label(start, end),
      stepFrom: (start, end) => rows.stepFrom(start, end, LINES_PER_PRESS),
    });
  return foldingBox(h("div", { class: "an-view-box an-diff" }), draw);
}

/**
 * @param {Row} row
 * @param {number} digits The width of a line number, or 0 for none.
 */
function rowElement({ sign, line, number }, digits) {
  const pieces = piecesOf(line);
  const text = pieces.join("");
  /** @type {(piece: string, at: number) => (Node | string)[]} */
  const marked = (piece, at) => (at % 2 ? [h(sign === "+" ? "ins" : "del", {}, withSpacesShown(piece))] : literal(piece));
  const nodes = withFolds({
    length: text.length,
    folds: lineFolds(pieces),
    draw: (start, end) => drawRange(pieces, start, end, marked),
    label: (start, end) => lineLabel(pieces, start, end),
    stepFrom: stepsThrough(text),
  });
  return h(
    "div",
    { class: `an-diff-row an-diff-${KINDS[sign]}` },
    digits > 0 && h("span", { class: "an-diff-number" }, String(number).padStart(digits)),
    sign !== "@" && h("span", { class: "an-diff-sign" }, sign),
    h("span", { class: "an-diff-text" }, nodes),
  );
}

/**
 * A change of white space alone gets a dot for each space and an arrow for each tab, drawn by CSS.
 * @param {string} piece
 */
function withSpacesShown(piece) {
  if (!/^[ \t]{1,80}$/.test(piece)) return literal(piece);
  return [...piece].map((character) => h("span", { class: character === " " ? "an-space" : "an-tab" }, character));
}
