// What "Respond" opens: a box for the result that the model gets in the tool's place.

import { button, h, literal, OWN_KEYS, setText, uniqueId } from "../dom.js";
import { fitted } from "./fitted.js";

export class Respond {
  /**
   * @param {string} tool
   * @param {import("./words.js").Words} wording
   * @param {import("./approval.js").FormHost} host
   */
  constructor(tool, wording, host) {
    this.host = host;
    const words = h("div", { class: "an-muted", id: uniqueId() }, h("code", {}, literal(tool)), wording.respondEffect);
    /** @type {HTMLTextAreaElement} */
    this.field = h("textarea", { class: "an-input", id: uniqueId(), rows: 2, "aria-describedby": words.id, ...OWN_KEYS });
    this.field.addEventListener("input", () => host.onChange());
    this.field.addEventListener("keydown", (event) => this.onKey(event));
    const label = h("label", { class: "an-label", for: this.field.id }, "Result for the model");
    const send = host.readiness.button(wording.send, () => this.send(), { class: "an-button an-primary" }, () => this.field.value !== "");
    /** @type {HTMLElement} */
    this.leftOut = h("div", { role: "status" });
    const body = h("div", { class: "an-form-body" }, label, fitted(this.field), words, this.leftOut);
    const attributes = { class: "an-form an-respond", id: uniqueId(), role: "group", "aria-label": wording.respond, hidden: "" };
    /** @type {HTMLElement} */
    this.element = h("div", attributes, body, h("div", { class: "an-actions" }, send, button("Cancel", host.cancel)));
  }

  open() {
    this.host.present(this.field);
  }

  /** @param {string[]} typed What else the person has typed on the card. */
  warnOf(typed) {
    setText(this.leftOut, typed.length ? `A response is sent without your ${typed.join(" and your ")}.` : "");
  }

  // The text is kept for the next opening.
  close() {
    this.element.hidden = true;
  }

  send() {
    if (this.field.value !== "") this.host.answer({ action: "respond", value: this.field.value });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (this.host.readiness.accepts(event)) this.send();
  }
}
