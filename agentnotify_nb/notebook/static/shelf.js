// A column of cards in which nothing moves under the pointer.

import { h } from "./dom.js";

const LINGER_MS = 8000;

export class Shelf {
  constructor(className, onLeave = () => {}) {
    this.spent = new Set();
    this.element = h("div", { class: className });
    this.element.addEventListener("pointerleave", () => {
      for (const node of this.spent) node.remove();
      this.spent.clear();
      onLeave();
    });
  }

  get isUnderPointer() {
    // On a touch screen, :hover sticks to whatever was last tapped.
    return matchMedia("(any-hover: none) and (any-pointer: coarse)").matches ? false : this.element.matches(":hover");
  }

  add(node) {
    // Answers in a row would march down the page, so reuse a place that the pointer has left.
    const [first, ...later] = this.element.children;
    const allSpent = this.spent.size === this.element.children.length;
    if (allSpent && later.some((other) => other.matches(":hover"))) {
      node.style.minHeight = `${first.offsetHeight}px`;
      this.spent.delete(first);
      first.replaceWith(node);
    } else {
      this.element.append(node);
    }
  }

  // A settled card keeps its place for as long as the pointer is here.
  // One that `lingers` stays a while in any case, to say who answered.
  retire(node, { lingers = false } = {}) {
    if (lingers) setTimeout(() => this.retire(node), LINGER_MS);
    else if (this.isUnderPointer) this.spent.add(node);
    else node.remove();
  }
}
