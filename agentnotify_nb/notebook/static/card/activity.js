// When the person last pressed, pointed and scrolled, anywhere in the page.

export class Activity {
  constructor() {
    /** @type {number | null} When the pointer last went down. */
    this.pointerDownAt = null;
    /** @type {number | null} When the key that is down went down. */
    this.keyDownAt = null;
    this.actedAt = -Infinity;
    this.scrolledAt = -Infinity;
    this.shownAt = -Infinity; // When the tab last came to the front.
    this.point = "";
  }

  listen() {
    /** @type {<K extends keyof WindowEventMap>(type: K, listener: (event: WindowEventMap[K]) => void) => void} */
    const on = (type, listener) => window.addEventListener(type, listener, { capture: true, passive: true });
    on("pointerdown", (event) => (this.pointerDownAt = event.timeStamp));
    on("pointermove", (event) => this.onPointerMove(event));
    on("keydown", (event) => this.onKeyDown(event));
    on("keyup", () => this.onKeyUp());
    on("blur", (event) => event.target === window && this.onKeyUp());
    for (const type of /** @type {const} */ (["wheel", "touchmove"])) on(type, () => (this.scrolledAt = performance.now()));
    document.addEventListener("visibilitychange", () => (this.shownAt = performance.now()));
    return this;
  }

  /** @param {PointerEvent} event Browsers also send one when the page moves under a still mouse. */
  onPointerMove({ screenX, screenY }) {
    const point = `${screenX} ${screenY}`;
    if (point !== this.point) this.actedAt = performance.now();
    this.point = point;
  }

  /** @param {KeyboardEvent} event */
  onKeyDown(event) {
    this.keyDownAt = event.repeat ? -Infinity : event.timeStamp;
    this.actedAt = performance.now();
  }

  // Space clicks a button only after it comes up.
  onKeyUp() {
    const released = this.keyDownAt;
    setTimeout(() => this.keyDownAt === released && (this.keyDownAt = null));
  }

  /**
   * When the press behind a click or a key began. A repeated key and the second click of a double
   * click continue an earlier press. A screen reader's click has no press before it.
   * @param {UIEvent} event
   */
  startOf(event) {
    if (event.detail > 1) return -Infinity;
    return (event.detail ? this.pointerDownAt : this.keyDownAt) ?? event.timeStamp;
  }
}

/** @type {Activity | undefined} */
let activity;

export function theActivity() {
  return (activity ??= new Activity().listen());
}
