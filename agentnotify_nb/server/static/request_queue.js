// Slow requests, a few at a time. A browser opens six connections to a server, and an answer must
// not wait for one behind the previews of a hundred cards.

const MOST_AT_ONCE = 3;

export class RequestQueue {
  constructor() {
    /** @type {Map<string, () => Promise<void>>} */
    this.waiting = new Map();
    this.running = 0;
  }

  /**
   * @param {string} key A request takes the place of one with this key that is still waiting.
   * @param {() => Promise<void>} request
   */
  add(key, request) {
    this.waiting.set(key, request);
    this.startNext();
  }

  startNext() {
    const [next] = this.waiting;
    if (!next || this.running >= MOST_AT_ONCE) return;
    this.waiting.delete(next[0]);
    this.running++;
    next[1]().finally(() => {
      this.running--;
      this.startNext();
    });
  }
}
