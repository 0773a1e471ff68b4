// Keeps a card where it can be seen: in its cell, or else floating. It is moved, never copied.

import { h } from "./dom.js";

const ENOUGH_PX = 120;
const MOST_FLOATING = 3;
const FIRST_LOOK_MS = 300; // A new panel's view needs a moment to reach the page.

export class Placement {
  constructor(card, shelf, page) {
    Object.assign(this, { card, shelf, page, isInView: false, isFloating: false, mayFloat: false });
    this.slot = h("div", { class: "an-slot" }, card.element);
    shelf.add(this.slot);
    page.cards.add(this);
    const threshold = Array.from({ length: 21 }, (_, step) => step / 20);
    this.observer = new IntersectionObserver((entries) => this.onSeen(entries.at(-1)), { threshold });
    this.observer.observe(this.slot);
    this.timer = setTimeout(() => {
      this.mayFloat = true;
      this.place();
    }, FIRST_LOOK_MS);
  }

  onSeen({ intersectionRect: seen, boundingClientRect: whole }) {
    this.isInView = seen.height > 0 && seen.height >= Math.min(ENOUGH_PX, 0.9 * whole.height);
    this.place();
  }

  place() {
    const { dock } = this.page;
    const hasRoom = this.isFloating || [...this.page.cards].filter((each) => each.isFloating).length < MOST_FLOATING;
    const floats = this.mayFloat && !this.isInView && hasRoom;
    if (floats === this.isFloating || (this.isFloating && dock.isUnderPointer)) return;
    const { element } = this.card;
    const focused = this.card.hasFocus && document.activeElement;
    this.isFloating = floats;
    // The slot keeps its height, or the page would jump and the card flicker between the two.
    this.slot.style.height = floats ? `${this.slot.offsetHeight || ENOUGH_PX}px` : "";
    element.style.minHeight = "";
    if (floats) dock.add(element);
    else this.slot.append(element);
    if (focused) focused.focus({ preventScroll: true });
  }

  settle(outcome) {
    const { card, page } = this;
    const hadFocus = card.hasFocus;
    clearTimeout(this.timer);
    this.observer.disconnect();
    page.cards.delete(this);
    card.settle(outcome);
    const lingers = / via (?!notebook$)/.test(outcome);
    if (this.isFloating) page.dock.retire(card.element, { lingers });
    this.shelf.retire(this.slot, { lingers: lingers && !this.isFloating });
    if (this.isFloating) for (const other of page.cards) other.place();
    if (hadFocus) {
      const next = page.cameFrom?.isConnected ? page.cameFrom : this.shelf.element.closest("[tabindex]");
      page.cameFrom = null;
      next?.focus({ preventScroll: true });
    }
  }
}
