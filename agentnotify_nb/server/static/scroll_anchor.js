// Keeps what the person is at in its place, when something above it grows or shrinks.
// A browser's own scroll anchoring knows nothing of the pointer, and is off at the top of a page.

const PARTS = ".an-slot, .an-settled, li";

export class ScrollAnchor {
  /** @param {HTMLElement} content All of the page. */
  constructor(content) {
    this.content = content;
    /** @type {{ x: number, y: number } | null} Where the mouse is. */
    this.pointer = null;
    /** @type {{ element: Element, top: number, scrollY: number } | null} `top` is in the document. */
    this.anchor = null;
    // It is called after layout and before painting, so nothing is seen to jump.
    new ResizeObserver(() => this.keep()).observe(content);
    addEventListener("scroll", () => this.keep(), { passive: true });
    addEventListener("focusin", () => this.keep());
    addEventListener("pointermove", (event) => this.point(event.pointerType === "touch" ? null : event), { passive: true });
    document.documentElement.addEventListener("pointerleave", () => this.point(null));
  }

  /** @param {PointerEvent | null} event */
  point(event) {
    this.pointer = event && { x: event.clientX, y: event.clientY };
    this.keep();
  }

  keep() {
    const { anchor } = this;
    const shift = anchor?.element.isConnected ? topOf(anchor.element) - anchor.top : 0;
    if (anchor && Math.abs(shift) >= 1) {
      const wanted = Math.max(0, anchor.scrollY + shift);
      // A short page could not scroll that far.
      document.body.style.minHeight = `${Math.ceil(wanted) + innerHeight}px`;
      scrollTo(scrollX, wanted);
    } else if (scrollY === 0) document.body.style.minHeight = "";
    this.choose();
  }

  /** Whether the element is in what is kept in place. @param {Element} element */
  holds(element) {
    return Boolean(this.anchor?.element.contains(element));
  }

  /** Scrolls as little as brings the element into view. @param {Element} element */
  reveal(element) {
    element.scrollIntoView({ block: "nearest" });
    this.choose();
  }

  choose() {
    const element = this.pointedAt() ?? this.focused() ?? this.firstInView();
    this.anchor = element ? { element, top: topOf(element), scrollY } : null;
  }

  /** A mouse left over anything else must not keep a new prompt out of view. */
  pointedAt() {
    const under = this.pointer && document.elementFromPoint(this.pointer.x, this.pointer.y);
    return under?.closest(".an-slot") ?? under?.closest("button");
  }

  focused() {
    const slot = document.activeElement?.closest(".an-slot");
    return slot && isInView(slot) ? slot : null;
  }

  firstInView() {
    return scrollY > 0 ? [...this.content.querySelectorAll(PARTS)].find(isInView) : null;
  }
}

/** @param {Element} element */
function topOf(element) {
  return element.getBoundingClientRect().top + scrollY;
}

/** @param {Element} element */
export function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > Math.max(top, 0) && top < innerHeight;
}
