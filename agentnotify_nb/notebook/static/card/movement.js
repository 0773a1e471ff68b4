// Telling an element that has moved from one that was scrolled.

import { visibleBand } from "../frame/band.js";

const TOLERANCE_PX = 2;
const PAUSE_MS = 1100; // Long enough to answer in.
const PATIENCE_MS = 2500;

/**
 * @typedef {object} Position
 * @property {number} x In the window.
 * @property {number} y
 * @property {number} scrollX How far its ancestors are scrolled, in all.
 * @property {number} scrollY
 * @property {number} extent How far they can scroll.
 */

/** @param {Element} element @returns {Position} */
export function positionOf(element) {
  const { x, y } = element.getBoundingClientRect();
  const { top } = visibleBand(); // A host may scroll by moving the whole frame.
  const position = { x, y: y - top, scrollX: 0, scrollY: top, extent: 0 };
  for (let parent = element.parentElement; parent; parent = parent.parentElement) {
    position.scrollX += parent.scrollLeft;
    position.scrollY += parent.scrollTop;
    position.extent += parent.scrollHeight - parent.clientHeight;
  }
  return position;
}

/**
 * A page that gets shorter is scrolled by the browser, which is a move like any other.
 * @param {Position} before
 * @param {Position} after
 * @returns {"still" | "scrolled" | "moved"}
 */
export function changeBetween(before, after) {
  const [x, y] = [after.x - before.x, after.y - before.y];
  if (Math.hypot(x, y) <= TOLERANCE_PX) return "still";
  const unexplained = Math.hypot(x + after.scrollX - before.scrollX, y + after.scrollY - before.scrollY);
  return unexplained > TOLERANCE_PX || after.extent < before.extent - TOLERANCE_PX ? "moved" : "scrolled";
}

/** Whether output above an element keeps moving it, so that a card in it could never be answered. */
export class Unsteadiness {
  constructor() {
    /** @type {Position | null} */
    this.position = null;
    this.movedAt = this.movingSince = -Infinity;
    this.isUnsteady = false;
  }

  /** @param {Position} position @param {number} now */
  track(position, now) {
    if (changeBetween(this.position ?? position, position) === "moved") {
      if (now - this.movedAt > PAUSE_MS) this.movingSince = now;
      this.movedAt = now;
      this.isUnsteady ||= now - this.movingSince >= PATIENCE_MS;
    }
    if (now - this.movedAt > 2 * PATIENCE_MS) this.isUnsteady = false;
    this.position = position;
  }
}
