// The recent runs. Each row is a link to its run's page.

import { button, clock, counted, h, setText, spelled } from "../panel/dom.js";
import { runAddress } from "./address.js";
import { KeyedList } from "./keyed_list.js";
import { joined, NO_TASK, sourceWords, statusBadge, when } from "./words.js";

const POLL_MS = 5000;
const PARTIAL_MS = 500;
const PAGE_RUNS = 30;

/**
 * @typedef {object} Run What a session did in no task has no `task_id`, and has the last three.
 * @property {string} session_id
 * @property {string | null} task_id
 * @property {string | null} task_name
 * @property {string | null} task_description
 * @property {import("./words.js").Origin} origin
 * @property {string} status
 * @property {string} timestamp
 * @property {string | null} error
 * @property {number | null} duration_seconds
 * @property {number | null} steps
 * @property {number | null} tokens
 * @property {number | null} denials
 * @property {number} [calls]
 * @property {number} [decisions]
 * @property {string | null} [last_decision]
 */

export class RunList {
  /** @param {HTMLElement} section @param {import("./api.js").Api} api */
  constructor(section, api) {
    this.api = api;
    this.limit = PAGE_RUNS;
    this.requests = this.timer = 0;
    this.status = h("p", { class: "an-muted", role: "status" }, "Loading…");
    this.list = new KeyedList("runs", { keyOf: addressOf, frameOf: (run) => h("a", { href: addressOf(run) }), contentOf });
    this.more = button("Show more", () => ((this.limit += PAGE_RUNS), this.poll()), { hidden: "" });
    section.append(this.list.element, this.status, this.more);
    document.addEventListener("visibilitychange", () => this.poll());
  }

  async poll() {
    clearTimeout(this.timer);
    if (document.hidden) return;
    const request = ++this.requests;
    const said = await this.api.call(`history?limit=${this.limit}`).catch(() => null);
    if (request !== this.requests) return;
    this.timer = setTimeout(() => this.poll(), said?.isPartial ? PARTIAL_MS : POLL_MS);
    if (!said?.runs) return setText(this.status, "The runs cannot be fetched, so this list may be out of date.");
    setText(this.status, said.isPartial ? "Reading earlier runs…" : said.runs.length ? "" : "None yet.");
    this.more.hidden = !said.hasMore;
    this.list.show(said.runs);
  }
}

/** @param {Run} run */
const addressOf = (run) => runAddress(run.session_id, run.task_id);

/** @param {Run} run */
function contentOf(run) {
  const { name, place } = sourceWords(run.origin);
  const facts = [
    when(run.timestamp),
    run.duration_seconds !== null && clock(run.duration_seconds),
    run.steps && counted(run.steps, "step"),
    run.tokens && counted(run.tokens, "token"),
    run.calls && counted(run.calls, "tool call"),
    run.decisions && counted(run.decisions, "decision"),
    run.denials && `${run.denials} refused`,
  ];
  const about = run.error ?? run.last_decision ?? run.task_description;
  return [
    h("b", {}, run.task_id ? spelled(run.task_name ?? "") : name || NO_TASK),
    statusBadge(run.status),
    about ? h("div", {}, spelled(about)) : "",
    h("div", { class: "an-muted", title: place }, joined([run.task_id ? name : name && NO_TASK, ...facts])),
  ];
}
