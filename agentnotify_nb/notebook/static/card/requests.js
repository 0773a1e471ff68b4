// Asking the kernel about a prompt. Every page gets each reply, but only one has asked.

import { uniqueId } from "../dom.js";

export const TYPING_MS = 250;

/**
 * Requests about one thing. Only the reply to the latest counts.
 * @template Reply
 */
export class LatestRequest {
  /**
   * @param {(request: string) => void} send
   * @param {(reply: Reply) => void} show
   */
  constructor(send, show) {
    this.send = send;
    this.show = show;
    this.id = "";
    this.timer = 0;
  }

  start(delay = 0) {
    this.cancel();
    this.id = uniqueId();
    this.timer = setTimeout(() => this.send(this.id), delay);
  }

  cancel() {
    clearTimeout(this.timer);
    this.id = "";
  }

  /** The request or its reply may have been lost with the connection. */
  askAgain() {
    if (this.id) this.start();
  }

  /** @param {Reply & { request: string }} reply */
  receive(reply) {
    if (!this.id || reply.request !== this.id) return;
    this.id = "";
    this.show(reply);
  }
}
