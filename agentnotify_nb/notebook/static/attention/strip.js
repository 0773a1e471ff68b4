// "Notify me", and the strip that it opens.

import { button, h, OWN_KEYS, setText } from "../dom.js";
import { isInFrame } from "../frame/band.js";

const TITLE = "Get a sound or a desktop notification when a prompt is out of view";
const NO_SOUND = "The browser did not play the sound. It may need a click in this output first.";
const NOT_SAVED = "This page cannot store your choice, so it lasts only until the page is closed.";

/** @import { Choices, Way } from "./choices.js" */
/** @import { Sound } from "./sound.js" */

function whyNoDesktop() {
  if (!globalThis.Notification) return "This browser has no desktop notifications.";
  if (isInFrame()) return "This notebook shows its outputs in a frame, which is not allowed to show desktop notifications.";
  if (!isSecureContext) return "Desktop notifications need a page on https or localhost.";
  return "The browser has not allowed desktop notifications for this site. Its site settings can change that.";
}

export class NotifyStrip {
  /** @param {{ choices: Choices, sound: Sound }} attention */
  constructor({ choices, sound }) {
    this.choices = choices;
    this.sound = sound;
    this.wasRefused = false;
    /** @type {Map<Way, HTMLInputElement>} */
    this.boxes = new Map();
    /** @type {HTMLElement} */
    this.note = h("span", { class: "an-muted", role: "status" });
    const ways = [this.box("sound", "Play a sound"), this.box("desktop", "Show a desktop notification")];
    /** @type {HTMLElement} */
    this.element = h("div", { class: "an-strip an-notify", hidden: "" }, "When a prompt is out of view:", ways, this.note);
    /** @type {HTMLElement} */
    this.toggle = button("Notify me", () => this.show(Boolean(this.element.hidden)), { class: "an-link", title: TITLE, "aria-expanded": "false" });
  }

  /** @param {Way} way @param {string} words */
  box(way, words) {
    /** @type {HTMLInputElement} */
    const box = h("input", { type: "checkbox", onchange: () => this.choose(way, box.checked), ...OWN_KEYS });
    this.boxes.set(way, box);
    return h("label", {}, box, words);
  }

  /** @param {boolean} isShown */
  show(isShown) {
    this.element.hidden = !isShown;
    this.toggle.setAttribute("aria-expanded", String(isShown));
    if (isShown) this.draw();
  }

  /** Browsers allow either only during a click. @param {Way} way @param {boolean} isOn */
  async choose(way, isOn) {
    this.choices.set(way, isOn);
    if (isOn && way === "sound") await this.sound.play();
    if (isOn && way === "desktop") {
      await globalThis.Notification?.requestPermission().catch(() => {});
      this.wasRefused = !this.choices.isOn(way);
    }
    this.draw();
  }

  draw() {
    const isForbidden = (globalThis.Notification?.permission ?? "denied") === "denied";
    for (const [way, box] of this.boxes) Object.assign(box, { checked: this.choices.isOn(way), disabled: way === "desktop" && isForbidden });
    const notes = [
      (isForbidden || this.wasRefused) && whyNoDesktop(),
      this.sound.wasRefused && this.choices.isOn("sound") && NO_SOUND,
      this.choices.unsaved.size > 0 && NOT_SAVED,
    ];
    setText(this.note, notes.filter(Boolean).join(" "));
  }
}
