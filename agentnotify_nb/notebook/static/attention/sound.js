// Two short notes. The browser makes them, so there is no file to load.

const NOTES_HZ = [660, 880];
const NOTE_S = 0.18;
const VOLUME = 0.2;
const START_MS = 2000;

export class Sound {
  constructor() {
    this.isPlaying = false;
    this.wasRefused = false;
  }

  /** Prompts that come together share one sound. */
  async play() {
    if (this.isPlaying || !globalThis.AudioContext) return;
    this.isPlaying = true;
    const audio = new AudioContext();
    // Without the right to play, this would wait for the next click, and sound when it means nothing.
    await Promise.race([audio.resume().catch(() => {}), pause(START_MS)]);
    this.wasRefused = audio.state !== "running";
    if (!this.wasRefused) await Promise.race([Promise.all(NOTES_HZ.map((pitch, at) => note(audio, pitch, at * NOTE_S))), pause(START_MS)]);
    this.isPlaying = false;
    await audio.close();
  }
}

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** @param {AudioContext} audio @param {number} frequency @param {number} delay */
function note(audio, frequency, delay) {
  const [tone, volume, start] = [new OscillatorNode(audio, { frequency }), new GainNode(audio), audio.currentTime + delay];
  volume.gain.setValueAtTime(VOLUME, start).exponentialRampToValueAtTime(0.001, start + 2 * NOTE_S);
  tone.connect(volume).connect(audio.destination);
  tone.start(start);
  tone.stop(start + 2 * NOTE_S);
  return new Promise((resolve) => tone.addEventListener("ended", resolve));
}
