// The switch between the timeline and the conversation.

export class Tabs {
  /**
   * @param {HTMLElement} timeline
   * @param {{ page: string, send: (message: object) => void, onTimeline: () => void }} host
   */
  constructor(timeline, host) {
    this.element = timeline;
    this.host = host;
  }

  /** @param {object} _changes @param {boolean} _isEverything */
  onUpdate(_changes, _isEverything) {}
}
