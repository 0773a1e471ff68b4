// Takes the keyboard from a card that closes under someone's fingers. In a notebook, the rest of
// their typing would run shortcuts, such as the one that deletes a cell.

import { h } from "../dom.js";

const WORDS = "That prompt has closed, so your typing goes nowhere. Press Esc to go back.";

export class KeySink {
  constructor() {
    /** @type {(HTMLElement | null | undefined)[]} */
    this.returnTo = [];
    /** @type {HTMLElement} */
    this.element = h("div", { class: "an-key-sink an-offscreen", tabindex: -1, role: "status" });
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    this.element.addEventListener("blur", () => this.explain(false));
  }

  /** @param {(HTMLElement | null | undefined)[]} returnTo Esc or Tab goes to the first that is still there. */
  take(returnTo) {
    this.returnTo = returnTo;
    this.element.focus({ preventScroll: true });
  }

  /** @param {boolean} isShown */
  explain(isShown) {
    this.element.classList.toggle("an-offscreen", !isShown);
    this.element.textContent = isShown ? WORDS : "";
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || /^(Shift|F\d+)$/.test(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key !== "Escape" && event.key !== "Tab") return this.explain(true);
    this.element.blur();
    this.returnTo.find((each) => each?.isConnected)?.focus({ preventScroll: true });
  }
}
