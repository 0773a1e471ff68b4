// The conversation's list. It holds only the rows near its viewport, and asks the kernel for others.
// Rows differ in height, so a spacer of a guessed height stands for those above, and one for those below.

import { h, OWN_KEYS, setText } from "../dom.js";
import { build } from "./nodes.js";

/** @typedef {{ number: number, kind: string, depth: number, nodes: import("./nodes.js").Tree[] }} RowView */
/**
 * @typedef {object} Rows What the kernel sends of one window.
 * @property {number} request The last request that it had got.
 * @property {number} start
 * @property {number} total
 * @property {number} dropped
 * @property {number[]} numbers Every row of the window.
 * @property {RowView[]} rows Those that are new or have changed.
 * @property {boolean} isPending Whether it has yet to render some.
 */
/** @typedef {{ request: number, start: number | null, keep: boolean }} Query */

const GUESSED_PX = 60;
const MARGIN = 8; // Others are asked for once the view is this many rows from the edge of those here.
const BEHIND = 12; // Of the new rows, this many lie behind the view, and the rest ahead of it.
const END_PX = 8;
const RENEW_AFTER = 50; // Updates. The kernel forgets a page that stays silent for many more.

export class Messages {
  /** @type {Map<number, HTMLElement>} */
  rows = new Map();
  /** @type {Rows | null} */
  window = null;
  /** @type {Query} */
  query = { request: 0, start: null, keep: false };
  isOpen = false;
  follows = true;
  unanswered = 0;
  placedAt = 0; // The scroll position as last seen or set.

