// The timeline. It holds only the rows near its viewport, and asks the kernel for others.

import { button, clock, counted, h, setText, spelled } from "./dom.js";
import { renderSections } from "./record/sections.js";

const ROW_PX = 22;
const BEFORE = 50; // Rows to ask for above the first in view,
const MARGIN = 25; // once the view comes this near to the edge of those that are here.
const TOOLS_FROM = 9;
const USUAL = { text: "", errors: false, calls: false, run: null, start: null, open: [] };

class Row {
  constructor(list) {
    const onclick = (event) => {
      if (list.window.kind === "runs" || !this.view.opens) event.preventDefault();
      if (list.window.kind === "runs") list.ask({ run: this.view.number, start: 0, text: "", errors: false });
    };
    this.summary = h("summary", { onclick });
    this.bar = h("span", { class: "an-bar", "aria-hidden": "true" });
    this.body = h("div", { class: "an-sections" });
    const ontoggle = () => list.setOpen(this.view.number, this.details.open);
    this.details = h("details", { ontoggle }, this.summary, this.body);
    this.element = h("div", { class: "an-row", role: "listitem" }, this.details);
  }

  show(view) {
    const text = JSON.stringify(view);
    if (text === this.shown) return;
    Object.assign(this, { view, shown: text });
    this.element.style.setProperty("--an-depth", view.depth);
    this.element.classList.toggle("an-plain", !view.opens);
    this.summary.tabIndex = view.opens || view.kind === "run" ? 0 : -1;
    this.summary.replaceChildren(
      h("span", { class: "an-kind" }, view.kind),
      view.title ? h("b", {}, spelled(view.title)) : "",
      h("span", { class: "an-detail", "data-kind": view.kind }, spelled(view.detail)),
      view.aside ? h("span", { class: "an-muted an-aside" }, view.aside) : "",
      view.status ? h("span", { class: "an-state", "data-tone": view.tone }, spelled(view.status)) : "",
      h("span", { class: "an-time" }, view.time),
      this.bar,
    );
    // Not with each change of status, which would drop a selection in the text.
    const sections = JSON.stringify(view.sections);
    if (sections !== this.sections) this.body.replaceChildren(...renderSections(view.sections));
    this.sections = sections;
  }

  drawBar(from, to) {
    const at = (time) => (100 * ((time ?? to) - from)) / Math.max(to - from, 0.001);
    const parts = this.view.bar.map(([kind, start, end]) => {
      const left = Math.min(at(start), 99);
      const right = Math.max(at(end), left + 1);
      return `linear-gradient(90deg, #0000 ${left}%, var(--an-${kind}) 0 ${right}%, #0000 0)`;
    });
    this.bar.style.backgroundImage = parts.reverse().join();
  }
}

export class List {
  // `send(query)` asks for another window; `null` is the one that every page is sent.
  constructor(send) {
    Object.assign(this, { send, rows: new Map(), query: USUAL, window: null, now: 0 });
    this.filter = h("input", { type: "search", class: "an-input an-filter", placeholder: "Filter", "aria-label": "Filter the timeline" });
    this.filter.addEventListener("input", () => this.ask({ text: this.filter.value, start: null }));
    this.errors = h("input", { type: "checkbox", onchange: () => this.ask({ errors: this.errors.checked, start: null }) });
    this.switch = button("", () => this.ask({ ...USUAL, calls: this.window.kind === "runs" }), { class: "an-link" });
    this.count = h("span", { class: "an-muted an-count" });
    const keys = [["model", "model"], ["tool", "tool"], ["wait", "person"]].map(([kind, word]) => h("span", { "data-key": kind }, word));
    this.axis = h("span");
    const legend = h("span", { class: "an-muted an-push an-legend" }, keys, this.axis);
    const errorsOnly = h("label", {}, this.errors, "Errors only");
    this.tools = h("div", { class: "an-tools", hidden: "" }, this.switch, this.filter, errorsOnly, this.count, legend);
    this.inner = h("div", { class: "an-rows", role: "list", "aria-label": "Calls and events" });
    this.scroller = h("div", { class: "an-list", tabindex: 0, onscroll: () => this.onScroll() }, this.inner);
    this.element = h("div", {}, this.tools, this.scroller);
  }

  get isUsual() {
    return JSON.stringify(this.query) === JSON.stringify(USUAL);
  }

  ask(changes) {
    const before = JSON.stringify(this.query);
    this.query = { ...this.query, ...changes };
    if (["run", "text", "errors", "calls"].some((key) => key in changes)) this.jumps = true;
    if (this.filter.value !== this.query.text) this.filter.value = this.query.text;
    this.errors.checked = this.query.errors;
    if (JSON.stringify(this.query) !== before) this.repeat();
  }

