// The alarms that stand, each with a Stop for its own run.

import { button, counted, h, setText, spelled } from "../dom.js";

/** @typedef {{ run: string | null, label: string, reason: string, isStopping: boolean }} Alarm */
/** @typedef {(message: object) => void} Send */

class AlarmLine {
  /**
   * @param {Alarm} alarm
   * @param {Send} send
   */
  constructor({ run, label }, send) {
    const name = spelled(label || "this cell");
    const message = run === null ? { action: "halt" } : { action: "stop_run", run };
    this.stop = button("Stop", () => send(message), { class: "an-button an-danger", "aria-label": `Stop ${name}` });
    this.reason = h("div", { class: "an-alarm-reason" });
    const text = h("div", {}, h("b", {}, `Stalled: ${name}`), this.reason);
    this.element = h("div", { class: "an-strip an-alarm" }, text, this.stop);
  }

  /** @param {Alarm} alarm */
  show({ reason, isStopping }) {
    this.reason.title = spelled(reason);
    setText(this.reason, isStopping ? "It stops at its next model or tool call." : this.reason.title);
    this.stop.setAttribute("aria-disabled", String(isStopping));
  }
}

export class AlarmList {
  /** @param {Send} send */
  constructor(send) {
    this.send = send;
    /** @type {Map<string | null, AlarmLine>} */
    this.lines = new Map();
    this.more = h("div", { class: "an-strip an-muted", hidden: "" });
    this.element = h("div", {}, this.more);
  }

  /** @param {{ listed: Alarm[], more: number }} alarms */
  show({ listed, more } = { listed: [], more: 0 }) {
    for (const [run, line] of this.lines) {
      if (!listed.some((alarm) => alarm.run === run) && this.lines.delete(run)) line.element.remove();
    }
    for (const alarm of listed) (this.lines.get(alarm.run) ?? this.add(alarm)).show(alarm);
    this.more.hidden = !more;
    setText(this.more, `${counted(more, "more run")} stalled`);
  }

  /** @param {Alarm} alarm */
  add(alarm) {
    const line = new AlarmLine(alarm, this.send);
    this.lines.set(alarm.run, line);
    this.more.before(line.element);
    return line;
  }
}
