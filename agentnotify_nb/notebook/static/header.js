// The panel's head: how the run stands, its budget, and the buttons that steer it.

import { NotifyStrip } from "./attention/strip.js";
import { button, clock, h, setText, spelled } from "./dom.js";

export class Header {
  constructor(attention, send) {
    this.title = h("b", { class: "an-title" });
    this.state = h("span", { class: "an-state" });
    this.time = h("span");
    this.totals = h("span");
    this.gauge = h("meter", { high: 0.8, optimum: 0, "aria-label": "Budget used" });
    this.budget = h("span");
    this.meter = h("span", { class: "an-meter", hidden: "" }, this.gauge, this.budget);
    this.notify = new NotifyStrip(attention);
    this.pause = button("Pause", () => send({ action: this.isPaused ? "resume" : "pause" }), { title: "Hold at the next model or tool call" });
    const step = button("Step", () => send({ action: "step" }), { title: "Go on to the next tool call, and ask me about it" });
    const stop = button("Stop", () => send({ action: "halt" }), { class: "an-button an-danger", "aria-label": "Stop the run" });
    this.steering = h("span", { class: "an-steering" }, this.notify.toggle, this.pause, step, stop);
    const facts = h("span", { class: "an-muted an-totals" }, this.time, this.totals);
    const first = h("div", { class: "an-line" }, this.title, this.state);
    this.element = h("div", { class: "an-header" }, first, this.steering, facts, this.meter);
  }

  show(head, controls) {
    this.head = head;
    this.since = performance.now();
    setText(this.title, spelled(head.title));
    this.title.title = this.title.textContent;
    setText(this.state, head.state);
    setText(this.totals, head.totals.map((total) => ` · ${total}`).join(""));
    this.state.dataset.tone = head.tone;
    this.steering.hidden = !controls;
    if (!controls) this.notify.show(false);
    this.isPaused = controls?.isPaused;
    setText(this.pause, this.isPaused ? "Resume" : "Pause");
    this.showMeters(controls?.meters ?? []);
    this.tick();
  }

  // The limit that is nearest. The rest are in its tooltip.
  showMeters(meters) {
    const [fullest] = [...meters].sort((a, b) => b.used - a.used);
    this.meter.hidden = !fullest;
    this.gauge.value = fullest?.used ?? 0;
    this.meter.title = `Budget: ${meters.map((meter) => meter.text).join(", ")}`;
    setText(this.budget, fullest?.text ?? "");
  }

  // Seconds since the kernel last spoke, while the clock runs.
  get elapsed() {
    return this.head?.running ? (performance.now() - this.since) / 1000 : 0;
  }

  tick() {
    if (this.head) setText(this.time, this.head.running ? clock(this.head.seconds + this.elapsed) : this.head.time);
  }
}
