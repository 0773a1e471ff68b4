// The switch between the timeline and the conversation.

import { button, h, uniqueId } from "../dom.js";
import { Messages } from "./messages.js";

/** @typedef {{ record?: string, windows?: Record<string, import("./messages.js").Rows> }} Changes */

const RECORD_WAIT_MS = 3000;

export class Tabs {
  /**
   * @param {HTMLElement} timeline
   * @param {{ page: string, send: (message: object) => void, onTimeline: () => void }} host
   */
  constructor(timeline, host) {
    this.host = host;
    this.record = ""; // The id of the conversation in the saved record.
    this.messages = new Messages((query) => host.send({ action: "conversation", page: host.page, query }));
    /** @type {HTMLElement[]} */
    this.panes = [h("div", {}, timeline), this.messages.element];
    /** @type {HTMLElement[]} */
    this.tabs = ["Timeline", "Conversation"].map((name, at) => {
      this.panes[at].id = uniqueId();
      return button(name, () => this.select(at), { class: "an-view-tab", role: "tab", id: uniqueId(), "aria-controls": this.panes[at].id });
    });
    const onkeydown = (/** @type {KeyboardEvent} */ event) => this.onKey(event);
    this.bar = h("div", { class: "an-view-tabs", role: "tablist", "aria-label": "View", hidden: "", onkeydown }, this.tabs);
    this.element = h("div", {}, this.bar, this.panes);
    this.mark(0);
    new ResizeObserver(() => this.onResize()).observe(this.messages.element);
  }

  /** @param {Changes | undefined} changes @param {boolean} isEverything */
  onUpdate(changes, isEverything) {
    if (!changes?.record) return;
    this.record = changes.record;
    if (this.bar.hidden) this.showBar();
    const window = changes.windows?.[this.host.page];
    if (window) this.messages.show(window);
    // The kernel remembers only a few pages, and a request may have been lost with the connection.
    if (isEverything && this.messages.isOpen && window?.request !== this.messages.query.request) this.messages.repeat();
  }

  showBar() {
    this.bar.hidden = false;
    this.panes.forEach((pane, at) => {
      pane.setAttribute("role", "tabpanel");
      pane.setAttribute("aria-labelledby", this.tabs[at].id);
    });
  }

  /** @param {number} chosen */
  mark(chosen) {
    this.tabs.forEach((tab, at) => {
      tab.setAttribute("aria-selected", String(at === chosen));
      tab.tabIndex = at === chosen ? 0 : -1;
    });
  }

  /** @param {number} chosen */
  select(chosen) {
    if (this.messages.isOpen === (chosen === 1)) return;
    // If the panel shrank at the end of the notebook, the page would scroll and move the cards.
    this.element.style.minHeight = `${this.element.getBoundingClientRect().height}px`;
    this.mark(chosen);
    this.panes[0].hidden = chosen === 1;
    if (chosen === 1) return this.messages.open();
    this.messages.close();
    this.host.onTimeline();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const other = this.messages.isOpen ? 0 : 1;
    const chosen = { ArrowLeft: other, ArrowRight: other, Home: 0, End: 1 }[event.key];
    if (chosen === undefined) return;
    event.preventDefault();
    this.select(chosen);
    this.tabs[chosen].focus({ preventScroll: true });
  }

  onResize() {
    if (!this.messages.isOpen) return;
    if (this.messages.element.clientHeight) this.messages.restore();
    else if (!this.element.isConnected) this.unfoldRecord();
  }

  // The record takes the panel's place when the cell ends, and a reader should not lose the text.
  // The host may draw it late, and more than once.
  unfoldRecord() {
    const unfolded = new WeakSet();
    const timer = setInterval(() => {
      const details = document.getElementById(this.record);
      if (!(details instanceof HTMLDetailsElement) || unfolded.has(details)) return;
      unfolded.add(details);
      details.open = true;
      const text = details.lastElementChild;
      if (text && this.messages.follows) text.scrollTop = text.scrollHeight;
    }, 50);
    setTimeout(() => clearInterval(timer), RECORD_WAIT_MS);
  }
}
