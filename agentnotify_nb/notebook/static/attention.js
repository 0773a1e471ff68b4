// Reaching a person who is looking at another tab or window.

const TITLE_MARK = "● ";

export class Attention {
  constructor() {
    this.waiting = new Map(); // Desktop notifications, by ticket; null until one is shown.
    this.words = new Map();
    this.hasNews = false;
    // Jupyter rewrites the title as the kernel's state changes.
    this.titleWatch = new MutationObserver(() => this.markTitle());
    document.addEventListener("visibilitychange", () => {
      this.hasNews = false;
      this.update();
    });
  }

  get canAsk() {
    return globalThis.Notification?.permission === "default";
  }

  // Browsers grant this only during a click.
  requestPermission() {
    return Notification.requestPermission();
  }

  promptOpened(ticket, title, body, jump) {
    this.waiting.set(ticket, null);
    this.words.set(ticket, [ticket, title, body, jump]);
    this.update();
  }

  promptClosed(ticket) {
    this.waiting.get(ticket)?.close();
    this.waiting.delete(ticket);
    this.words.delete(ticket);
    this.update();
  }

  news(tag, title, body, jump) {
    if (!document.hidden) return;
    this.hasNews = true;
    this.notify(tag, title, body, jump);
    this.markTitle();
  }

  update() {
    // One at a time, however many prompts wait.
    const [ticket, shown] = this.waiting.entries().next().value ?? [];
    if (document.hidden && ticket && !shown) this.waiting.set(ticket, this.notify(...this.words.get(ticket)));
    this.markTitle();
  }

  notify(tag, title, body, jump) {
    if (globalThis.Notification?.permission !== "granted") return null;
    try {
      const notification = new Notification(title, { body, tag });
      notification.onclick = () => {
        window.focus();
        jump();
        notification.close();
      };
      return notification;
    } catch {
      return null; // Phones allow them only from a service worker.
    }
  }

  markTitle() {
    const wanted = document.hidden && (this.hasNews || this.waiting.size > 0);
    const plain = document.title.replace(TITLE_MARK, "");
    const title = wanted ? TITLE_MARK + plain : plain;
    if (document.title !== title.trim()) document.title = title;
    if (wanted) this.titleWatch.observe(document.head, { childList: true, subtree: true });
    else this.titleWatch.disconnect();
  }
}
