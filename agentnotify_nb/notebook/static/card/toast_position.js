// Keeps the toasts off every panel and card: in a corner that is free, or else as one line at the
// window's top edge, where no output reaches. Where nothing can float, each goes into its own panel.

import { canFloat } from "../frame/floating.js";
import { placeInside, WAITS } from "../frame/inside_toasts.js";

const CHECK_MS = 200;
const CORNERS = ["bottom", "top"];
const KEPT_CLEAR = ".an-panel, .agentnotify-record, .an-dock > *";

/** @param {DOMRect} one @param {DOMRect} other */
function overlap(one, other) {
  return one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;
}

/** @param {HTMLElement} toast */
function stays(toast) {
  return toast.classList.contains("an-stays");
}

export class ToastPosition {
  /** @param {HTMLElement} element The toasts' parent. */
  constructor(element) {
    this.element = element;
    this.timer = 0;
    /** @type {Map<HTMLElement, () => Element | null>} Each toast, and how to find its panel or record. */
    this.toasts = new Map();
    // A card that comes or grows must not be covered even until the next check.
    this.resizes = new ResizeObserver(() => this.update());
    /** @type {Set<Element>} */
    this.watched = new Set();
  }

  /** @param {HTMLElement} toast @param {() => Element | null} output */
  add(toast, output) {
    this.toasts.set(toast, output);
  }

  /** @param {HTMLElement} toast */
  remove(toast) {
    this.toasts.delete(toast);
    toast.remove();
  }

  update() {
    clearTimeout(this.timer);
    if (!this.toasts.size || !this.element.isConnected) {
      delete this.element.dataset.position;
      return this.watch([]);
    }
    this.timer = setTimeout(() => this.update(), CHECK_MS);
    /** @type {Map<Element | null, HTMLElement[]>} */
    const byOutput = new Map();
    for (const [toast, find] of this.toasts) byOutput.set(find(), [...(byOutput.get(find()) ?? []), toast]);
    if ([...byOutput.keys()].every(canFloat)) this.float([...this.toasts.keys()]);
    else this.keepInside(byOutput);
  }

  /** @param {Map<Element | null, HTMLElement[]>} byOutput */
  keepInside(byOutput) {
    this.watch([...byOutput.keys()].filter((output) => output !== null));
    for (const [output, toasts] of byOutput) {
      if (output) placeInside(output, [...toasts.filter(stays), ...toasts.filter((toast) => !stays(toast))]);
      else for (const toast of toasts) toast.classList.add(WAITS);
    }
  }

  /** @param {Element[]} outputs */
  watch(outputs) {
    for (const output of this.watched) if (!outputs.includes(output)) this.resizes.unobserve(output);
    for (const output of outputs) if (!this.watched.has(output)) this.resizes.observe(output);
    this.watched = new Set(outputs);
  }

  /** @param {HTMLElement[]} toasts */
  float(toasts) {
    const { element } = this;
    for (const toast of toasts) if (toast.parentElement !== element) element.appendChild(toast).classList.remove(WAITS);
    // The edge has room for one, and an error comes first.
    const first = toasts.findLast(stays) ?? toasts.at(-1);
    for (const toast of toasts) toast.classList.toggle("an-first", toast === first);
    element.dataset.position = this.freePosition();
  }

  freePosition() {
    const { element } = this;
    const current = element.dataset.position ?? "";
    if (current === "edge" && element.matches(":hover")) return current;
    const shown = [...document.querySelectorAll(KEPT_CLEAR)].filter((each) => each.checkVisibility?.() ?? true);
    const taken = shown.map((each) => each.getBoundingClientRect());
    const isFree = (/** @type {string} */ corner) => {
      element.dataset.position = corner;
      const own = element.getBoundingClientRect();
      return !taken.some((other) => overlap(own, other));
    };
    return (current === "top" ? CORNERS.toReversed() : CORNERS).find(isFree) ?? "edge";
  }
}
