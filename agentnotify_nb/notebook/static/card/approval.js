// The part of a card that is about a tool call: its arguments or its result, and the ways to answer it.

import { button, h, OWN_KEYS } from "../dom.js";
import { Fields } from "../fields.js";
import { Reveals } from "../reveal.js";
import { Batch } from "./batch.js";
import { CallViews } from "./call_views.js";
import { Chooser } from "./chooser.js";
import { Respond } from "./respond.js";
import { scrollBox } from "./scroll_box.js";
import { wordsFor } from "./words.js";

/**
 * @typedef {object} Card What the parts of a card use of it.
 * @property {import("./about.js").Prompt} prompt
 * @property {import("./readiness.js").Readiness} readiness
 * @property {HTMLElement} element
 * @property {boolean} isSent
 * @property {(message: object) => void} ask Sends a request about the prompt.
 * @property {(message: object) => void} send Sends an answer.
 * @property {(text: string) => void} say
 * @property {() => void} show
 *
 * @typedef {object} FormHost
 * @property {import("./readiness.js").Readiness} readiness
 * @property {(message: object) => void} answer
 * @property {(toFocus: HTMLElement | undefined) => void} present Shows the form, once it is filled in.
 * @property {() => void} cancel
 * @property {() => void} onChange
 *
 * @typedef {Respond | Chooser} Form
 */

export class Approval {
  /** @param {Card} card */
  constructor(card) {
    const { prompt, readiness } = card;
    const tool = prompt.tool ?? "";
    this.card = card;
    const words = (this.words = wordsFor(prompt));
    const reason = `Reason (only ${words.deny} tells the model)`;
    this.reveals = new Reveals(prompt, (message) => card.ask(message));
    this.fields = new Fields(prompt.fields, this.reveals);
    this.fields.element.addEventListener("input", () => this.onEdit());
    const edits = () => this.fields.edits();
    this.views = new CallViews({
      ask: (message) => card.ask({ ...message, action: "views" }),
      edits,
      showArguments: (views) => this.fields.setViews(views),
      onChange: () => readiness.hold(),
      onLoaded: () => card.show(),
    });
    const host = this.formHost();
    const askChoices = (/** @type {object} */ message) => card.ask({ ...message, action: "choices" });
    this.respond = new Respond(tool, words, { ...host, answer: (message) => card.send(message) });
    this.chooser = prompt.can_grant ? new Chooser(tool, { ...host, edits, ask: askChoices }) : null;
    /** @type {Form | null} The one that is open. */
    this.form = null;
    /** @type {Map<Form, HTMLElement>} */
    this.toggles = new Map();
    this.batch = new Batch(this);
    /** @type {HTMLInputElement} */
    this.reason = h("input", { type: "text", class: "an-input an-say", placeholder: reason, "aria-label": reason, title: reason, ...OWN_KEYS });
    this.reason.addEventListener("keydown", (event) => this.onReasonKey(event));
    this.approveButton = readiness.button(words.approve, () => this.approve(), { class: "an-button an-primary" }, () => !this.form);
    this.editButton = button("Edit", () => this.edit(), { "aria-pressed": "false", disabled: !this.fields.canEdit && "" });
    this.cancelButton = button("Cancel edit", (/** @type {MouseEvent} */ event) => event.detail <= 1 && this.cancelEdit(), { hidden: "" });
    this.subject = scrollBox(words.subject, [this.fields.element, ...this.views.elements]);
    this.controls = [this.actions(), this.respond.element, this.chooser?.element];
    card.element.addEventListener("keydown", (event) => this.onKey(event));
    card.element.addEventListener("input", () => this.warnOfUnsent());
    this.views.load();
  }

  /** @returns {FormHost} */
  formHost() {
    const { card } = this;
    return {
      readiness: card.readiness,
      answer: (message) => this.send(message),
      present: (toFocus) => this.present(toFocus),
      cancel: () => this.cancelForm(),
      onChange: () => (card.say(""), card.readiness.draw()),
    };
  }

