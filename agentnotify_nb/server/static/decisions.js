// A run's decisions: what was decided, by whom and when. Each opens to its call.

import { h, setText, spelled } from "../panel/dom.js";
import { renderSections } from "../panel/record/sections.js";
import { KeyedList } from "./keyed_list.js";

/**
 * @typedef {object} Decision
 * @property {number} number
 * @property {string} kind
 * @property {string} title
 * @property {string} detail
 * @property {string} verdict
 * @property {string} tone
 * @property {string} timestamp
 * @property {Parameters<typeof renderSections>[0]} sections
 */

export class Decisions {
  constructor() {
    this.note = h("p", { class: "an-muted" });
    this.list = new KeyedList("decisions", { keyOf: ({ number }) => number, frameOf: () => h("details"), contentOf });
    /** @type {HTMLElement} */
    this.element = h("section", { "aria-labelledby": "decisions-title" }, h("h2", { id: "decisions-title" }, "Decisions"), this.note, this.list.element);
  }

  /** @param {{ rows: Decision[], hasEarlier: boolean }} decisions */
  show({ rows, hasEarlier }) {
    const earlier = `These are the last ${rows.length}. The timeline's filter and “agentnotify history” find earlier ones.`;
    setText(this.note, hasEarlier ? earlier : rows.length ? "" : "No call was asked about, granted or blocked.");
    this.list.show(rows);
  }
}

/** @param {Decision} decision */
function contentOf({ kind, title, detail, verdict, tone, timestamp, sections }) {
  const subject = kind === "tool" ? h("code", { class: "an-value" }, spelled(`${title}(${detail})`)) : h("span", {}, spelled(detail));
  const time = h("span", { class: "an-muted" }, ` · ${new Date(timestamp).toLocaleTimeString()}`);
  const how = h("div", {}, h("span", { class: "an-state", "data-tone": tone }, spelled(verdict)), time);
  return [h("summary", {}, subject, how), h("div", { class: "an-sections" }, renderSections(sections))];
}
