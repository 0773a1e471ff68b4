// One run: how it ended, the panel's own timeline and conversation, and its decisions.

import { Tabs } from "../panel/conversation/tabs.js";
import { clock, h, setText, spelled, uniqueId } from "../panel/dom.js";
import { List } from "../panel/list.js";
import { renderSections } from "../panel/record/sections.js";
import { inboxAddress, promptAddress } from "./address.js";
import { Decisions } from "./decisions.js";
import { fromLine, joined, NO_TASK, statusBadge, when } from "./words.js";

const POLL_MS = 1000;

/**
 * @typedef {object} Facts
 * @property {string | null} task_name
 * @property {string} task_description
 * @property {import("./words.js").Origin} origin
 * @property {string} status
 * @property {string} timestamp
 * @property {number} seconds
 * @property {string[]} totals
 * @property {string | null} error
 * @property {string | null} reason
 */

export class RunPage {
  /**
   * @param {HTMLElement} main
   * @param {{ session: string, run: string | null }} target
   * @param {import("./banner.js").Banner} banner
   */
  constructor(main, { session, run }, banner) {
    this.banner = banner;
    this.path = `history/${encodeURIComponent(session)}?${new URLSearchParams({ run: run ?? "" })}`;
    this.isAddressValid = /^sess_[0-9a-f]{16}$/.test(session);
    /** @type {{ page: string, everything: boolean, timeline: unknown, conversation: unknown }} */
    this.query = { page: uniqueId(), everything: true, timeline: null, conversation: null };
    this.timer = 0;
    this.isBusy = this.isStale = false;
    /** @type {Map<HTMLElement, string>} What each part shows, as JSON. */
    this.drawn = new Map();
    this.list = new List((/** @type {unknown} */ timeline) => this.ask({ timeline }));
    const send = (/** @type {any} */ { query }) => this.ask({ conversation: query });
    this.tabs = new Tabs(this.list.element, { page: this.query.page, send, onTimeline: () => this.list.follow() });
    this.decisions = new Decisions();
    this.head = h("div", {}, h("p", { class: "an-muted", role: "status" }, "Loading…"));
    this.totals = h("p", { class: "an-muted" });
    this.outcome = h("div", { class: "an-sections", id: "outcome" });
    this.waiting = h("ul", { id: "waiting" });
    this.body = h("div", { hidden: "" }, h("section", { class: "an-panel", "aria-label": "Activity" }, this.tabs.element), this.decisions.element);
    const back = h("nav", {}, h("a", { href: inboxAddress() }, "All prompts and runs"));
    main.append(back, h("article", { id: "run" }, this.head, this.totals, this.outcome, this.waiting, this.body));
    document.addEventListener("visibilitychange", () => this.poll());
  }

  /** @param {object} changes */
  ask(changes) {
    Object.assign(this.query, changes);
    this.poll();
  }

  /** One request at a time, as each reply has only what the last one lacked. */
  async poll() {
    clearTimeout(this.timer);
    if (!this.isAddressValid) return this.fail("That is not the address of a run.");
    this.isStale = this.isBusy;
    if (this.isBusy || document.hidden) return;
    this.isBusy = true;
    const asked = JSON.stringify(this.query.timeline);
    const said = await this.banner.get(`${this.path}&${new URLSearchParams({ view: JSON.stringify(this.query) })}`);
    this.query.everything = !said;
    try {
      if (said?.run) this.show(said, asked === JSON.stringify(this.query.timeline));
      else if (said?.message) this.fail(said.message);
    } finally {
      this.isBusy = false;
    }
    if (this.isStale || said?.isPartial) this.poll();
    else if (!said || said.isLive) this.timer = setTimeout(() => this.poll(), POLL_MS);
  }

  /** @param {string} message */
  fail(message) {
    this.head.replaceChildren(h("p", { role: "status" }, spelled(message)));
  }

  /** @param {any} said @param {boolean} isWanted Whether its rows are still those that the list wants. */
  show({ run, waiting, timeline, conversation, decisions }, isWanted) {
    this.showFacts(waiting.length ? { ...run, status: "waiting" } : run);
    this.draw(this.waiting, waiting, () => waiting.map(waitingRow));
    this.body.hidden = false;
    this.list.now = run.seconds;
    if (isWanted) this.list.show(timeline, run.hasRuns);
    this.tabs.onUpdate({ record: this.query.page, windows: conversation ? { [this.query.page]: conversation } : {} }, false);
    if (decisions) this.decisions.show(decisions);
  }

  /** @param {Facts} run */
  showFacts({ task_name, task_description, origin, status, timestamp, seconds, totals, error, reason }) {
    const title = spelled(task_name ?? NO_TASK);
    document.title = `${title} · Agent inbox`;
    this.draw(this.head, [title, status], () => [h("div", { class: "an-run-head" }, h("h2", {}, title), statusBadge(status)), fromLine(origin) ?? ""]);
    setText(this.totals, joined([when(timestamp), clock(seconds), ...totals]));
    const texts = Object.entries({ Task: task_description, Error: error, Reason: reason === error ? null : reason });
    const sections = /** @type {[string, string][]} */ (texts.filter(([, text]) => text));
    this.draw(this.outcome, sections, () => renderSections(sections));
  }

  /** Only on a change, which would drop a selection. @param {HTMLElement} part @param {unknown} content @param {() => (Node | string)[]} make */
  draw(part, content, make) {
    const drawn = JSON.stringify(content);
    if (this.drawn.get(part) !== drawn) part.replaceChildren(...make());
    this.drawn.set(part, drawn);
  }
}

/** @param {{ ticket: string, text: string }} prompt */
function waitingRow({ ticket, text }) {
  return h("li", {}, h("a", { href: promptAddress(ticket) }, spelled(text)));
}
