// The radio buttons under "Always allow".

import { h, hasHidden, literal, OWN_KEYS, uniqueId } from "../dom.js";
import { fitted } from "./fitted.js";
import { LatestRequest, TYPING_MS } from "./requests.js";

const OWN_RULE = "Write an allow rule that covers this call.";
export const NO_SUGGESTION = `No rule is suggested, as this call has no command, path, query or URL that is safe to widen. ${OWN_RULE}`;

/**
 * @typedef {{ covers: "exact" | "rule" | "tool", rule: string | null, words: string }} Cover
 * @typedef {{ keep: "run" | "session" | "project", words: string, is_available: boolean }} Keep
 * @typedef {{ covers: Cover[], keeps: Keep[], limits: string, error?: undefined }} Choices
 * @typedef {Choices | { error: string }} Reply
 * @typedef {object} Host
 * @property {(message: object) => void} ask Sends a request for choices.
 * @property {() => string[][]} edits
 * @property {() => void} onChange
 */

/** A radio button, with its words beneath. */
export class Option {
  /**
   * @param {string} group
   * @param {string} value
   * @param {(string | Node)[]} label
   */
  constructor(group, value, label) {
    this.words = h("div", { class: "an-muted", id: uniqueId() });
    /** @type {HTMLInputElement} */
    this.radio = h("input", { type: "radio", name: group, value, id: uniqueId(), "aria-describedby": this.words.id, ...OWN_KEYS });
    this.label = h("label", { for: this.radio.id }, label);
    this.element = h("div", { class: "an-option" }, this.radio, this.label, this.words);
  }

  /** @param {string} words */
  describe(words, isError = false) {
    this.words.className = isError ? "an-error" : "an-muted";
    this.words.replaceChildren(...literal(words));
  }

  /** @returns {object | null} This option's part of the answer, unless it is known to be bad. */
  chosen() {
    return { covers: this.radio.value };
  }
}

/** A rule that can be edited. It starts as a suggestion, or empty. */
export class RuleOption extends Option {
  /**
   * @param {string} group
   * @param {string} suggested
   * @param {string} tool
   * @param {Host} host
   */
  constructor(group, suggested, tool, host) {
    super(group, "rule", []);
    this.suggested = this.rule = suggested;
    this.isBad = false;
    /** @type {LatestRequest<Reply>} */
    this.check = new LatestRequest(
      (request) => host.ask({ request, rule: this.rule, edits: host.edits() }),
      (reply) => {
        this.explain(reply.error ?? reply.covers[0].words, reply.error !== undefined);
        host.onChange();
      },
    );
    const plain = { spellcheck: "false", autocomplete: "off", autocapitalize: "off", autocorrect: "off" };
    const named = { "aria-label": "Rule", "aria-describedby": this.words.id, placeholder: `${tool}(argument=value)` };
    /** @type {HTMLTextAreaElement} */
    this.field = h("textarea", { class: "an-input", rows: 1, ...plain, ...named });
    this.field.value = suggested;
    // Not on focus, since passing through must not widen the choice.
    this.field.addEventListener("click", () => this.radio.click());
    this.field.addEventListener("input", () => this.onTyped());
    this.label.replaceWith(fitted(this.field, "an-rule"));
    this.words.setAttribute("aria-live", "polite");
    this.nameRadio();
  }

  get isEdited() {
    return this.rule !== this.suggested;
  }

  nameRadio() {
    this.radio.setAttribute("aria-label", this.rule ? `Calls that match ${this.rule}` : "A rule of your own");
  }

  onTyped() {
    this.rule = this.field.value;
    this.radio.checked = true;
    this.nameRadio();
    this.recheck(TYPING_MS);
  }

  recheck(delay = 0) {
    if (!this.rule.trim()) return this.explain(this.suggested ? OWN_RULE : NO_SUGGESTION);
    this.isBad = false;
    this.words.setAttribute("aria-busy", "true");
    this.check.start(delay);
  }

  /** @param {string} words */
  explain(words, isBad = false) {
    this.check.cancel();
    this.isBad = isBad;
    this.field.setAttribute("aria-invalid", String(isBad));
    this.words.removeAttribute("aria-busy");
    this.describe(hasHidden(this.rule) ? `The rule holds invisible characters. ${words}` : words, isBad);
  }

  chosen() {
    return this.isBad || !this.rule.trim() ? null : { covers: "rule", rule: this.rule };
  }
}
