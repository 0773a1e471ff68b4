// How many of a sweep's runs are in each state.

import { h, setText } from "../dom.js";

/**
 * @typedef {object} Sweep
 * @property {string} title
 * @property {[number, number] | null} progress Jobs ended and jobs in all, if that is known.
 * @property {{ text: string, tone: string }[]} counts
 */

export class SweepStrip {
  constructor() {
    this.title = h("b", { class: "an-sweep-title" });
    this.progress = h("progress", { "aria-label": "Jobs that have ended" });
    this.counts = h("div", { class: "an-counts" });
    const first = h("div", { class: "an-sweep-head" }, this.title, this.progress);
    this.element = h("div", { class: "an-strip an-sweep", hidden: "" }, first, this.counts);
  }

  /** @param {Sweep | null} sweep */
  show(sweep) {
    this.element.hidden = !sweep;
    if (!sweep) return;
    setText(this.title, sweep.title);
    this.progress.hidden = !sweep.progress;
    const [value, max] = sweep.progress ?? [0, 1];
    Object.assign(this.progress, { max, value });
    if (sweep.counts.map(({ text }) => text).join("") === this.counts.textContent) return;
    this.counts.replaceChildren(...sweep.counts.map(({ text, tone }) => h("span", { class: "an-state", "data-tone": tone }, text)));
  }
}
