// Text, plain or highlighted, with its middle folded if it is long.

import { h, literal } from "../dom.js";
import { foldingBox, withFolds } from "./folding.js";
import { blankEnd, boundary, hiddenRange, textLabel } from "./folds.js";

/** @import { Token } from "./types.js" */

const CHARACTERS_PER_PRESS = 50_000;
const STYLES = new Set(["keyword", "string", "number", "name", "comment"]);

/**
 * The part of some pieces that lies within a range of their joined text.
 * @param {string[]} pieces
 * @param {number} start
 * @param {number} end
 * @param {(text: string, at: number) => (Node | string)[]} draw Gets the index of the piece.
 */
export function drawRange(pieces, start, end, draw) {
  const nodes = [];
  for (let at = 0, position = 0; at < pieces.length && position < end; position += pieces[at++].length) {
    const text = pieces[at].slice(Math.max(0, start - position), end - position);
    if (text) nodes.push(...draw(text, at));
  }
  return nodes;
}

/** @param {string} text */
export function stepsThrough(text) {
  return (/** @type {number} */ start) => boundary(text, start + CHARACTERS_PER_PRESS);
}

/**
 * @param {Token[]} tokens
 * @returns {HTMLElement[]}
 */
export function codeBlock(tokens) {
  const pieces = tokens.map((token) => token[1]);
  const text = pieces.join("");
  /** @type {(piece: string, at: number) => (Node | string)[]} */
  const styled = (piece, at) => (STYLES.has(tokens[at][0]) ? [h("span", { class: `an-code-${tokens[at][0]}` }, literal(piece))] : literal(piece));
  const draw = () =>
    withFolds({
      length: text.length,
      folds: [hiddenRange(text), blankEnd(text)].filter((range) => range !== null),
      draw: (start, end) => drawRange(pieces, start, end, styled),
      label: (start, end) => textLabel(text.slice(start, end)),
      stepFrom: stepsThrough(text),
    });
  return foldingBox(h("pre", { class: "an-view-box an-code" }), draw);
}
