// The open prompts, in a group for each notebook or script.

import { offerBatches } from "../panel/card/batch.js";
import { counted, h, setText, uniqueId } from "../panel/dom.js";
import { Shelf } from "../panel/shelf.js";
import { joined, sourceWords } from "./words.js";

const MOST_LINES = 5;
const MOST_ANSWERED_GROUPS = 3;

/** @typedef {{ session_id: string, pid: number | null, origin: import("./words.js").Origin }} Asker */

class Group {
  /** @param {Asker} asker */
  constructor({ origin, pid }) {
    const { name, place } = sourceWords(origin);
    /** @type {Map<any, HTMLElement>} Each card's slot. */
    this.slots = new Map();
    this.shelf = new Shelf("an-cards", MOST_LINES);
    this.count = h("span", { class: "an-muted" });
    const title = h("h3", { id: uniqueId() }, name || "Python");
    const where = h("div", { class: "an-muted an-place", id: uniqueId() }, joined([place, pid && `process ${pid}`]));
    const named = { role: "group", "aria-labelledby": `${title.id} ${where.id}` };
    /** @type {HTMLElement} */
    this.element = h("div", { class: "an-group", ...named }, h("div", { class: "an-group-head" }, title, this.count), where, this.shelf.element);
  }

  recount() {
    setText(this.count, this.slots.size ? counted(this.slots.size, "prompt") : "");
  }
}

export class Groups {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    /** @type {Map<string, Group>} */
    this.groups = new Map();
  }

  /** @param {any} card @returns {HTMLElement} Its slot. */
  add(card) {
    const key = keyOf(card.prompt);
    const group = this.groups.get(key) ?? new Group(card.prompt);
    if (!this.groups.has(key)) this.element.append(group.element);
    this.groups.set(key, group);
    const slot = h("div", { class: "an-slot", "data-ticket": card.prompt.ticket }, card.element);
    group.slots.set(card, slot);
    group.shelf.add(slot);
    group.recount();
    return slot;
  }

  /** @param {any} card @param {HTMLElement} line What takes its place. */
  retire(card, line) {
    // Old groups go only now, when the cards move anyway.
    const answered = [...this.groups].filter(([, each]) => !each.slots.size);
    for (const [key, each] of answered.slice(0, -MOST_ANSWERED_GROUPS)) {
      each.element.remove();
      this.groups.delete(key);
    }
    const group = this.groups.get(keyOf(card.prompt));
    group?.shelf.retire(group.slots.get(card), line);
    group?.slots.delete(card);
    group?.recount();
  }

  offerBatches() {
    for (const { slots } of this.groups.values()) offerBatches([...slots.keys()]);
  }
}

/** One process may serve several notebooks, and one script may run twice. @param {Asker} asker */
function keyOf({ session_id, origin }) {
  return JSON.stringify([session_id, origin.source]);
}
