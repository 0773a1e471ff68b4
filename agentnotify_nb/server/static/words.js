// Wording that the inbox's views share.

import { originWords } from "../panel/card/about.js";
import { h, spelled } from "../panel/dom.js";

/** @type {Record<string, string>} */
const TONES = { completed: "success", running: "running", failed: "error", lost: "error", idle: "", loading: "" };

export const NO_TASK = "Outside any task";

/** @typedef {import("../panel/card/about.js").Origin} Origin */

/** @param {string} timestamp */
export const when = (timestamp) => new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {unknown[]} parts */
export const joined = (parts) => parts.filter(Boolean).join(" · ");

/** @param {string} status */
export const statusBadge = (status) => h("span", { class: "an-state", "data-tone": TONES[status] ?? "warning" }, spelled(status));

/**
 * A notebook's or script's name, and where it is. Python with no file, as under `-c`, has no name.
 * @param {Origin} origin
 */
export function sourceWords(origin) {
  const { main, rest } = originWords({ ...origin, task: null });
  const line = (/** @type {string} */ text) => spelled(text).replaceAll("\n", "\\n");
  return { name: line(main || (rest && "Python")), place: line(rest) };
}

/** @param {Origin} origin */
export function fromLine(origin) {
  const { name, place } = sourceWords(origin);
  return name ? h("p", { class: "an-from" }, "From ", h("b", {}, name), " ", h("span", { class: "an-muted" }, place)) : null;
}
