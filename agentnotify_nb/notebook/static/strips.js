// The lines that come and go between the header and the timeline.

import { button, counted, h, setText, spelled } from "./dom.js";
import { GrantList } from "./grants.js";
import { AlarmList } from "./state/alarms.js";
import { NoteList } from "./state/notes.js";
import { SweepStrip } from "./state/sweep.js";

export { NoteBox } from "./state/notes.js";

const MOST_GRANTS = 3;

// An alarm, standing decisions, and how many runs stand where.
export class Strips {
  constructor(send) {
    this.send = send;
    this.lines = new Map();
    this.list = h("div");
    this.alarms = new AlarmList(send);
    this.notes = new NoteList();
    this.sweep = new SweepStrip();
    this.grants = new GrantList((number) => send({ action: "revoke", number }), MOST_GRANTS);
    this.element = h("div", {}, this.alarms.element, this.notes.element, this.list, this.grants.element, this.sweep.element);
  }

  showGrants(grants) {
    this.grants.show(grants.map(({ number, text, ...rest }) => ({ id: number, text: `Always allowed: ${text}`, ...rest })));
  }

  show(head, controls) {
    const wanted = new Map();
    for (const { id, text, repeats } of controls?.denials ?? []) {
      wanted.set(id, [`Denied again, ${counted(repeats, "time")}, without asking: ${text}`, "Ask me again", { action: "lift", id }]);
    }
    // The kernel no longer says when they change.
    if (!controls) this.showGrants([]);
    for (const [key, line] of this.lines) if (!wanted.has(key) && this.lines.delete(key)) line.remove();
    for (const [key, [text, label, message]] of wanted) {
      if (!this.lines.has(key)) {
        const act = button(label, () => this.send(message), { class: "an-link" });
        const line = h("div", { class: "an-strip an-standing" }, h("span"), act);
        this.lines.set(key, this.list.appendChild(line));
      }
      setText(this.lines.get(key).firstChild, spelled(text));
    }
    this.alarms.show(controls?.alarms);
    this.notes.show(head.notes);
    this.sweep.show(head.sweep);
  }
}
