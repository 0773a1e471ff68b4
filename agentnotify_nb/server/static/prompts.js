// The panel's own cards, for the prompts of every notebook and script, or for the one that a link names.

import { Card } from "../panel/card.js";
import { Groups } from "./groups.js";
import { RequestQueue } from "./request_queue.js";
import { isInView } from "./scroll_anchor.js";

const POLL_MS = 1000;
const TICK_MS = 500;
const MOST_KNOWN = 300; // Tickets in one URL.
const CLOSING = new Set(["accepted", "settled", "dead", "unknown"]);

/**
 * @typedef {object} Host
 * @property {import("./banner.js").Banner} banner
 * @property {import("./scroll_anchor.js").ScrollAnchor} anchor
 * @property {string | null} only The ticket of the one prompt to show.
 * @property {(tickets: Set<string>) => void | Promise<void>} onChange Takes all that are open, shown or not.
 * @property {() => void} onGrant
 *
 * @typedef {{ ticket: string, action: string, request?: number, edits?: unknown, rule?: string }} Message
 */

export class Prompts {
  /** @param {HTMLElement} element @param {Host} host */
  constructor(element, host) {
    this.host = host;
    this.api = host.banner.api;
    this.groups = new Groups(element);
    /** @type {Map<string, any>} */
    this.cards = new Map();
    /** @type {Set<string>} */
    this.tickets = new Set();
    /** @type {Set<string>} A list that was asked for earlier may still name these. */
    this.closed = new Set();
    this.viewRequests = new RequestQueue();
    setInterval(() => this.tick(), TICK_MS);
    addEventListener("beforeunload", (event) => [...this.cards.values()].some(hasUnsentText) && event.preventDefault());
  }

  async poll() {
    try {
      await this.refresh();
    } finally {
      setTimeout(() => this.poll(), POLL_MS);
    }
  }

  async refresh() {
    const { only } = this.host;
    const known = [...this.tickets].filter((ticket) => this.cards.has(ticket) || (only && only !== ticket));
    /** @type {any[] | null} */
    const prompts = await this.host.banner.get(`prompts?known=${known.slice(0, MOST_KNOWN)}`);
    this.setOffline(!prompts);
    if (!prompts) return;
    const open = prompts.filter(({ ticket }) => !this.closed.has(ticket));
    this.tickets = new Set(open.map(({ ticket }) => ticket));
    for (const prompt of open) if (prompt.fields && !this.cards.has(prompt.ticket)) this.add(prompt);
    for (const ticket of [...this.cards.keys()].filter((each) => !this.tickets.has(each))) {
      const said = await this.host.banner.get(`prompts/${ticket}`);
      if (said?.status) this.close(ticket, said);
    }
    await this.host.onChange(this.tickets);
  }

  /** @param {boolean} isOffline */
  setOffline(isOffline) {
    for (const card of this.cards.values()) {
      if (card.isOffline && !isOffline) card.approval?.askAgain();
      card.setState({ isOffline });
    }
  }

  tick() {
    for (const card of this.cards.values()) card.tick();
    this.groups.offerBatches();
  }

  /** @param {any} prompt */
  add(prompt) {
    const { only } = this.host;
    if (only && only !== prompt.ticket) return;
    const card = new Card({ ...prompt, tool: prompt.tool_name }, { send: (/** @type {Message} */ message) => this.send(message), jump() {} });
    this.cards.set(prompt.ticket, card);
    this.groups.add(card).classList.toggle("an-linked", Boolean(only));
  }

  /** @param {string} ticket @param {{ outcome?: string, message: string }} said */
  close(ticket, said) {
    const card = this.cards.get(ticket);
    this.cards.delete(ticket);
    this.tickets.delete(ticket);
    this.closed.add(ticket);
    if (!card) return;
    const { anchor } = this.host;
    const wasInUse = isInView(card.element) && (card.isSent || anchor.holds(card.element));
    const line = card.settle(said.outcome ?? said.message.replace(/\.$/, ""));
    this.groups.retire(card, line);
    // A tall card's line takes the place of its top, which may be far above the screen.
    if (wasInUse) anchor.reveal(line);
    this.host.onChange(this.tickets);
  }

  /** @param {Message} sent */
  async send({ ticket, ...message }) {
    const { request, edits, rule } = message;
    if (message.action === "choices") return this.read(ticket, "choices", request, { edits, rule });
    if (message.action === "views") return this.viewRequests.add(ticket, () => this.read(ticket, "views", request, { edits }));
    const said = await this.post(`prompts/${ticket}`, message);
    if (CLOSING.has(said.status)) this.close(ticket, said);
    else this.refuse(this.cards.get(ticket), said.message);
    if (message.action === "always") this.host.onGrant();
  }

  /** @param {any} card @param {string} cause */
  refuse(card, cause) {
    card?.refuse(cause);
    const error = card?.element.querySelector(".an-error:not(:empty)");
    if (error) this.host.anchor.reveal(error);
  }

  /** @param {string} ticket @param {"choices" | "views"} kind @param {number | undefined} request @param {object} body */
  async read(ticket, kind, request, body) {
    if (!this.cards.has(ticket)) return;
    const said = await this.post(`prompts/${ticket}/${kind}`, body);
    this.cards.get(ticket)?.approval.receive(kind, said.success ? { ...said, request } : { error: said.message, request });
  }

  /** @param {string} path @param {object} body */
  post(path, body) {
    return this.api.call(path, { body }).catch((/** @type {Error} */ error) => ({ message: error.message }));
  }
}

/** @param {any} card */
function hasUnsentText({ element, approval, isSent }) {
  /** @type {HTMLInputElement[]} */
  const boxes = [...element.querySelectorAll(".an-say, .an-respond textarea")];
  return !isSent && (approval?.fields.edits().length > 0 || boxes.some((box) => box.value));
}
