// Which parts of a long text or diff are shown at first, and what a fold says of the rest.

import { counted } from "../dom.js";

/** @import { Block, Line } from "./types.js" */

const HEAD_LINES = 10;
const HEAD_CHARACTERS = 700;
const END_LINES = 3;
const END_CHARACTERS = 200;
const LEAST_HIDDEN = 80; // Characters. Fewer on one line would take less room than their fold.
const ROW_CHARACTERS = 90; // About what a row holds before it wraps.
const AROUND_CHANGE = 60; // Characters that stay in view on each side of a changed word.
const LONGEST_LINE = 400;
const MOST_EDGES = 6; // The starts and ends of changed words that a long line shows at first.

/**
 * The position, or the one before it if that would part a surrogate pair.
 * @param {string} text
 * @param {number} at
 */
export function boundary(text, at) {
  return at > 0 && (text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at;
}

/**
 * The range to fold, if any. The end stays in view, as that is where a long command says what else
 * it runs.
 * @param {string} text
 * @returns {[start: number, end: number] | null}
 */
export function hiddenRange(text) {
  const head = text.slice(0, HEAD_CHARACTERS).split("\n").slice(0, HEAD_LINES).join("\n");
  // Blank lines at the end must not take the place of the last command.
  const last = Math.max(head.length, text.trimEnd().length);
  const tail = text.slice(Math.max(head.length, last - END_CHARACTERS), last).split("\n").slice(-END_LINES).join("\n");
  const [start, end] = [boundary(text, head.length), boundary(text, last - tail.length)];
  return end - start > LEAST_HIDDEN || breaksIn(text.slice(start, end)) > 3 ? [start, end] : null;
}

/**
 * The range of white space that ends a text, if it is long enough to fold.
 * @param {string} text
 * @returns {[start: number, end: number] | null}
 */
export function blankEnd(text) {
  const start = text.trimEnd().length;
  return text.length - start > LEAST_HIDDEN || breaksIn(text.slice(start)) > 3 ? [start, text.length] : null;
}

/** @param {string} text */
function breaksIn(text) {
  let breaks = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) breaks += 1;
  return breaks;
}

/** @param {string} hidden */
export function textLabel(hidden) {
  const lines = breaksIn(hidden) - (hidden.startsWith("\n") && hidden.endsWith("\n") ? 1 : 0);
  const characters = counted(hidden.length, "character");
  return lines > 1 ? `${counted(lines, "line")} (${characters}) not shown` : `${characters} not shown`;
}

/**
 * @typedef {object} Row
 * @property {string} sign
 * @property {Line} line
 * @property {number} number In the old text if the line is removed, and else in the new.
 */

