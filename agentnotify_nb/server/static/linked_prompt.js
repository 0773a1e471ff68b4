// The page of an alert's link: that prompt alone, so that no other's Approve can be taken for its own.

import { counted, h, literal, setText, spelled } from "../panel/dom.js";
import { renderSections } from "../panel/record/sections.js";
import { inboxAddress, isTicket, runAddress } from "./address.js";
import { Prompts } from "./prompts.js";
import { fromLine, when } from "./words.js";

/**
 * @typedef {object} Call
 * @property {string | null} agent
 * @property {string | null} tool_name
 * @property {string | null} task_id
 * @property {string} session_id
 * @property {string} timestamp
 * @property {import("./words.js").Origin} origin
 * @property {Parameters<typeof renderSections>[0]} sections
 */

export class LinkedPrompt {
  /**
   * @param {HTMLElement} main
   * @param {string} ticket
   * @param {Pick<import("./prompts.js").Host, "banner" | "anchor">} host
   */
  constructor(main, ticket, host) {
    this.ticket = ticket;
    this.banner = host.banner;
    this.isExplained = false;
    this.others = h("a", { href: inboxAddress() }, "All prompts and runs");
    this.closed = h("div", { id: "closed", "aria-live": "polite" }, h("p", { class: "an-muted" }, "Loading…"));
    const cards = h("div", { id: "prompts" });
    main.append(h("nav", {}, this.others), h("section", { "aria-label": "The linked prompt" }, this.closed, cards));
    this.prompts = new Prompts(cards, { ...host, only: ticket, onChange: (tickets) => this.onChange(tickets), onGrant() {} });
  }

  /** @param {Set<string>} tickets */
  async onChange(tickets) {
    const isOpen = tickets.has(this.ticket);
    const others = tickets.size - Number(isOpen);
    setText(this.others, `All prompts and runs${others ? ` (${counted(others, "other prompt")} waiting)` : ""}`);
    document.title = `${isOpen ? "(1) " : ""}Agent inbox`;
    // A link can be quicker than its prompt's file, so the card may yet replace the explanation.
    if (isOpen) this.closed.replaceChildren();
    else if (!this.isExplained) await this.explain();
    this.isExplained ||= isOpen;
  }

  async explain() {
    const said = isTicket(this.ticket) ? await this.banner.get(`prompts/${this.ticket}/record`) : { status: "unknown" };
    if (!said) return;
    this.isExplained = true;
    const isKnown = said.status !== "unknown";
    const message = isKnown ? said.message : "This server knows no such prompt. It may be too old, or from another machine or user.";
    const call = said.call ? callElement(said.call) : isKnown && h("p", { class: "an-muted" }, "No journal has its call.");
    this.closed.replaceChildren(h("div", { class: "an-closed" }, h("h2", {}, spelled(message)), call));
  }
}

/** @param {Call} call */
function callElement({ agent, tool_name, task_id, session_id, timestamp, origin, sections }) {
  const words = tool_name ? [" wanted to run ", h("code", {}, literal(tool_name))] : [" asked"];
  return [
    h("p", { class: "an-card-title" }, spelled(agent ?? "Your code"), words),
    h("div", { class: "an-sections" }, renderSections(sections)),
    fromLine(origin),
    h("p", {}, h("span", { class: "an-muted" }, `${when(timestamp)} · `), h("a", { href: runAddress(session_id, task_id) }, "Open its run")),
  ];
}
