// Keeps the toasts off every panel and card: in a corner that is free, or else as one line at the
// window's top edge, where no output reaches.

const CHECK_MS = 200;
const CORNERS = ["bottom", "top"];
const KEPT_CLEAR = ".an-panel, .agentnotify-record, .an-dock > *";

/** @param {DOMRect} one @param {DOMRect} other */
function overlap(one, other) {
  return one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;
}

export class ToastPosition {
  /** @param {HTMLElement} element The toasts' parent. */
  constructor(element) {
    this.element = element;
    this.timer = 0;
  }

  update() {
    const { element } = this;
    clearTimeout(this.timer);
    const toasts = /** @type {HTMLElement[]} */ ([...element.children]);
    if (!toasts.length || !element.isConnected) return void delete element.dataset.position;
    this.timer = setTimeout(() => this.update(), CHECK_MS);
    // The edge has room for one, and an error comes first.
    const first = toasts.findLast((toast) => toast.classList.contains("an-stays")) ?? toasts.at(-1);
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