/** The lines of a diff by position, without an object for each: there may be a million. */
export class Rows {
  /** @param {Block[]} blocks */
  constructor(blocks) {
    let [start, oldNumber, newNumber] = [0, 1, 1];
    this.blocks = blocks.map((block) => {
      const placed = { ...block, start, end: start + block.lines.length, number: block.sign === "-" ? oldNumber : newNumber };
      start = placed.end;
      if (block.sign !== "+") oldNumber += block.lines.length;
      if (block.sign !== "-") newNumber += block.lines.length;
      return placed;
    });
    this.length = start;
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  within(start, end) {
    return this.blocks.filter((block) => block.start < end && block.end > start);
  }

  /**
   * @param {number} start
   * @param {number} end
   * @returns {Row[]}
   */
  slice(start, end) {
    return this.within(start, end).flatMap((block) => {
      const first = Math.max(start - block.start, 0);
      const lines = block.lines.slice(first, end - block.start);
      return lines.map((line, at) => ({ sign: block.sign, line, number: block.number + first + at }));
    });
  }

  /**
   * The unchanged runs to keep folded when a fold that has changes is opened.
   * @param {number} start
   * @param {number} end
   * @returns {[start: number, end: number][]}
   */
  unchangedWithin(start, end) {
    const blocks = this.within(start, end);
    const folded = blocks.length > 1 ? blocks.filter((block) => block.is_folded) : [];
    return folded.map((block) => [Math.max(start, block.start), Math.min(end, block.end)]);
  }

  /**
   * Where opening a fold stops: after about `lines` lines, of which a folded run counts as one.
   * @param {number} start
   * @param {number} end
   * @param {number} lines
   */
  stepFrom(start, end, lines) {
    const blocks = this.within(start, end);
    let left = lines;
    for (const block of blocks) {
      const first = Math.max(start, block.start);
      const size = block.is_folded && blocks.length > 1 ? 1 : block.end - first;
      if (size > left) return first + left;
      left -= size;
    }
    return end;
  }

  /**
   * What a fold over these rows says.
   * @param {number} start
   * @param {number} end
   */
  label(start, end) {
    /** @type {Record<string, number>} */
    const totals = { " ": 0, "+": 0, "-": 0, "@": 0 };
    for (const block of this.within(start, end)) totals[block.sign] += Math.min(end, block.end) - Math.max(start, block.start);
    if (totals[" "] === end - start) return counted(end - start, "unchanged line");
    const kinds = [["+", "added"], ["-", "removed"]].filter(([sign]) => totals[sign]);
    const changes = kinds.map(([sign, word]) => `${totals[sign].toLocaleString("en")} ${word}`);
    if (totals["@"]) changes.push(counted(totals["@"], "heading"));
    return `${counted(end - start, "line")} not shown: ${changes.join(", ")}`;
  }

  /**
   * The ranges to fold so that about `height` rows are left, with the last of them from the end.
   * @param {number} height
   * @returns {[start: number, end: number][]}
   */
  folds(height) {
    /** @type {[number, number][]} */
    const unchanged = this.blocks.filter((block) => block.is_folded).map(({ start, end }) => [start, end]);
    if (this.reach(height + 2, 1) >= this.length) return unchanged;
    const start = this.reach(height - END_LINES, 1);
    const end = this.length - this.reach(END_LINES + (this.blocks.at(-1)?.is_folded ? 1 : 0), -1);
    if (end - start < 2) return unchanged;
    return [...unchanged.filter((range) => range[1] <= start), [start, end], ...unchanged.filter((range) => range[0] >= end)];
  }

  /**
   * How many lines from one end fit in `height` rows, where a folded block takes one.
   * @param {number} height
   * @param {1 | -1} direction
   */
  reach(height, direction) {
    let [left, lines] = [height, 0];
    for (const block of direction > 0 ? this.blocks : this.blocks.toReversed()) {
      for (let at = 0; at < block.lines.length; at += 1) {
        if (left <= 0) return lines;
        left -= block.is_folded ? 1 : heightOf(block.lines.at(direction > 0 ? at : -at - 1) ?? "");
        lines += block.is_folded ? block.lines.length : 1;
        if (block.is_folded) break;
      }
    }
    return lines;
  }
}

/** @param {Line} line */
export function piecesOf(line) {
  return typeof line === "string" ? [line] : line;
}

/** @param {Line} line */
function heightOf(line) {
  const pieces = piecesOf(line);
  const hidden = lineFolds(pieces).reduce((sum, [start, end]) => sum + end - start, 0);
  return Math.max(1, Math.ceil((pieces.join("").length - hidden) / ROW_CHARACTERS));
}

/**
 * The ranges to fold within a long line, so that its first changes and its end are in view.
 * @param {string[]} pieces
 * @returns {[start: number, end: number][]}
 */
export function lineFolds(pieces) {
  const text = pieces.join("");
  if (text.length <= LONGEST_LINE) return [];
  const margin = pieces.length > 1 ? AROUND_CHANGE : LONGEST_LINE / 2 - LEAST_HIDDEN / 2;
  let position = 0;
  const edges = [0, ...pieces.slice(0, -1).slice(0, MOST_EDGES).map((piece) => (position += piece.length)), text.length];
  /** @type {[number, number][]} */
  const between = edges.slice(1).map((edge, at) => [edges[at] + margin, edge - margin]);
  return between.filter(([start, end]) => end - start > LEAST_HIDDEN).map(([start, end]) => [boundary(text, start), boundary(text, end)]);
}

/**
 * What a fold within a line says.
 * @param {string[]} pieces
 * @param {number} start
 * @param {number} end
 */
export function lineLabel(pieces, start, end) {
  let [position, changed] = [0, 0];
  pieces.forEach((piece, at) => {
    if (at % 2) changed += Math.max(0, Math.min(end, position + piece.length) - Math.max(start, position));
    position += piece.length;
  });
  const characters = counted(end - start, "character");
  return changed ? `${characters} not shown, ${changed.toLocaleString("en")} changed` : `${characters} not shown`;
}