  repeat() {
    this.send(this.isUsual ? null : this.query);
  }

  setOpen(number, isOpen) {
    const open = this.query.open.filter((other) => other !== number);
    if (isOpen === (open.length < this.query.open.length)) return;
    // An open row must not be scrolled away by new ones.
    this.ask({ open: isOpen ? [...open, number].slice(-20) : open, start: this.query.start ?? this.window.start });
    if (!isOpen) this.onScroll();
  }

  // The index of the first row in view. Open rows are taller than the rest.
  firstInView() {
    const { scrollTop } = this.scroller;
    const { start } = this.window;
    const rows = [...this.inner.children];
    if (scrollTop < start * ROW_PX) return Math.floor(scrollTop / ROW_PX);
    const found = rows.findIndex((row) => row.offsetTop + row.offsetHeight > scrollTop);
    const below = scrollTop - (rows.at(-1)?.offsetTop ?? 0);
    return start + (found >= 0 ? found : rows.length - 1 + Math.floor(below / ROW_PX));
  }

  onScroll() {
    const { scrollHeight, scrollTop, clientHeight } = this.scroller;
    if (!this.window || !clientHeight || this.jumps) return;
    const { start, rows, total, kind } = this.window;
    const isAtEnd = kind === "runs" ? scrollTop === 0 : scrollHeight - scrollTop - clientHeight < ROW_PX;
    if (isAtEnd && !this.query.open.length) return this.ask({ start: null });
    if (this.query.start === null && scrollTop === this.placedAt) return;
    const first = this.firstInView();
    const from = this.query.start ?? start;
    const size = Math.max(rows.length, this.query.start === null ? 0 : 2 * BEFORE);
    const isNearEdge = (from > 0 && first < from + MARGIN) || (from + size < total && first + clientHeight / ROW_PX > from + size - MARGIN);
    if (isNearEdge || this.query.start === null) this.ask({ start: Math.max(0, first - BEFORE) });
  }

  show(window, hasRuns) {
    if (window.kind !== this.window?.kind) this.jumps = true;
    this.window = window;
    const { rows, start, total, dropped, kind, run } = window;
    const kept = new Map(rows.map((view) => [view.number, this.rows.get(view.number) ?? new Row(this)]));
    for (const [number, row] of this.rows) if (!kept.has(number)) row.element.remove();
    this.rows = kept;
    rows.forEach((view, at) => {
      const row = kept.get(view.number);
      row.show(view);
      if (!row.element.parentNode) row.details.open = this.query.open.includes(view.number);
      if (this.inner.children[at] !== row.element) this.inner.insertBefore(row.element, this.inner.children[at] ?? null);
    });
    this.inner.style.padding = `${start * ROW_PX}px 0 ${(total - start - rows.length) * ROW_PX}px`;
    const isNarrowed = this.query.text || this.query.errors;
    this.tools.hidden &&= !(total >= TOOLS_FROM || hasRuns || this.showsTools);
    this.switch.hidden = !hasRuns;
    setText(this.switch, kind === "runs" ? "All calls" : "All runs");
    const found = counted(total, kind === "runs" ? "run" : "row");
    setText(this.count, `${run ? `${spelled(run)}: ` : ""}${found}${isNarrowed ? " found" : ""}${dropped ? `, ${dropped.toLocaleString("en")} earlier not kept` : ""}`);
    this.drawBars(this.now);
    this.follow();
  }

  drawBars(now) {
    this.now = now;
    if (!this.window) return;
    const [from, end] = this.window.span;
    const to = end ?? now;
    for (const row of this.rows.values()) row.drawBar(from, to);
    setText(this.axis, `over ${to - from < 10 ? `${(to - from).toFixed(1)} s` : clock(to - from)}`);
  }

  follow() {
    const { scroller, query, window } = this;
    if (window && (query.start === null || this.jumps)) {
      scroller.scrollTop = window.kind === "calls" && query.start === null ? scroller.scrollHeight : 0;
      this.placedAt = scroller.scrollTop;
    }
    this.jumps = false;
  }

  // The kernel has gone, so no row will end. Returns as text the rows that this changes, and those
  // after row `recorded`.
  freeze(recorded) {
    for (const row of this.rows.values()) {
      if (row.view.unended) row.show({ ...row.view, status: "lost", tone: "warning" });
    }
    const news = [...this.rows.values()].filter(({ view }) => view.unended || view.number > recorded);
    const line = (v) => [v.kind, v.title, v.detail, v.status && `[${v.status}]`].filter(Boolean).join(" ");
    return news.map(({ view }) => "  ".repeat(view.depth + 1) + spelled(line(view)).replaceAll("\n", " ")).join("\n");
  }
}