  /** @param {(query: Query | null) => void} send */
  constructor(send) {
    this.send = send;
    this.note = h("div", { class: "an-muted an-chat-note", hidden: "" });
    this.above = h("div");
    this.below = h("div");
    this.list = h("div", { role: "list" });
    const handlers = {
      onscroll: () => this.onScroll(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.onKey(event),
      // What a person unfolds must not be scrolled away by new rows.
      onclick: (/** @type {Event} */ event) => event.target instanceof Element && event.target.closest("summary") && this.stay(),
    };
    const attributes = { class: "an-chat", role: "tabpanel", tabindex: 0, hidden: "", ...OWN_KEYS, ...handlers };
    /** @type {HTMLElement} */
    this.element = h("div", attributes, this.note, this.above, this.list, this.below);
  }

  open() {
    this.element.hidden = false;
    this.isOpen = this.follows = true;
    this.placedAt = 0;
    this.ask(null);
  }

  close() {
    this.element.hidden = true;
    this.isOpen = false;
    this.window = null;
    this.rows.clear();
    this.list.replaceChildren();
    this.above.style.height = this.below.style.height = "";
    this.send(null);
  }

  /** @param {number | null} start `null` follows the end. */
  ask(start, keep = false) {
    this.query = { request: this.query.request + 1, start, keep };
    this.unanswered = 0;
    this.send(this.query);
  }

  repeat() {
    this.ask(this.query.start, true);
  }

  stay() {
    this.follows = false;
    if (this.window && this.query.start === null) this.ask(this.window.start);
  }

  /** The browser's own jump is animated, and would ask for every window on the way. @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key !== "Home" && event.key !== "End") return;
    event.preventDefault();
    this.element.scrollTop = event.key === "Home" ? 0 : this.element.scrollHeight;
    this.onScroll();
  }

  onScroll() {
    this.noteScroll();
    this.fetchMore();
  }

  noteScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    if (!clientHeight || scrollTop === this.placedAt) return;
    this.follows = scrollHeight - scrollTop - clientHeight < END_PX;
    this.placedAt = scrollTop;
  }

  // One request at a time, so that a fast scroll cannot flood the kernel.
  fetchMore() {
    if (!this.window || this.window.request !== this.query.request) return;
    const start = this.wantedStart(this.window);
    if (start !== undefined) this.ask(start);
    else if (this.window.isPending || this.unanswered > RENEW_AFTER) this.repeat();
  }

  /** @param {Rows} window @returns {number | null | undefined} Undefined if the rows that are here will do. */
  wantedStart({ start, numbers, total }) {
    if (this.follows) return this.query.start === null ? undefined : null;
    const { scrollTop, clientHeight } = this.element;
    const [first, last] = [this.indexAt(scrollTop), this.indexAt(scrollTop + clientHeight)];
    const end = start + numbers.length;
    const isNearTop = start > 0 && first < start + MARGIN;
    const isNearBottom = end < total && last >= end - MARGIN;
    if (!isNearTop && !isNearBottom) return this.query.start === null ? start : undefined;
    const wanted = isNearTop ? last + 1 + BEHIND - numbers.length : first - BEHIND;
    return Math.max(0, Math.min(wanted, total - numbers.length));
  }

  /** The index of the row, here or not, at this height. @param {number} y */
  indexAt(y) {
    const start = this.window?.start ?? 0;
    const top = this.list.offsetTop;
    if (y < top) return Math.floor((start * y) / top);
    const found = [...this.rows.values()].findIndex((row) => row.offsetTop + row.offsetHeight > y);
    return start + (found >= 0 ? found : this.rows.size + Math.floor((y - top - this.list.offsetHeight) / GUESSED_PX));
  }

  /** @param {Rows} window */
  show(window) {
    if (!this.isOpen) return;
    // A scroll's event may not have come yet. A move in the page resets the position, and has none.
    if (this.element.scrollTop === 0 && this.placedAt > 0) this.restore();
    else this.noteScroll();
    const { scrollTop } = this.element;
    const index = this.indexAt(scrollTop);
    const anchor = this.firstInView(window.numbers);
    const anchorTop = anchor?.offsetTop ?? 0;
    this.window = window;
    this.unanswered += 1;
    this.fill(window);
    if (this.follows) this.toEnd();
    else if (anchor) this.keepInPlace(anchor, anchorTop, scrollTop);
    else this.goTo(index, scrollTop);
    this.placedAt = this.element.scrollTop;
    this.fetchMore();
  }

  /** @param {number[]} numbers The rows that will stay. */
  firstInView(numbers) {
    const { scrollTop, clientHeight } = this.element;
    const staying = numbers.flatMap((number) => this.rows.get(number) ?? []);
    return staying.find((row) => row.offsetTop + row.offsetHeight > scrollTop && row.offsetTop < scrollTop + clientHeight);
  }

  /** @param {Rows} window */
  fill({ numbers, rows, start, total, dropped }) {
    const kept = new Map(numbers.map((number) => [number, this.rows.get(number) ?? h("div", { role: "listitem" })]));
    for (const [number, row] of this.rows) {
      if (kept.has(number)) continue;
      if (row.contains(document.activeElement)) this.element.focus({ preventScroll: true });
      row.remove();
    }
    this.rows = kept;
    for (const view of rows) draw(kept.get(view.number), view);
    [...kept.values()].forEach((row, at) => {
      if (this.list.children[at] !== row) this.list.insertBefore(row, this.list.children[at] ?? null);
      row.setAttribute("aria-posinset", start + at + 1);
      row.setAttribute("aria-setsize", total);
    });
    this.below.style.height = `${(total - start - numbers.length) * GUESSED_PX}px`;
    this.note.hidden = !dropped;
    setText(this.note, `${dropped.toLocaleString("en")} earlier not kept; see %agentnotify history --transcript`);
  }

  get guessedAbove() {
    return (this.window?.start ?? 0) * GUESSED_PX;
  }

  toEnd() {
    this.above.style.height = `${this.guessedAbove}px`;
    this.element.scrollTop = this.element.scrollHeight;
  }

  /** After the element was moved or shown again, which resets its scroll position. */
  restore() {
    if (this.follows) this.toEnd();
    else this.element.scrollTop = this.placedAt;
    this.placedAt = this.element.scrollTop;
  }

  /**
   * The spacer takes up the difference if it can, since setting the position breaks off a scroll.
   * @param {HTMLElement} row @param {number} top Where it was. @param {number} scrollTop
   */
  keepInPlace(row, top, scrollTop) {
    const height = this.above.offsetHeight + top - row.offsetTop;
    const isPlausible = Math.abs(height - this.guessedAbove) <= this.guessedAbove / 2;
    this.above.style.height = `${isPlausible ? height : this.guessedAbove}px`;
    const wanted = scrollTop + row.offsetTop - top;
    if (Math.abs(this.element.scrollTop - wanted) >= 1) this.element.scrollTop = wanted;
  }

  /** The view has left the rows that were here. @param {number} index @param {number} scrollTop */
  goTo(index, scrollTop) {
    this.above.style.height = `${this.guessedAbove}px`;
    const row = [...this.rows.values()][index - (this.window?.start ?? 0)];
    if (row && scrollTop > 0) this.keepInPlace(row, scrollTop, scrollTop);
    else if (this.element.scrollTop !== scrollTop) this.element.scrollTop = scrollTop;
  }
}

/** @param {HTMLElement} row @param {RowView} view */
function draw(row, view) {
  const folds = () => [...row.querySelectorAll("details")];
  const wereOpen = folds().map((fold) => fold.open);
  row.dataset.kind = view.kind;
  row.style.setProperty("--an-depth", String(view.depth));
  row.replaceChildren(...view.nodes.flatMap(build));
  folds().forEach((fold, at) => (fold.open = wereOpen[at] ?? false));
}
