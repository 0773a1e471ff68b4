// What "Always allow" opens: which calls to allow, and for how long. The kernel lists the choices,
// puts them into words, and checks the one that is confirmed.

import { button, h, literal, uniqueId } from "../dom.js";
import { NO_SUGGESTION, Option, RuleOption } from "./options.js";
import { LatestRequest, TYPING_MS } from "./requests.js";

const KEEP_LABELS = { run: "This run", session: "This session", project: "This project" };

/** @import { Cover, Host as OptionHost, Keep, Reply } from "./options.js" */
/** @typedef {OptionHost & import("./approval.js").FormHost} Host */

/** @param {string} title */
function fieldset(title) {
  const options = h("div", { class: "an-options" });
  return { name: uniqueId(), options, element: h("fieldset", {}, h("legend", {}, title), options) };
}

/** @param {Option[]} options */
function checkedOf(options) {
  return options.find((option) => option.radio.checked);
}

export class Chooser {
  /**
   * @param {string} tool
   * @param {Host} host
   */
  constructor(tool, host) {
    this.tool = tool;
    this.host = host;
    /** @type {Option[]} */
    this.covers = [];
    /** @type {Option[]} */
    this.keeps = [];
    /** @type {LatestRequest<Reply>} */
    this.listing = new LatestRequest(
      (request) => host.ask({ request, edits: host.edits() }),
      (reply) => this.show(reply),
    );
    this.what = fieldset("What to allow");
    this.howLong = fieldset("For how long");
    this.note = h("div", { role: "status" });
    const confirm = host.readiness.button("Approve and allow", () => this.send(), { class: "an-button an-primary" }, () => this.answer !== null);
    this.choices = h("div", { class: "an-choices" }, this.what.element, this.howLong.element);
    const actions = h("div", { class: "an-actions" }, confirm, button("Cancel", host.cancel));
    const attributes = { class: "an-form an-chooser", id: uniqueId(), role: "group", "aria-label": "Always allow", hidden: "" };
    /** @type {HTMLElement} */
    this.element = h("div", attributes, h("div", { class: "an-form-body" }, this.choices, this.note), actions);
    this.element.addEventListener("input", () => this.onChange());
    this.element.addEventListener("keydown", (event) => this.onKey(event));
  }

  get rules() {
    return this.covers.filter((option) => option instanceof RuleOption);
  }

  get requests() {
    return [this.listing, ...this.rules.map((option) => option.check)];
  }

  // It stays hidden until the choices come, so that it appears once, at its full size.
  open() {
    this.listing.start();
  }

  // A typed rule is kept for the next opening, but the choice starts from the narrowest again.
  close() {
    this.element.hidden = true;
    for (const request of this.requests) request.cancel();
    for (const option of [...this.covers, ...this.keeps]) option.radio.checked = false;
  }

  /** The call's arguments were edited, so other rules may fit it. */
  onEdit() {
    this.listing.start(TYPING_MS);
  }

  /** @param {string} text */
  say(text, isError = false) {
    this.note.className = isError ? "an-error" : "an-muted";
    this.note.replaceChildren(...literal(text));
  }

  /** @param {Reply} reply */
  show(reply) {
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    const hadFocus = this.element.contains(focused);
    if (reply.error === undefined) {
      this.covers = this.place(this.coverOptions(reply.covers), this.what.options);
      this.keeps = this.place(reply.keeps.map((keep) => this.keepOption(keep)), this.howLong.options);
    }
    this.say(reply.error ?? reply.limits, reply.error !== undefined);
    this.choices.hidden = !this.covers.length;
    const first = checkedOf(this.covers)?.radio;
    if (hadFocus) (focused.isConnected ? focused : first)?.focus({ preventScroll: true });
    if (this.element.hidden) this.host.present(first);
    this.host.readiness.hold();
    this.onChange();
  }

  /**
   * @param {Option[]} options Narrowest first.
   * @param {HTMLElement} list
   */
  place(options, list) {
    const chosen = options.find(({ radio }) => radio.checked && !radio.disabled) ?? options[0];
    list.replaceChildren(...options.map((option) => option.element));
    chosen.radio.checked = true;
    return options;
  }

  /**
   * Options that are offered again are reused, and so are rules that the person has edited.
   * @param {Cover[]} offered
   */
  coverOptions(offered) {
    const of = (/** @type {string} */ kind) => offered.filter((cover) => cover.covers === kind);
    const suggested = of("rule").length ? of("rule") : [{ rule: "", words: NO_SUGGESTION }];
    const rules = suggested.map((cover) => this.ruleOption(cover.rule ?? "", cover.words));
    rules.push(...this.rules.filter((option) => option.isEdited && !rules.includes(option)));
    for (const option of rules) if (option.isEdited) option.recheck();
    const exact = of("exact").map((cover) => this.plainOption(cover, ["This exact call"]));
    const any = of("tool").map((cover) => this.plainOption(cover, ["Any call of ", h("code", {}, literal(this.tool))]));
    return [...exact, ...rules, ...any];
  }

  /**
   * @param {string} rule
   * @param {string} words
   */
  ruleOption(rule, words) {
    const option = this.rules.find((each) => each.suggested === rule) ?? new RuleOption(this.what.name, rule, this.tool, this.host);
    if (!option.isEdited) option.explain(words);
    return option;
  }

  /**
   * @param {Cover} cover
   * @param {(string | Node)[]} label
   */
  plainOption({ covers, words }, label) {
    const option = this.covers.find((each) => each.radio.value === covers) ?? new Option(this.what.name, covers, label);
    option.describe(words);
    return option;
  }

  /** @param {Keep} choice */
  keepOption({ keep, words, is_available }) {
    const option = this.keeps.find((each) => each.radio.value === keep) ?? new Option(this.howLong.name, keep, [KEEP_LABELS[keep]]);
    option.radio.disabled = !is_available;
    option.describe(words);
    return option;
  }

  /** The message that confirming would send, if it would send one. */
  get answer() {
    const covers = checkedOf(this.covers)?.chosen();
    const keep = checkedOf(this.keeps)?.radio.value;
    if (!covers || !keep || this.listing.id) return null;
    return { action: "always", ...covers, keep, edits: this.host.edits() };
  }

  onChange() {
    for (const { field, radio } of this.rules) field.tabIndex = radio.checked ? 0 : -1;
    this.host.onChange();
  }

  send() {
    const { answer } = this;
    if (answer) this.host.answer(answer);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key !== "Enter" || event.isComposing || event.target instanceof HTMLButtonElement) return;
    event.preventDefault();
    if (this.host.readiness.accepts(event)) this.send();
  }
}
