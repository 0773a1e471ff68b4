// Reaching a person who is looking at another tab or window, or at another part of the notebook.

import { Choices } from "./attention/choices.js";
import { Sound } from "./attention/sound.js";

const TITLE_MARK = "● ";

export class Attention {
  constructor() {
    this.waiting = new Map(); // Desktop notifications, by ticket; null until one is shown.
    this.words = new Map();
    this.unseen = new Set(); // The tickets that the person has neither seen nor been told of.
    this.choices = new Choices();
    this.sound = new Sound();
    this.hasNews = false;
    // Jupyter rewrites the title as the kernel's state changes.
    this.titleWatch = new MutationObserver(() => this.markTitle());
    document.addEventListener("visibilitychange", () => {
      this.hasNews = false;
      this.update();
    });
  }

  promptOpened(ticket, title, body, jump) {
    this.waiting.set(ticket, null);
    this.words.set(ticket, [ticket, title, body, jump]);
    this.unseen.add(ticket);
    if (document.hidden) this.promptMissed(ticket);
    this.update();
  }

  promptSeen(ticket) {
    if (!document.hidden) this.unseen.delete(ticket);
  }

  // Once for each prompt, and not for one that the person has scrolled away from.
  promptMissed(ticket) {
    if (!this.unseen.delete(ticket)) return;
    if (this.choices.isOn("sound")) this.sound.play();
    if (![...this.waiting.values()].some(Boolean)) this.waiting.set(ticket, this.notify(...this.words.get(ticket)));
  }

  promptClosed(ticket) {
    this.waiting.get(ticket)?.close();
    this.waiting.delete(ticket);
    this.words.delete(ticket);
    this.unseen.delete(ticket);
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
    const [ticket] = this.waiting.keys();
    if (document.hidden && ticket && ![...this.waiting.values()].some(Boolean)) this.waiting.set(ticket, this.notify(...this.words.get(ticket)));
    this.markTitle();
  }

  notify(tag, title, body, jump) {
    if (!this.choices.isOn("desktop")) return null;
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