  actions() {
    const { words, card: { readiness } } = this;
    return h(
      "div",
      { class: "an-actions" },
      this.approveButton,
      this.editButton,
      this.cancelButton,
      readiness.button(words.deny, () => this.deny()),
      this.toggle(this.respond, words.respond, words.respondTitle),
      this.chooser && this.toggle(this.chooser, "Always allow", "Choose which later calls run without asking"),
      readiness.button("Stop", () => this.send({ action: "stop" }), { class: "an-button an-danger", title: "End the whole run" }),
      h("div", { class: "an-reason" }, this.reason, this.batch.element),
    );
  }

  get isLoading() {
    return this.views.isLoading;
  }

  /** Whether the person has begun an answer of another kind than a plain yes or no. */
  get isInUse() {
    return this.form !== null || this.fields.isEditing;
  }

  /** @param {object} message */
  send(message) {
    this.card.send({ ...message, reason: this.reason.value });
  }

  approve() {
    this.send({ action: "approve", edits: this.fields.edits() });
  }

  deny() {
    this.send({ action: "deny" });
  }

  /** @param {KeyboardEvent} event A reason goes with a yes or a no, so Enter cannot tell which is meant. */
  onReasonKey(event) {
    if (event.key === "Enter" && !event.isComposing) this.card.say(`Press ${this.words.approve} or ${this.words.deny} to send this reason.`);
  }

  edit() {
    if (this.form === this.respond) this.setForm(null);
    if (!this.fields.isEditing) this.setEditing(true);
    this.fields.focus();
  }

  cancelEdit() {
    this.setEditing(false);
    this.editButton.focus({ preventScroll: true });
    this.onEdit();
  }

  /** @param {boolean} isEditing */
  setEditing(isEditing) {
    if (isEditing) this.fields.edit();
    else this.fields.read();
    this.approveButton.textContent = isEditing ? this.words.approveEdit : this.words.approve;
    this.editButton.setAttribute("aria-pressed", isEditing);
    this.cancelButton.hidden = !isEditing;
    this.card.say("");
    this.warnOfUnsent();
    this.card.readiness.hold();
  }

  warnOfUnsent() {
    this.respond.warnOf([...(this.fields.edits().length ? ["edit"] : []), ...(this.reason.value ? ["reason"] : [])]);
  }

  onEdit() {
    this.views.onEdit();
    if (this.form === this.chooser) this.chooser?.onEdit();
    this.card.readiness.draw();
  }

  /** @param {Form} form @param {string} label @param {string} title */
  toggle(form, label, title) {
    const onclick = (/** @type {MouseEvent} */ event) => event.detail <= 1 && this.setForm(this.form === form ? null : form);
    this.toggles.set(form, button(label, onclick, { title, "aria-expanded": "false", "aria-controls": form.element.id }));
    return this.toggles.get(form);
  }

  /** @param {Form | null} form */
  setForm(form) {
    this.form?.close();
    this.form = form;
    for (const [each, toggle] of this.toggles) toggle.setAttribute("aria-expanded", String(each === form));
    this.approveButton.classList.toggle("an-primary", !form);
    this.card.say(form && form === this.chooser ? "Loading the choices…" : "");
    this.card.readiness.hold();
    form?.open();
  }

  /** @param {HTMLElement | undefined} toFocus */
  present(toFocus) {
    if (!this.form) return;
    this.form.element.hidden = false;
    // Safari gives a clicked button no focus, but its card.
    if ([this.toggles.get(this.form), this.card.element].some((each) => each === document.activeElement)) toFocus?.focus({ preventScroll: true });
    this.form.element.scrollIntoView({ block: "nearest" });
  }

  cancelForm() {
    if (this.form) this.toggles.get(this.form)?.focus({ preventScroll: true });
    this.setForm(null);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key === "Enter" && event.repeat && event.target instanceof HTMLButtonElement) event.preventDefault();
    if (event.key !== "Escape" || event.isComposing || !this.form) return;
    event.stopPropagation();
    this.cancelForm();
  }

  /** @param {"reveals" | "choices" | "views"} kind @param {any} reply */
  receive(kind, reply) {
    const receivers = { reveals: [this.reveals], choices: this.chooser?.requests ?? [], views: [this.views.request] };
    for (const receiver of receivers[kind]) receiver.receive(reply);
  }

  askAgain() {
    for (const request of [this.views, ...(this.chooser?.requests ?? [])]) request.askAgain();
  }

  close() {
    this.reveals.hideAll();
    this.views.close();
    this.form?.close();
    this.batch.offer([]);
  }
}
