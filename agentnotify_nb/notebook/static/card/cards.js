// A panel's cards: opening and settling them, and handing each the kernel's replies.

import { offerBatches } from "../batches.js";
import { Card } from "../card.js";
import { spelled } from "../dom.js";
import { Placement } from "../placement.js";
import { Shelf } from "../shelf.js";

/** @typedef {{ ticket: string }} About */
/**
 * @typedef {object} Changes The cards' part of an update.
 * @property {string[]} open
 * @property {About[]} cards
 * @property {Record<string, string>} settled
 * @property {Record<string, string>} refusals
 * @property {About[]} reveals
 * @property {About[]} choices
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
    this.shelf = new Shelf("an-cards");
    this.element = this.shelf.element;
  }

  tick() {
    for (const { card } of this.placed.values()) card.tick();
  }

  /** @param {Changes} update */
  onUpdate(update) {
    for (const ticket of this.placed.keys()) {
      if (!update.open.includes(ticket)) this.settle(ticket, update.settled[ticket] ?? "Settled elsewhere");
    }
    for (const prompt of update.cards) this.open(prompt);
    offerBatches([...this.placed.values()].map(({ card }) => card));
    for (const [ticket, cause] of Object.entries(update.refusals)) this.placed.get(ticket)?.card.refuse(cause);
    for (const reply of update.reveals) this.placed.get(reply.ticket)?.card.reveals?.receive(reply);
    for (const reply of update.choices) this.placed.get(reply.ticket)?.card.chooser?.receive(reply);
  }

  /** @param {About} prompt */
  open(prompt) {
    const { page, host } = this;
    // If it is here already, a click may have been lost with the connection. A second is harmless.
    this.placed.get(prompt.ticket)?.card.chooser?.askAgain();
    if (this.placed.has(prompt.ticket)) return this.placed.get(prompt.ticket).card.setState({ isSent: false });
    const card = new Card(prompt, { ...host, pointer: () => page.pointer });
    this.placed.set(prompt.ticket, new Placement(card, this.shelf, page));
    page.announce(`${card.summary}. Press Alt+Shift+A to answer.`);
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
