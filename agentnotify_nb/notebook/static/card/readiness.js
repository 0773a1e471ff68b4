// The one check on every answer: a press counts only if it began after the card had been still, with
// the same content, for half a second. Otherwise it may have been meant for what was there before.

import { button } from "../dom.js";
import { theActivity } from "./activity.js";
import { changeBetween, positionOf } from "./movement.js";

const HOLD_MS = 500;
const CHECK_MS = 100;
const GESTURE_MS = 400; // The longest gap within one scroll of a wheel or a finger.

/** @import { Position } from "./movement.js" */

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
    this.scrolledAt = -Infinity;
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
    else this.heldUntil = now + HOLD_MS;
  }

  /** @param {UIEvent} event A click, or a key that answers. It is cancelled if it does not count. */
  accepts(event) {
    this.check();
    const counts = this.isReady && this.activity.startOf(event) >= this.readyAt;
    if (!counts) event.preventDefault();
    return counts;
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
