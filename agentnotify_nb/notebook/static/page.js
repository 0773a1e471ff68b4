// What all panels of a page share. It hangs on the body, because Jupyter hides and clips outputs
// that are scrolled away, fixed ones included.

import { Attention } from "./attention.js";
import { KeySink } from "./card/key_sink.js";
import { h, NO_MATH, OWN_SPACE, setText } from "./dom.js";
import { Shelf } from "./shelf.js";
import { Toasts } from "./toasts.js";

const LINGER_MS = 4000;

class Page {
  constructor() {
    this.cards = new Set();
    this.toasts = new Toasts((ticket) => [...this.cards].some(({ card }) => card.prompt.ticket === ticket));
    this.attention = new Attention();
    this.dock = new Shelf("an-dock", 1);
    this.dock.element.addEventListener("pointerleave", () => this.placeCards());
    this.unseen = h("div", { class: "an-unseen" });
    this.keySink = new KeySink();
    this.announcer = h("div", { class: "an-offscreen", role: "log", "aria-live": "polite" });
    const attributes = { class: `an-root an-overlay ${NO_MATH}`, ...OWN_SPACE };
    document.body.append(h("div", attributes, this.dock.element, this.unseen, this.keySink.element, this.toasts.element, this.announcer));
    window.addEventListener("keydown", (event) => this.onKey(event), true);
  }

  placeCards() {
    const cards = [...this.cards];
    const shelvesInView = new Set(cards.filter((each) => each.isSeenInCell).map((each) => each.shelf));
    for (const each of cards) each.place(shelvesInView);
    this.noteMissed(cards);
    const unseen = cards.filter((each) => each.mayFloat && each.canFloat && !each.isFloating && !shelvesInView.has(each.shelf)).length;
    setText(this.unseen, unseen ? `${unseen.toLocaleString("en")} more waiting` : "");
    if (!this.lingerTimer) this.dock.clearIfAllAnswered();
  }

  // A card in view, floating or in the same panel, leads the person to the rest.
  noteMissed(cards) {
    const shelvesInView = new Set(cards.filter((each) => each.isInView).map((each) => each.shelf));
    for (const { card, shelf, canFloat, isOverdue } of cards) {
      if (canFloat || shelvesInView.has(shelf)) this.attention.promptSeen(card.prompt.ticket);
      else if (isOverdue) this.attention.promptMissed(card.prompt.ticket);
    }
  }

  retireFloating(node, line) {
    this.dock.retire(node, line);
    clearTimeout(this.lingerTimer);
    this.lingerTimer = setTimeout(() => {
      this.lingerTimer = null;
      this.dock.clearIfAllAnswered();
    }, LINGER_MS);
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
    const cards = [...this.cards].filter(({ card }) => !card.element.hidden);
    const at = cards.findIndex((placed) => placed.card.hasFocus);
    if (at < 0 && document.activeElement !== this.keySink.element) this.cameFrom = document.activeElement;
    cards[(at + 1) % cards.length]?.card.element.focus();
  }
}

// Each widget loads its own copy of this module.
export function thePage() {
  return (globalThis[Symbol.for("agentnotify.page.3")] ??= new Page());
}
