// The first rows of a DataFrame.

import { button, counted, h, literal, OWN_KEYS } from "../dom.js";

/** @import { TableView } from "./types.js" */

const FIRST_ROWS = 5;
const NUMBER = /^(-?[\d.]+(e[-+]?\d+)?|nan|None|<NA>)$/;

/** @param {TableView} view */
export function tableTitle(view) {
  return `${counted(view.row_count, "row")} × ${counted(view.column_count, "column")}`;
}

/**
 * @param {TableView} view
 * @returns {HTMLElement[]}
 */
export function tableBlock(view) {
  const isNumeric = view.columns.map((_, at) => view.rows.length > 0 && view.rows.every((row) => NUMBER.test(row[at])));
  /** @type {(text: string, at: number, scope: string | false) => HTMLElement} */
  const cell = (text, at, scope) => h(scope && text ? "th" : "td", { scope: text ? scope : false, class: isNumeric[at] && "an-numeric" }, h("div", {}, literal(text)));
  /** @param {string[]} row */
  const bodyRow = (row) => h("tr", {}, row.map((text, at) => cell(text, at, view.has_index && at === 0 && "row")));
  const body = h("tbody");
  const table = h("table", {}, h("thead", {}, h("tr", {}, view.columns.map((name, at) => cell(name, at, "col")))), body);
  const box = h("div", { class: "an-view-box an-table", tabindex: 0, role: "group", "aria-label": tableTitle(view), ...OWN_KEYS }, table);
  const hidden = h("span", { class: "an-muted" });
  /** @param {boolean} isOpen */
  const draw = (isOpen) => {
    const rows = isOpen ? view.rows : view.rows.slice(0, FIRST_ROWS);
    body.replaceChildren(...rows.map(bodyRow));
    box.classList.toggle("an-view-open", isOpen);
    hidden.textContent = leftOut(view, rows.length);
    toggle.textContent = isOpen ? "Show less" : openLabel(view);
    toggle.setAttribute("aria-expanded", String(isOpen));
  };
  const toggle = button("", () => draw(toggle.getAttribute("aria-expanded") !== "true"), { class: "an-link" });
  toggle.hidden = view.rows.length <= FIRST_ROWS && !view.rows.some((row) => row.some(isCut));
  draw(false);
  return [box, h("div", { class: "an-view-foot" }, hidden, toggle)];
}

/**
 * Whether the style sheet may cut a cell short while the table is folded.
 * @param {string} text
 */
function isCut(text) {
  return text.length > 20 || text.includes("\n");
}

/** @param {TableView} view */
function openLabel({ rows, row_count }) {
  if (rows.length <= FIRST_ROWS) return "Show whole cells";
  return rows.length < row_count ? `Show the first ${rows.length}` : "Show all";
}

/**
 * @param {TableView} view
 * @param {number} rows How many are shown.
 */
function leftOut(view, rows) {
  const columns = view.columns.length - Number(view.has_index);
  const parts = [view.row_count > rows && counted(view.row_count - rows, "row"), view.column_count > columns && counted(view.column_count - columns, "column")];
  return parts.some(Boolean) ? `${parts.filter(Boolean).join(" and ")} not shown` : "";
}
