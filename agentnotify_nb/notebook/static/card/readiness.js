// The one check on every answer: a press counts only if it began after the card had been still, with
// the same content, for half a second. Otherwise it may have been meant for what was there before.

import { button } from "../dom.js";
import { theActivity } from "./activity.js";

const HOLD_MS = 500;
const CHECK_MS = 100;
const GESTURE_MS = 400; // The longest gap within one scroll of a wheel or a finger.
const TOLERANCE_PX = 2;

/**
 * @typedef {object} Position
 * @property {number} x In the window.
 * @property {number} y
 * @property {number} scrollX How far its ancestors are scrolled, in all.
 * @property {number} scrollY
 * @property {number} extent How far they can scroll.
 */

/** @param {Element} element @returns {Position} */
function positionOf(element) {
  const { x, y } = element.getBoundingClientRect();
  const position = { x, y, scrollX: 0, scrollY: 0, extent: 0 };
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

export class Readiness {
  /**
   * @param {HTMLElement} element
   * @param {() => boolean} isBlocked Whether there is another reason to take no answer.
   */
  constructor(element, isBlocked) {
    this.element = element;
    this.isBlocked = isBlocked;
    this.activity = theActivity();
    /** @type {Map<HTMLElement, () => boolean>} */
    this.buttons = new Map();
    /** @type {Position | null} */
    this.position = null;
    this.heldUntil = performance.now() + HOLD_MS;
    this.scrolledAt = this.movedAt = this.movingSince = -Infinity;
    // No event says that an element has moved.
    this.timer = setInterval(() => document.hidden || this.check(), CHECK_MS);
  }

  /** Scrolling holds a card only if a script did it, and then only until the person stirs. */
  get readyAt() {
    const { actedAt, shownAt } = this.activity;
    const isUnasked = actedAt < this.scrolledAt - GESTURE_MS;
    return Math.max(this.heldUntil, shownAt + HOLD_MS, isUnasked ? this.scrolledAt + HOLD_MS : 0);
  }

  get isReady() {
    return !this.isBlocked() && performance.now() >= this.readyAt;
  }

  /** For how many milliseconds it has kept moving, with no pause in which to answer. */
  get movingFor() {
    return this.movedAt - this.movingSince || 0;
  }

  /** Its content has changed. */
  hold() {
    this.heldUntil = performance.now() + HOLD_MS;
    this.draw();
  }

  check() {
    if (this.isBlocked()) this.heldUntil = Math.max(this.heldUntil, performance.now());
    this.track(positionOf(this.element), performance.now());
    this.draw();
  }

  /** @param {Position} position @param {number} now */
  track(position, now) {
    const before = this.position ?? position;
    const change = changeBetween(before, position);
    // Small steps add up.
    this.position = change === "still" ? { ...position, x: before.x, y: before.y } : position;
    if (change === "still") return;
    // A notebook lays cells out as they are scrolled to, and a flick scrolls on after the finger lifts.
    if (position.scrollY !== before.scrollY && now - this.activity.scrolledAt < GESTURE_MS) this.activity.scrolledAt = now;
    else if (change === "scrolled") this.scrolledAt = now;
    else this.onMoved(now);
  }

  /** @param {number} now */
  onMoved(now) {
    if (now - this.movedAt > 2 * HOLD_MS) this.movingSince = now;
    this.movedAt = now;
    this.heldUntil = now + HOLD_MS;
  }

  /** @param {UIEvent} event A click, or a key that answers. */
  accepts(event) {
    this.check();
    return this.isReady && this.activity.startOf(event) >= this.readyAt;
  }

  /**
   * A button that answers.
   * @param {string} label
   * @param {(event: MouseEvent) => void} act
   * @param {object} attributes
   * @param {() => boolean} isAllowed
   * @returns {HTMLElement}
   */
  button(label, act, attributes = {}, isAllowed = () => true) {
    const onclick = (/** @type {MouseEvent} */ event) => this.accepts(event) && isAllowed() && act(event);
    // Not `disabled`, which would drop the keyboard's focus.
    const element = button(label, onclick, { "aria-disabled": "true", ...attributes });
    this.buttons.set(element, isAllowed);
    return element;
  }

  draw() {
    const { isReady } = this;
    for (const [element, isAllowed] of this.buttons) {
      const disabled = String(!(isReady && isAllowed()));
      if (element.getAttribute("aria-disabled") !== disabled) element.setAttribute("aria-disabled", disabled);
    }
  }

  close() {
    clearInterval(this.timer);
  }
}
