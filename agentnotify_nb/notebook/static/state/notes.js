// Leaving a note for a model while the runs are paused, and what became of each note.

import { button, h, OWN_KEYS, spelled } from "../dom.js";

/** @typedef {{ run: string | null, label: string }} Recipient */

const LABEL = "A note that the model reads with its next tool result";
/** @type {Recipient} */
const ANY_RUN = { run: null, label: "" };

export class NoteBox {
  /** @param {(message: object) => void} send */
  constructor(send) {
    this.send = send;
    /** @type {Recipient[]} */
    this.recipients = [];
    const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && !event.isComposing && this.flush();
    const attributes = { type: "text", class: "an-input an-say", placeholder: "A note for the model", "aria-label": LABEL };
    this.box = h("input", { ...attributes, ...OWN_KEYS, onkeydown });
    this.choice = h("select", { class: "an-input", "aria-label": "The run that gets the note", ...OWN_KEYS });
    const whose = h("div", { class: "an-note-line" }, h("span", { class: "an-muted" }, "For"), this.choice);
    const text = h("div", { class: "an-note-line" }, this.box, button("Leave note", () => this.flush()));
    this.element = h("div", { class: "an-strip an-note", hidden: "" }, whose, text);
  }

  /** Leaves what is typed. Whoever types a note and presses Resume means the model to have it. */
  flush() {
    if (!this.box.value.trim()) return;
    this.send({ action: "note", text: this.box.value, ...this.recipients[this.choice.selectedIndex] });
    this.box.value = "";
  }

  /** @param {{ isPaused: boolean, recipients: Recipient[] } | null} controls */
  show(controls) {
    this.element.hidden = !controls?.isPaused;
    const chosen = this.recipients[this.choice.selectedIndex];
    const isChosen = (/** @type {Recipient} */ each) => each.run === chosen?.run;
    const offered = controls?.recipients.length ? [...controls.recipients] : [ANY_RUN];
    // A note that is being typed must not go to another run because its own has ended.
    if (chosen?.run && this.box.value && !offered.some(isChosen)) offered.push(chosen);
    if (JSON.stringify(offered) === JSON.stringify(this.recipients)) return;
    this.recipients = offered;
    this.choice.replaceChildren(...offered.map(({ label }) => h("option", {}, spelled(label || "whichever run is next"))));
    this.choice.selectedIndex = Math.max(0, offered.findIndex(isChosen));
  }
}

export class NoteList {
  constructor() {
    this.element = h("div", { class: "an-strip an-notes", role: "status", hidden: "" });
  }

  /** @param {{ text: string, tone: string }[]} notes */
  show(notes) {
    this.element.hidden = !notes.length;
    if (notes.map(({ text }) => spelled(text)).join("") === this.element.textContent) return;
    this.element.replaceChildren(...notes.map(({ text, tone }) => h("div", { class: "an-state", "data-tone": tone }, spelled(text))));
  }
}
