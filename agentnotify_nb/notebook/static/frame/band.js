// The part of the page that a person can see. In a frame that is not the window: VS Code's is over
// 10,000 px high, and the host moves it.

const CHECK_MS = 100;
const IDLE_MS = 2000;

/** @typedef {{ top: number, bottom: number }} Band In the coordinates of `getBoundingClientRect`. */

class FrameBand {
  constructor() {
    /** @type {Band} */
    this.band = { top: 0, bottom: 0 };
    this.askedAt = this.timer = 0;
    this.pane = document.body.appendChild(document.createElement("div"));
    this.pane.style.cssText = "position:fixed;inset:0;visibility:hidden";
    this.observer = new IntersectionObserver((entries) => {
      for (const { intersectionRect: seen } of entries) this.band = { top: seen.top, bottom: seen.bottom };
    });
  }

  read() {
    this.askedAt = performance.now();
    if (!this.timer) this.check();
    return this.band;
  }

  // An observer is silent while the band moves and keeps its size, but always reports a new target.
  check() {
    const isWanted = performance.now() - this.askedAt < IDLE_MS;
    this.observer.unobserve(this.pane);
    this.timer = isWanted ? setTimeout(() => this.check(), CHECK_MS) : 0;
    if (isWanted) this.observer.observe(this.pane);
  }
}

/** @type {FrameBand | undefined} */
let frameBand;

// Not by `window.parent`, which VS Code overwrites.
export function isInFrame() {
  return window.top !== window;
}

/** In a frame it is a moment old, and empty at first, so ask again. @returns {Band} */
export function visibleBand() {
  return isInFrame() ? (frameBand ??= new FrameBand()).read() : { top: 0, bottom: innerHeight };
}
