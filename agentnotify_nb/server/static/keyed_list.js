// A list that is shown again and again. Rows that stay are not made again, so they keep the focus,
// a selection and whether they are open.

import { h } from "../panel/dom.js";

/** @template Item */
export class KeyedList {
  /**
   * @param {string} id
   * @param {{ keyOf: (item: Item) => unknown, frameOf: (item: Item) => HTMLElement, contentOf: (item: Item) => (Node | string)[] }} parts
   */
  constructor(id, parts) {
    this.parts = parts;
    /** @type {Map<unknown, { row: HTMLElement, frame: HTMLElement, drawn: string }>} */
    this.rows = new Map();
    /** @type {HTMLElement} */
    this.element = h("ol", { id });
  }

  /** @param {Item[]} items */
  show(items) {
    const byKey = new Map(items.map((item) => [this.parts.keyOf(item), item]));
    for (const [key, { row }] of this.rows) if (!byKey.has(key) && this.rows.delete(key)) row.remove();
    [...byKey].forEach(([key, item], at) => {
      const entry = this.rows.get(key) ?? this.add(key, item);
      const drawn = JSON.stringify(item);
      if (drawn !== entry.drawn) entry.frame.replaceChildren(...this.parts.contentOf(item));
      entry.drawn = drawn;
      if (this.element.children[at] !== entry.row) this.element.insertBefore(entry.row, this.element.children[at] ?? null);
    });
  }

  /** @param {unknown} key @param {Item} item */
  add(key, item) {
    const frame = this.parts.frameOf(item);
    const entry = { row: h("li", {}, frame), frame, drawn: "" };
    this.rows.set(key, entry);
    return entry;
  }
}
