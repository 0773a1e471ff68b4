// The inbox's list of the grants of every project and running session.

import { setText } from "../panel/dom.js";
import { GrantList } from "../panel/grants.js";

const POLL_MS = 2000;
const MOST_SHOWN = 5;

/**
 * @typedef {{ id: string, text: string, words: string, made: number, project: string | null, session_id: string | null }} Listed
 */

/** @param {Listed} grant */
function detailsOf({ words, made, project, session_id }) {
  const when = new Date(made * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return `${words}\n${when} · ${project === null ? `Session ${session_id}` : `Project ${project}`}`;
}

export class InboxGrants {
  /**
   * @param {HTMLElement} status The list goes after it.
   * @param {import("./api.js").Api} api
   */
  constructor(status, api) {
    this.status = status;
    this.api = api;
    this.requests = 0;
    /** @type {Map<string | number, string>} Why a grant could not be revoked, by its id. */
    this.errors = new Map();
    this.list = new GrantList((id) => this.revoke(id), MOST_SHOWN);
    status.after(this.list.element);
    document.addEventListener("visibilitychange", () => this.refresh());
  }

  async poll() {
    await this.refresh();
    setTimeout(() => this.poll(), POLL_MS);
  }

  async refresh() {
    if (document.hidden) return;
    const request = ++this.requests;
    /** @type {Listed[] | null} */
    const grants = await this.api.call("grants").catch(() => null);
    if (request !== this.requests) return;
    if (!Array.isArray(grants)) return setText(this.status, "The grants cannot be fetched, so this list may be out of date.");
    setText(this.status, grants.length ? "" : "Nothing.");
    this.list.show(grants.map((grant) => ({ id: grant.id, text: grant.text, details: detailsOf(grant), error: this.errors.get(grant.id) })));
  }

  /** @param {string | number} id */
  async revoke(id) {
    const failed = (/** @type {Error} */ error) => ({ message: `It was not revoked. ${error.message}` });
    const said = await this.api.call(`grants/${id}`, { method: "DELETE" }).catch(failed);
    if (!said.success) this.errors.set(id, said.message);
    await this.refresh();
  }
}
