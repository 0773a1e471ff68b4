// How the person wants to be told of a prompt that they cannot see.

import { isInFrame } from "../frame/band.js";

const PREFIX = "agentnotify.notify.";

/** @typedef {"sound" | "desktop"} Way */

export class Choices {
  constructor() {
    /** @type {Map<Way, string>} Those that the browser refused to store. */
    this.unsaved = new Map();
  }

  /** Read each time, as another tab or frame may have changed it. @param {Way} way */
  stored(way) {
    try {
      return this.unsaved.get(way) ?? localStorage.getItem(PREFIX + way);
    } catch {
      return null; // A sandboxed frame has no storage.
    }
  }

  /** @param {Way} way */
  isOn(way) {
    if (way === "sound") return this.stored(way) === "on";
    // A frame's permission may be its host's, which the person gave for something else.
    return globalThis.Notification?.permission === "granted" && (this.stored(way) ?? (isInFrame() ? "off" : "on")) === "on";
  }

  /** @param {Way} way @param {boolean} isOn */
  set(way, isOn) {
    const value = isOn ? "on" : "off";
    try {
      localStorage.setItem(PREFIX + way, value);
      this.unsaved.delete(way);
    } catch {
      this.unsaved.set(way, value);
    }
  }
}
