// The line to the kernel. Updates are numbered, and after a gap the page asks for everything.

const DEAF_MS = 2500;

export class Link {
  // `listener` has `onUpdate(update)`, `onOffline(isOffline)`, `onDeath(isForGood)` and `savesDrafts`.
  constructor(model, listener) {
    Object.assign(this, { model, listener, sequence: null, undo: [] });
    model.on("msg:custom", (update) => this.receive(update));
    // Widgets are told of neither a closed notebook nor a dropped connection; their kernel is.
    const kernel = model.widget_manager?.kernel;
    if (!kernel?.statusChanged) model.on("comm_live_update", () => this.checkLife());
    this.connect(kernel?.disposed, () => listener.onDeath(false));
    this.connect(kernel?.statusChanged, (_, status) => /restarting|dead/.test(status) && listener.onDeath(true));
    this.connect(kernel?.connectionStatusChanged, (_, status) => {
      listener.onOffline(status !== "connected");
      if (status === "connected") this.hello();
    });
    const onWake = () => document.hidden || this.hello();
    document.addEventListener("visibilitychange", onWake);
    const timer = setTimeout(() => this.sequence === null && this.listenDirectly(), DEAF_MS);
    this.undo.push(() => document.removeEventListener("visibilitychange", onWake), () => clearTimeout(timer));
    this.hello();
  }

  connect(signal, slot) {
    signal?.connect(slot);
    this.undo.push(() => signal?.disconnect(slot));
  }

  hello(more = {}) {
    this.send({ action: "hello", savesDrafts: this.listener.savesDrafts, ...more });
  }

  send(message) {
    try {
      this.model.send(message);
    } catch {
      this.listener.onDeath(false); // The comm is closed.
    }
  }

  receive(update) {
    if (this.isClosed || update.sequence <= this.sequence) return;
    if (!update.everything && update.sequence !== this.sequence + 1) this.hello();
    this.sequence = update.sequence;
    this.listener.onUpdate(update);
    if (update.record) this.send({ action: "bye", sequence: update.sequence });
  }

  async whole() {
    return this.model.widget_manager?.get_model?.(this.model.get("comm_id"));
  }

  async checkLife() {
    const whole = await this.whole().catch(() => null);
    if (!whole?.comm_live) this.listener.onDeath(false);
  }

  // anywidget drops all messages, for good, to a module that took over two seconds to load, as it
  // can on a busy page. The comm itself still works.
  async listenDirectly() {
    const whole = await this.whole().catch(() => null);
    if (this.isClosed || !whole?.comm) return;
    whole.comm.on_msg(({ content: { data } }) => data.method === "custom" && this.receive(data.content));
    this.hello({ missedToasts: this.sequence === null });
  }

  close() {
    this.isClosed = true;
    this.undo.splice(0).forEach((undo) => undo());
  }
}
