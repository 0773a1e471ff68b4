// Showing an argument without its masks. The text is asked for each time, and lives only in the
// element that shows it.

import { button, h, spelled, uniqueId } from "./dom.js";

/**
 * @typedef {{ request: string, text?: string, error?: string }} Reply
 * @typedef {{ show(reply: Reply): void, hide(): void }} View
 */

export class Reveals {
  /**
   * @param {{ ticket: string, revealable?: string[] }} prompt Only the kernel names any argument.
   * @param {(message: object) => void} send
   */
  constructor(prompt, send) {
    this.prompt = prompt;
    this.send = send;
    /** @type {Map<string, View>} By request. Every page gets a reply, but only one has asked. */
    this.views = new Map();
  }

  /**
   * The button for one argument and the place for its text, or nothing if it cannot be revealed.
   * @param {string} name
   * @param {(text: string) => Node[]} draw
   * @param {boolean} isNamed Whether the button shows the name, as under a view of two arguments.
   * @returns {Node[]}
   */
  control(name, draw, isNamed = false) {
    if (!this.prompt.revealable?.includes(name)) return [];
    const place = h("div", { class: "an-revealed" });
    let request = "";
    /** @param {string} verb */
    const label = (verb) => {
      toggle.textContent = isNamed ? `${verb} ${spelled(name)}` : verb;
      toggle.setAttribute("aria-label", `${verb} ${spelled(name)}`);
    };
    /** @type {View} */
    const view = {
      show: ({ text, error }) => {
        const failure = () => [h("div", { class: "an-error", role: "alert" }, spelled(error ?? ""))];
        place.replaceChildren(...(text === undefined ? failure() : draw(text)));
      },
      hide: () => {
        this.views.delete(request);
        place.replaceChildren();
        label("Reveal");
      },
    };
    const onclick = () => {
      if (this.views.has(request)) return view.hide();
      request = uniqueId();
      this.views.set(request, view);
      label("Hide");
      this.send({ action: "reveal", ticket: this.prompt.ticket, name, request });
    };
    const toggle = button("", onclick, { class: "an-link an-reveal" });
    label("Reveal");
    return [toggle, place];
  }

  /** @param {Reply} reply */
  receive(reply) {
    this.views.get(reply.request)?.show(reply);
  }

  hideAll() {
    for (const view of this.views.values()) view.hide();
  }
}
