// Drawing a view: highlighted code, a diff, a table, an image or a note.

import { button, counted, h, literal, NO_MATH } from "../dom.js";
import { codeBlock } from "./code.js";
import { diffBlock } from "./diff.js";
import { tableBlock, tableTitle } from "./table.js";

/** @import { DiffView, GroupView, ImageView, View } from "./types.js" */

const DIFF_ROWS = 14;
const FIRST_EDITS = 3;
const EDITS_PER_PRESS = 20;

/**
 * @param {View} view
 * @param {number} [height] About how many rows of a diff to show at first.
 * @returns {HTMLElement}
 */
export function renderView(view, height = DIFF_ROWS) {
  const notes = (view.notes ?? []).map((text) => h("div", { class: "an-view-note" }, literal(text)));
  return h("div", { class: `an-view ${NO_MATH}`, "data-kind": view.kind }, heading(view), notes, body(view, height));
}

/**
 * Plain text in a box, with its middle folded if it is long.
 * @param {string} text
 */
export function foldedText(text) {
  return renderView({ kind: "code", tokens: [["", text]] });
}

/** @param {View} view */
function heading(view) {
  const title = view.kind === "table" ? tableTitle(view) : view.title;
  if (!title) return null;
  const totals = view.kind === "diff" && h("span", { class: "an-view-totals" }, totalsOf([view]));
  return h("div", { class: "an-view-head" }, h("span", { class: "an-view-title" }, literal(title)), totals);
}

/** @param {DiffView[]} diffs */
function totalsOf(diffs) {
  /** @param {"added" | "removed"} key */
  const total = (key) => diffs.reduce((sum, diff) => sum + diff[key], 0).toLocaleString("en");
  return `+${total("added")} −${total("removed")}`;
}

/**
 * @param {View} view
 * @param {number} height
 * @returns {HTMLElement[]}
 */
function body(view, height) {
  switch (view.kind) {
    case "note":
      return [h("div", { class: view.is_warning ? "an-view-note an-view-warning" : "an-view-note" }, literal(view.text))];
    case "code":
      return view.tokens.length > 0 ? codeBlock(view.tokens) : [];
    case "diff":
      return diffBlock(view, height);
    case "table":
      return tableBlock(view);
    case "image":
      return image(view);
    case "group":
      return edits(view, 0, FIRST_EDITS);
    default: // The inbox also shows the prompts of processes that have another version.
      return [h("div", { class: "an-view-note an-view-warning" }, "This page cannot show this. Update agentnotify-nb.")];
  }
}

/**
 * @param {GroupView} group
 * @param {number} start
 * @param {number} end
 * @returns {HTMLElement[]}
 */
function edits(group, start, end) {
  const height = Math.ceil(DIFF_ROWS / Math.min(group.views.length, FIRST_EDITS)) + 1;
  const drawn = group.views.slice(start, end).map((view) => renderView(view, height));
  const rest = group.views.slice(end);
  if (rest.length === 0) return drawn;
  const open = () => {
    const more = h("div", { class: "an-view", tabindex: -1 }, edits(group, end, end + EDITS_PER_PRESS));
    fold.replaceWith(more);
    more.focus({ preventScroll: true });
  };
  const label = `${counted(rest.length, "more edit")} not shown: ${totalsOf(rest)}`;
  const fold = button(label, open, { class: "an-fold", title: "Show", "aria-expanded": "false" });
  return [...drawn, fold];
}

/**
 * @param {ImageView} view
 * @returns {HTMLElement[]}
 */
function image({ media_type, data, width, height, title, source }) {
  // No other type is trusted: SVG can hold links and scripts.
  const type = media_type === "image/jpeg" ? media_type : "image/png";
  const picture = h("img", { class: "an-view-image", src: `data:${type};base64,${data}`, alt: title, width, height });
  const foot = h("div", { class: "an-view-foot" });
  if (height > 240) foot.append(toggle("Enlarge", "Shrink", (isOn) => picture.classList.toggle("an-view-large", isOn)));
  if (source === undefined) return [picture, foot];
  const text = h("div");
  foot.append(toggle("Show its bytes", "Hide its bytes", (isOn) => text.replaceChildren(isOn ? foldedText(source) : "")));
  return [picture, foot, text];
}

/**
 * @param {string} off
 * @param {string} on
 * @param {(isOn: boolean) => unknown} apply
 */
function toggle(off, on, apply) {
  const press = () => {
    const isOn = element.textContent === off;
    element.textContent = isOn ? on : off;
    apply(isOn);
  };
  const element = button(off, press, { class: "an-link" });
  return element;
}
