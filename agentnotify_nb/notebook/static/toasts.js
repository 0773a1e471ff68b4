// Messages in the window's corner, or else in their panel. A panel has one passing toast; each error has its own.

import { ToastPosition } from "./card/toast_position.js";
import { button, counted, h, spelled } from "./dom.js";
import { WAITS } from "./frame/inside_toasts.js";

const TOAST_MS = 5000;
const TOAST_LINES = 3;
const MOST_PASSING = 2;
const MOST_ERRORS = 3;

export class Toasts {
  constructor(hasCard) {
    this.hasCard = hasCard;
    this.element = h("div", { class: "an-toasts", role: "region", "aria-label": "Agent notifications" });
    this.passing = new Map();
    this.errors = new Map();
    this.position = new ToastPosition(this.element);
  }

  // `source` is the panel's `{ anchor, title, jump, output }`.
  show(source, { lines, lineCount, errors, errorsMerged }) {
    if (lines.length) this.showLines(source, lines, lineCount);
    errors.forEach((error, index) => this.showError(source, error, index ? 0 : errorsMerged));
    if (lines.length || errors.length) this.position.update();
  }

  showLines(source, lines, lineCount) {
    const toast = this.passing.get(source.anchor) ?? this.make(this.passing, source.anchor);
    const all = [...(toast.lines ?? []), ...lines];
    // A card says all that the toasts of its prompt and of its call's start would.
    const onCards = new Set(all.filter((line) => this.hasCard(line.ticket)).map((line) => line.about));
    const news = all.filter((line) => !onCards.has(line.about));
    if (!news.length) return toast.dismiss();
    toast.lines = news.slice(-TOAST_LINES);
    toast.count = (toast.count ?? 0) + lineCount - (all.length - news.length);
    const earlier = toast.count - toast.lines.length;
    toast.draw(source, toast.lines, earlier ? `+${earlier.toLocaleString("en")} earlier` : "");
    const expire = (hasWaited) => {
      const waits = toast.element.classList.contains(WAITS);
      const isBeingRead = toast.element.matches(":hover, :focus-within");
      if (waits || isBeingRead) toast.timer = setTimeout(expire, 1000, waits);
      else if (hasWaited) toast.timer = setTimeout(expire, TOAST_MS);
      else toast.dismiss();
    };
    clearTimeout(toast.timer);
    toast.timer = setTimeout(expire, TOAST_MS);
    if (this.passing.size > MOST_PASSING) this.passing.values().next().value.dismiss();
  }

  showError(source, error, merged) {
    const key = `${source.anchor} ${error.key}`;
    const toast = this.errors.get(key) ?? this.make(this.errors, key);
    toast.element.classList.add("an-stays");
    toast.merged = (toast.merged ?? 0) + merged;
    if (this.errors.size > MOST_ERRORS) {
      const oldest = this.errors.values().next().value;
      toast.merged += oldest.merged + 1;
      oldest.dismiss();
    }
    const notes = [error.times > 1 && `${error.times} times`, toast.merged && `+${counted(toast.merged, "earlier error")}`];
    toast.draw(source, [error], notes.filter(Boolean).join(", "));
  }

  make(group, key) {
    const [title, note] = [h("b", { class: "an-toast-title" }), h("span", { class: "an-muted" })];
    const body = h("div", { class: "an-toast-body" });
    const { position } = this;
    const toast = {
      dismiss() {
        clearTimeout(toast.timer);
        group.delete(key);
        position.remove(toast.element);
      },
      draw(source, lines, words) {
        toast.jump = source.jump;
        position.add(toast.element, source.output);
        body.title = spelled(lines.at(-1).text);
        toast.element.dataset.tone = lines.at(-1).tone;
        title.textContent = spelled(source.title);
        note.textContent = words;
        body.replaceChildren(...lines.map((line) => h("div", { class: "an-toast-line" }, spelled(line.text))));
      },
    };
    const dismiss = (event) => {
      event.stopPropagation();
      toast.dismiss();
      this.position.update();
    };
    const head = h(
      "div",
      { class: "an-toast-head" },
      title,
      note,
      button("Go to cell", () => {}, { class: "an-link an-push" }), // Its click reaches the toast.
      button("×", dismiss, { class: "an-link an-close", "aria-label": "Dismiss" }),
    );
    toast.element = h("div", { class: "an-toast", onclick: () => toast.element.parentNode === this.element && toast.jump() }, head, body);
    group.set(key, toast);
    return toast;
  }
}
