// The panel's header, and its list of calls.

import { button, clock, counted, h, setText, spelled } from "./dom.js";

export class Header {
  constructor(attention) {
    this.title = h("b", { class: "an-title" });
    this.state = h("span", { class: "an-state" });
    this.time = h("span");
    this.totals = h("span");
    const ask = () => attention.requestPermission().then(() => (bell.hidden = !attention.canAsk));
    const title = "Get a desktop notification when this tab is hidden and the agent needs you";
    const bell = button("Notify me", ask, { class: "an-link an-push", title });
    bell.hidden = !attention.canAsk;
    const facts = h("span", { class: "an-muted" }, this.time, this.totals);
    this.element = h("div", { class: "an-header" }, this.title, this.state, facts, bell);
  }

  show(head) {
    this.head = head;
    this.since = performance.now();
    setText(this.title, spelled(head.title));
    setText(this.state, head.state);
    setText(this.totals, head.totals.map((total) => ` · ${total}`).join(""));
    this.state.dataset.tone = head.tone;
    this.tick();
  }

  tick() {
    if (!this.head) return;
    const { running, seconds, time } = this.head;
    setText(this.time, running ? clock(seconds + (performance.now() - this.since) / 1000) : time);
  }
}

class Row {
  constructor() {
    this.summary = h("summary", { onclick: (event) => this.view.sections.length || event.preventDefault() });
    this.body = h("div", { class: "an-sections" });
    this.details = h("details", { ontoggle: () => this.fill() }, this.summary, this.body);
    this.element = h("li", { class: "an-row" }, this.details);
  }

  show(view) {
    this.view = view;
    this.element.style.setProperty("--an-depth", view.depth);
    this.element.classList.toggle("an-plain", !view.sections.length);
    this.summary.tabIndex = view.sections.length ? 0 : -1;
    this.summary.replaceChildren(
      h("span", { class: "an-kind" }, view.kind),
      view.title ? h("b", {}, spelled(view.title)) : "",
      h("span", { class: "an-detail", "data-kind": view.kind }, spelled(view.detail)),
      view.status ? h("span", { class: "an-state", "data-tone": view.tone }, view.status) : "",
      h("span", { class: "an-time" }, view.time),
    );
    this.fill();
  }

  fill() {
    const sections = this.details.open ? this.view.sections : [];
    const section = ([label, text]) => [
      h("div", { class: "an-muted" }, label),
      h("pre", { class: "an-value an-block" }, spelled(text)),
    ];
    this.body.replaceChildren(...sections.flatMap(section));
  }
}

export class List {
  constructor() {
    this.rows = new Map();
    this.earlier = h("li", { class: "an-muted an-earlier" });
    this.element = h("ol", { class: "an-list", "aria-label": "Calls and events" }, this.earlier);
    this.follows = true;
    this.element.addEventListener("scroll", () => {
      const { scrollHeight, scrollTop, clientHeight } = this.element;
      this.follows = scrollHeight - scrollTop - clientHeight < 30;
    });
  }

  show(views, firstRow) {
    for (const [number, row] of this.rows) {
      if (number >= firstRow) continue;
      row.element.remove();
      this.rows.delete(number);
    }
    setText(this.earlier, firstRow > 1 ? `${counted(firstRow - 1, "earlier row")} not kept` : "");
    for (const view of views.sort((a, b) => a.number - b.number)) this.rowFor(view.number).show(view);
    if (views.length) this.follow();
  }

  follow() {
    if (this.follows && !this.element.querySelector("[open]")) this.element.scrollTop = this.element.scrollHeight;
  }

  rowFor(number) {
    if (!this.rows.has(number)) {
      const next = Math.min(...[...this.rows.keys()].filter((other) => other > number));
      const row = new Row();
      this.element.insertBefore(row.element, this.rows.get(next)?.element ?? null);
      this.rows.set(number, row);
    }
    return this.rows.get(number);
  }

  // The kernel has gone, so no row will end.
  freeze() {
    for (const row of this.rows.values()) {
      if (["running", "waiting"].includes(row.view.tone)) row.show({ ...row.view, status: "lost", tone: "warning" });
    }
  }

  asText() {
    const views = [...this.rows.values()].map((row) => row.view).sort((a, b) => a.number - b.number);
    const line = (v) => [v.kind, v.title, v.detail, v.status && `[${v.status}]`].filter(Boolean).join(" ");
    return views.map((view) => "  ".repeat(view.depth + 1) + spelled(line(view)).replaceAll("\n", " ")).join("\n");
  }
}
