// What all panels of a page share. It hangs on the body, because Jupyter hides and clips outputs
// that are scrolled away, fixed ones included.

import { Attention } from "./attention.js";
import { h, NO_MATH, OWN_SPACE } from "./dom.js";
import { Shelf } from "./shelf.js";
import { Toasts } from "./toasts.js";

class Page {
  constructor() {
    this.cards = new Set();
    this.toasts = new Toasts();
    this.attention = new Attention();
    this.dock = new Shelf("an-dock", () => this.cards.forEach((card) => card.place()));
    this.announcer = h("div", { class: "an-offscreen", role: "log", "aria-live": "polite" });
    this.pointer = { x: NaN, y: NaN };
    const attributes = { class: `an-root an-overlay ${NO_MATH}`, ...OWN_SPACE };
    document.body.append(h("div", attributes, this.dock.element, this.toasts.element, this.announcer));
    const track = (event) => (this.pointer = { x: event.clientX, y: event.clientY });
    document.addEventListener("pointermove", track, { capture: true, passive: true });
    window.addEventListener("keydown", (event) => this.onKey(event), true);
  }

  announce(text) {
    this.announcer.append(h("p", {}, text));
    if (this.announcer.children.length > 5) this.announcer.firstChild.remove();
  }

  // A card never takes the keyboard, so Alt+Shift+A goes to it, and then on to the next.
  onKey(event) {
    const isOurs = event.altKey && event.shiftKey && !event.ctrlKey && !event.metaKey && event.code === "KeyA";
    if (!isOurs || !this.cards.size) return;
    event.preventDefault();
    event.stopPropagation();
    const cards = [...this.cards];
    const at = cards.findIndex((placed) => placed.card.hasFocus);
    if (at < 0) this.cameFrom = document.activeElement;
    cards[(at + 1) % cards.length].card.element.focus();
  }
}

// Each widget loads its own copy of this module.
export function thePage() {
  return (globalThis[Symbol.for("agentnotify.page.1")] ??= new Page());
}
