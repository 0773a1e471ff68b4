// The sections of an opened row. row_details/sections.py says what they hold.

import { h, spelled } from "../dom.js";

/** @typedef {["same" | "changed" | "gap", string]} Part */
/** @typedef {{ name: string, text: string } | { name: string, before: Part[], after: Part[] }} Field */

/** @param {[string, string | Field[]][]} sections @returns {HTMLElement[]} */
export function renderSections(sections) {
  return sections.flatMap(([label, content]) => [
    h("div", { class: "an-muted" }, label),
    typeof content === "string" ? block(spelled(content)) : h("dl", { class: "an-row-fields" }, content.flatMap(field)),
  ]);
}

/** @param {...(string | HTMLElement)} children */
function block(...children) {
  return h("pre", { class: "an-value an-block" }, children);
}

/** @param {Field} shown */
function field(shown) {
  const name = h("dt", { class: "an-value" }, spelled(shown.name).replaceAll("\n", "\\n"));
  if ("text" in shown) return [name, h("dd", {}, block(spelled(shown.text)))];
  const sides = [side("before", "del", shown.before), side("after", "ins", shown.after)];
  return [name, h("dd", { class: "an-row-change" }, sides.flat())];
}

/** @param {string} label @param {string} tag @param {Part[]} parts */
function side(label, tag, parts) {
  const nodes = parts.map(([kind, text]) => (kind === "same" ? spelled(text) : h(kind === "gap" ? "i" : tag, {}, spelled(text))));
  return [h("span", { class: "an-muted" }, label), block(...nodes)];
}
