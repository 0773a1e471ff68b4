// Keeps a card where it can be seen: in its cell, or else floating, if anything can. It is moved, never copied.

import { h } from "./dom.js";
import { canFloat } from "./frame/floating.js";

const ENOUGH_PX = 120;
const MOST_FLOATING = 3;
const FIRST_LOOK_MS = 300; // A new panel's view needs a moment to reach the page.
const LAST_LOOK_MS = 1500; // VS Code takes longer to make room for it.

export class Placement {
  constructor(card, shelf, page) {
    Object.assign(this, { card, shelf, page, isInView: false, isFloating: false, mayFloat: false });
    this.slot = h("div", { class: "an-slot" }, card.element);
    shelf.add(this.slot);
    page.cards.add(this);
    const threshold = Array.from({ length: 21 }, (_, step) => step / 20);
    this.observer = new IntersectionObserver((entries) => this.onSeen(entries.at(-1)), { threshold });
    card.whenShown.then(() => page.cards.has(this) && this.watch());
  }

  get canFloat() {
    return canFloat(this.shelf.element);
  }

  // Whether it has had the time to come into view.
  get isOverdue() {
    return performance.now() - this.shownAt > LAST_LOOK_MS;
  }

  watch() {
    this.shownAt = performance.now();
    this.observer.observe(this.slot);
    this.timer = setTimeout(() => {
      this.mayFloat = true;
      this.page.placeCards();
    }, FIRST_LOOK_MS);
  }

  onSeen({ intersectionRect: seen, boundingClientRect: whole }) {
    const isInView = seen.height > 0 && seen.height >= Math.min(ENOUGH_PX, 0.9 * whole.height);
    if (isInView === this.isInView) return;
    this.isInView = isInView;
    this.page.placeCards();
  }

  get isSeenInCell() {
    return this.isInView && !this.shelf.unsteadiness.isUnsteady;
  }

  // While a card of its panel is in view, it would only cover that one.
  place(shelvesInView) {
    const { dock } = this.page;
    const hasRoom = this.isFloating || dock.element.querySelectorAll(".an-card").length < MOST_FLOATING;
    const isInUse = this.card.hasFocus && document.activeElement.matches("input, textarea") && !this.isSeenInCell;
    const floats = this.mayFloat && this.canFloat && hasRoom && (isInUse || !shelvesInView.has(this.shelf));
    if (floats === this.isFloating || (this.isFloating && dock.isUnderPointer)) return;
    const { element } = this.card;
    const focused = this.card.hasFocus && document.activeElement;
    this.isFloating = floats;
    // The slot keeps its height, or the page would jump and the card flicker between the two.
    this.slot.style.height = floats ? `${this.slot.offsetHeight || ENOUGH_PX}px` : "";
    if (floats) dock.add(element);
    else this.slot.append(element);
    this.card.readiness.hold();
    this.page.toasts.position.update();
    if (focused) focused.focus({ preventScroll: true });
  }

  settle(outcome) {
    const { card, page } = this;
    clearTimeout(this.timer);
    this.observer.disconnect();
    page.cards.delete(this);
    if (card.hasFocus) this.passFocus();
    const marker = h("div");
    if (this.isFloating) card.element.before(marker);
    const line = card.settle(outcome);
    if (this.isFloating) page.retireFloating(marker, line.cloneNode(true));
    this.shelf.retire(this.slot, line);
    if (!page.cards.size) page.placeCards();
  }

  passFocus() {
    const { card, page } = this;
    const places = [page.cameFrom, this.shelf.element.closest("[tabindex]"), this.slot.closest(".jp-Cell")];
    const mayTypeOn = !card.isSent || !card.approval || document.activeElement.matches("input[type=text], textarea");
    page.cameFrom = null;
    if (mayTypeOn) page.keySink.take(places);
    else places.find((each) => each?.isConnected)?.focus({ preventScroll: true });
  }
}
