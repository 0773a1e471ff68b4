// One prompt. It only sends what was pressed: the kernel decides, and says how it ended.

import { answeredLine, description, facts } from "./card/about.js";
import { Approval } from "./card/approval.js";
import { COVERED, isCovered } from "./card/covering.js";
import { budgetControls, questionControls } from "./card/question.js";
import { Readiness } from "./card/readiness.js";
import { scrollBox } from "./card/scroll_box.js";
import { wordsFor } from "./card/words.js";
import { button, clock, h, literal, OWN_KEYS, setText, spelled, uniqueId } from "./dom.js";

export class Card {
  // `host` gives `send(message)` and `jump()`.
  constructor(prompt, host) {
    Object.assign(this, { prompt, host, isSent: false, isOffline: false, edited: [] });
    this.deadline = prompt.remaining === null ? null : performance.now() + prompt.remaining * 1000;
    this.countdown = h("span", { class: "an-countdown", role: "timer" });
    this.error = h("div", { class: "an-error", role: "alert" });
    this.hint = h("div", { class: "an-muted an-hint", "aria-live": "polite" });
    this.covered = h("div", { class: "an-muted an-hint", role: "status" });
    const who = prompt.agent ?? "Your code";
    const verb = wordsFor(prompt).verb;
    this.summary = spelled(prompt.tool ? `${who}${verb}${prompt.tool}` : `${who} asks: ${prompt.reason}`);
    const words = prompt.tool ? [verb, h("code", {}, literal(prompt.tool))] : [" asks"];
    const title = h("span", { class: "an-card-title", id: uniqueId() }, spelled(who), words);
    const jump = button("Go to cell", host.jump, { class: "an-link an-jump" });
    const whyId = uniqueId();
    const named = { role: "group", "aria-labelledby": title.id, "aria-describedby": whyId };
    // Hidden until its views come, so that it does not show plain text and then jump.
    this.element = h("div", { class: "an-card", tabindex: -1, hidden: "", ...named, ...OWN_KEYS });
    // JupyterLab would cancel a line break and Undo in any field inside a cell.
    this.element.addEventListener("beforeinput", (event) => event.stopPropagation(), true);
    this.whenShown = new Promise((resolve) => (this.onShown = resolve));
    this.readiness = new Readiness(this.element, () => this.isSent || this.isOffline || this.element.hidden || Boolean(this.approval?.isLoading) || isCovered(this.element));
    this.approval = ["approval", "result"].includes(prompt.name) ? new Approval(this) : null;
    const subject = this.approval?.subject ?? scrollBox("Question", [h("div", { class: "an-question", id: whyId }, spelled(prompt.reason))]);
    const controls = this.approval?.controls ?? (prompt.name === "budget" ? budgetControls(this) : questionControls(this));
    this.element.append(
      h("div", { class: "an-card-head" }, title, this.countdown, jump),
      h("div", { class: "an-card-body" }, description(prompt), subject, facts(prompt, whyId)),
      h("div", { class: "an-card-foot" }, controls, this.error, this.hint, this.covered),
    );
    if (!this.approval) this.show();
    this.tick();
  }

  get hasFocus() {
    return this.element.contains(document.activeElement);
  }

  show() {
    if (!this.element.hidden) return;
    this.element.hidden = false;
    this.readiness.hold();
    this.onShown();
  }

  ask(message) {
    this.host.send({ ...message, ticket: this.prompt.ticket });
  }

  send(message) {
    if (this.isSent || this.isOffline) return;
    this.edited = (message.edits ?? []).map(([name]) => name);
    this.setState({ isSent: true });
    this.ask(message);
  }

  say(hint) {
    this.error.textContent = "";
    setText(this.hint, hint);
  }

  refuse(cause) {
    this.say("");
    this.error.textContent = this.approval?.fields.blame(spelled(cause)) ? "" : spelled(cause);
    this.setState({ isSent: false, edited: [] });
  }

  setState(changes) {
    Object.assign(this, changes);
    this.readiness.draw();
    this.tick();
  }

  tick() {
    const left = this.deadline === null ? null : Math.ceil((this.deadline - performance.now()) / 1000);
    const words = left === null ? "" : `${clock(left)} left`;
    setText(this.countdown, this.isOffline ? "Reconnecting…" : words);
    setText(this.covered, isCovered(this.element) ? COVERED : "");
  }

  // Returns the one line that takes the card's place.
  settle(outcome) {
    this.readiness.close();
    this.approval?.close();
    this.element.remove();
    return answeredLine(this.prompt, outcome, this);
  }
}
