// A panel's cards: opening and settling them, and handing each the kernel's replies.

import { Card } from "../card.js";
import { spelled } from "../dom.js";
import { Placement } from "../placement.js";
import { Shelf } from "../shelf.js";
import { offerBatches } from "./batch.js";
import { positionOf } from "./movement.js";

const MOST_LINES = 3;

/** @typedef {{ ticket: string }} About */
/**
 * @typedef {object} Changes The cards' part of an update.
 * @property {string[]} open
 * @property {About[]} cards
 * @property {Record<string, string>} settled
 * @property {Record<string, string>} refusals
 * @property {About[]} reveals
 * @property {About[]} choices
 * @property {About[]} views
 */

export class Cards {
  /**
   * @param {any} page
   * @param {{ send: (message: object) => void, jump: () => void }} host
   */
  constructor(page, host) {
    this.page = page;
    this.host = host;
    /** @type {Map<string, any>} */
    this.placed = new Map();
    this.shelf = new Shelf("an-cards", MOST_LINES);
    this.element = this.shelf.element;
  }

  tick() {
    if (!this.placed.size) return;
    for (const { card } of this.placed.values()) card.tick();
    this.shelf.unsteadiness.track(positionOf(this.element), performance.now());
    this.page.placeCards();
    offerBatches([...this.placed.values()].map(({ card }) => card));
  }

  /** @param {Changes} update */
  onUpdate(update) {
    for (const ticket of this.placed.keys()) {
      if (!update.open.includes(ticket)) this.settle(ticket, update.settled[ticket] ?? "Settled elsewhere");
    }
    for (const prompt of update.cards) this.open(prompt);
    for (const [ticket, cause] of Object.entries(update.refusals)) this.placed.get(ticket)?.card.refuse(cause);
    for (const kind of /** @type {const} */ (["reveals", "choices", "views"])) {
      for (const reply of update[kind]) this.placed.get(reply.ticket)?.card.approval?.receive(kind, reply);
    }
    offerBatches([...this.placed.values()].map(({ card }) => card));
  }

  /** @param {About} prompt */
  open(prompt) {
    const { page, host } = this;
    // If it is here already, a click may have been lost with the connection. A second is harmless.
    this.placed.get(prompt.ticket)?.card.approval?.askAgain();
    if (this.placed.has(prompt.ticket)) return this.placed.get(prompt.ticket).card.setState({ isSent: false });
    const card = new Card(prompt, host);
    this.placed.set(prompt.ticket, new Placement(card, this.shelf, page));
    card.whenShown.then(() => page.announce(`${card.summary}. Press Alt+Shift+A to answer.`));
    page.attention.promptOpened(prompt.ticket, "An agent needs you", card.summary, host.jump);
  }

  /** @param {string} ticket @param {string} outcome */
  settle(ticket, outcome) {
    const placement = this.placed.get(ticket);
    this.placed.delete(ticket);
    this.page.announce(spelled(outcome));
    this.page.attention.promptClosed(ticket);
    placement.settle(outcome);
  }

  /** @param {boolean} isOffline */
  onOffline(isOffline) {
    for (const { card } of this.placed.values()) card.setState({ isOffline });
  }

  close() {
    for (const ticket of this.placed.keys()) this.settle(ticket, "Withdrawn");
  }
}
