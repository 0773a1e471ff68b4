// The widget. It works from `initialize`, with or without a view, so that a prompt can float in a
// page that has no output for it: one that was reloaded, or a second tab.

import { Cards } from "./card/cards.js";
import { Tabs } from "./conversation/tabs.js";
import { h, NO_MATH, OWN_SPACE, spelled, uniqueId } from "./dom.js";
import { canFloat } from "./frame/floating.js";
import { leaveSpareRecord } from "./frame/spare_record.js";
import { reveal } from "./host.js";
import { Link } from "./link.js";
import { Header } from "./header.js";
import { List } from "./list.js";
import { thePage } from "./page.js";
import { SavedOutput } from "./record/output.js";
import { NoteBox, Strips } from "./strips.js";

class Panel {
  constructor(model) {
    Object.assign(this, { model, page: thePage(), views: [] });
    this.output = new SavedOutput(model);
    this.savesDrafts = this.output.isInNotebook;
    const send = (message) => {
      this.output.onSend(message);
      this.link.send(message);
    };
    this.id = uniqueId();
    this.noteBox = new NoteBox(send);
    this.header = new Header(this.page.attention, (message) => (this.noteBox.flush(), send(message)));
    this.cards = new Cards(this.page, { send, jump: () => this.jump() });
    this.strips = new Strips(send);
    this.list = new List((query) => send({ action: "look", page: this.id, query }));
    this.tabs = new Tabs(this.list.element, { page: this.id, send, onTimeline: () => this.list.follow() });
    // Cards stand above the list, where its growing cannot move them.
    this.element = h(
      "section",
      { class: `an-root an-panel ${NO_MATH}`, "aria-label": "Agent activity", tabindex: -1, ...OWN_SPACE },
      this.header.element,
      this.header.notify.element,
      this.noteBox.element,
      this.cards.element,
      this.strips.element,
      this.tabs.element,
    );
    this.ticker = setInterval(() => this.tick(), 500);
    this.link = new Link(model, this);
  }

  tick() {
    this.header.tick();
    if (this.header.head?.running) this.list.drawBars(this.header.head.now + this.header.elapsed);
    if (!this.isFinal && !this.views.length) this.output.keep();
    if (!this.element.isConnected && (this.staysOn || this.output.lacksView)) this.standIn();
    if (this.element.isConnected) this.element.classList.toggle("an-framed", !canFloat(this.element));
    this.cards.tick();
  }

  // The output shows the plain record. While the kernel can serve rows, this covers it.
  standIn() {
    this.output.element?.append(this.element);
    this.list.follow();
  }

  // The newest view holds the panel.
  setViews(views) {
    this.views = views;
    views.at(-1)?.append(this.element);
    requestAnimationFrame(() => this.list.follow());
  }

  // The panel, or else its record, if the page has either.
  get shown() {
    return this.element.isConnected ? this.element : this.output.element;
  }

  jump() {
    reveal(this.shown);
  }

  onUpdate(update) {
    this.anchor = update.anchor;
    this.isFinal = !update.controls;
    this.staysOn = update.staysOn;
    this.list.showsTools = update.staysOn;
    if (update.grants) this.strips.showGrants(update.grants);
    this.show(update.head, update.controls);
    const window = update.windows[this.list.isUsual ? "*" : this.id];
    this.list.now = update.head.now;
    // The kernel remembers the queries of only a few pages.
    if (window) this.list.show(window, Boolean(update.head.sweep));
    else if (update.everything) this.list.repeat();
    this.tabs.onUpdate(update.conversation, update.everything);
    this.output.onUpdate(update);
    if (update.record) leaveSpareRecord(this.views.at(-1), update.record);
    this.cards.onUpdate(update);
    this.tell(update.head.title, update.toasts);
    if (this.staysOn) requestAnimationFrame(() => this.tick());
  }

  show(head, controls) {
    this.header.show(head, controls);
    this.noteBox.show(controls);
    this.strips.show(head, controls);
  }

  tell(title, toasts) {
    const jump = () => this.jump();
    this.page.toasts.show({ anchor: this.anchor, title, jump, output: () => this.shown }, toasts);
    const news = [...toasts.lines.filter((line) => line.ends), ...toasts.errors].at(-1);
    if (news) {
      this.page.announce(spelled(`${title}: ${news.text}`));
      this.page.attention.news(this.anchor, spelled(title), spelled(news.text), jump);
    }
  }

  onOffline(isOffline) {
    this.cards.onOffline(isOffline);
  }

  // `isForGood` is false if the kernel may live on, with the prompt there for the next page.
  onDeath(isForGood) {
    this.close();
    const { head } = this.header;
    if (this.isFinal || !head) return;
    const state = isForGood ? "Kernel stopped" : "Kernel disconnected";
    this.show({ ...head, state, tone: "warning", running: false }, null);
    const lost = this.list.freeze(this.output.lastRow);
    if (isForGood) this.output.abandon(state, lost);
  }

  close() {
    this.link?.close();
    clearInterval(this.ticker);
    if (this.element.parentNode === this.output.element) this.element.remove();
    this.output.close();
    this.staysOn = false;
    this.cards.close();
  }
}

export default () => {
  let panel;
  return {
    initialize({ model }) {
      panel = new Panel(model);
      return () => panel.close();
    },
    render({ el }) {
      panel.setViews([...panel.views, el]);
      return () => panel.setViews(panel.views.filter((view) => view !== el));
    },
  };
};
