// Fetching a call's views: of its arguments, of the person's changes, and the user's previews.

import { counted, h, literal, OWN_KEYS, spelled } from "../dom.js";
import { renderView } from "../views/views.js";
import { LatestRequest, TYPING_MS } from "./requests.js";

const PATIENCE_MS = 700;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;

/**
 * @typedef {{ names: string[], view: any }} Entry
 * @typedef {{ names: string[], element: HTMLElement }} Drawn
 * @typedef {{ arguments?: Entry[], changes?: Entry[], previews?: any[], isPending?: boolean, error?: string }} Reply
 * @typedef {object} Host
 * @property {(message: object) => void} ask
 * @property {() => string[][]} edits
 * @property {(views: Drawn[]) => void} showArguments
 * @property {() => void} onChange What is shown has changed.
 * @property {() => void} onLoaded The reply has come, or is too late to wait for.
 */

/**
 * A view that cannot be drawn is left out, so its arguments show as plain text.
 * @param {Entry[]} entries
 * @param {Map<string, HTMLElement>} kept The last elements of this part. One that is used again keeps its folds open.
 * @returns {Drawn[]}
 */
function drawAll(entries, kept = new Map()) {
  const earlier = new Map(kept);
  kept.clear();
  return entries.flatMap(({ names, view }, at) => {
    try {
      const key = JSON.stringify([names.length ? names : at, view]);
      const element = earlier.get(key) ?? renderView(view);
      kept.set(key, element);
      return [{ names, element }];
    } catch (error) {
      console.warn("agentnotify could not draw a view.", error);
      return [];
    }
  });
}

/** @param {Entry[]} entries */
function named(entries) {
  return drawAll(entries).map(({ names, element }) => h("div", {}, h("div", { class: "an-name" }, literal(names.join(", "))), element));
}

/** @param {string} title @param {string} className @param {HTMLElement[]} parts */
function section(title, className, parts) {
  if (!parts.length) return [];
  return [h("div", { class: `an-section ${className}`, role: "group", "aria-label": title }, h("div", { class: "an-label" }, title), parts)];
}

/** @param {Entry[]} entries */
function editedCall(entries) {
  if (!entries.length) return [];
  const count = counted(entries.flatMap(({ names }) => names).length, "argument");
  return [h("details", { class: "an-section" }, h("summary", OWN_KEYS, `Show the edited call (${count})`), named(entries))];
}

export class CallViews {
  /** @param {Host} host */
  constructor(host) {
    this.host = host;
    this.isLoading = false;
    this.hasFailed = false;
    this.isCurrent = false; // Whether what is shown is of the call as it now stands.
    this.timer = 0;
    this.pause = FIRST_PAUSE_MS;
    /** @type {Reply} For the call as it was asked. */
    this.original = {};
    /** @type {Map<string, string>} What each part shows, as JSON. */
    this.drawn = new Map();
    this.kept = { arguments: new Map(), previews: new Map() };
    this.parts = { changes: h("div"), edited: h("div"), previews: h("div") };
    /** @type {HTMLElement[]} */
    this.elements = Object.values(this.parts);
    /** @type {LatestRequest<Reply>} */
    this.request = new LatestRequest(
      (request) => host.ask({ request, edits: host.edits() }),
      (reply) => this.onReply(reply),
    );
  }

  load(delay = 0) {
    this.isLoading = true;
    this.pause = FIRST_PAUSE_MS;
    this.request.start(delay);
    clearTimeout(this.timer);
    this.isCurrent = false;
    this.timer = setTimeout(() => {
      if (!this.isCurrent) this.show({}); // Views of an earlier edit must not stand for this one.
      this.endLoading();
    }, delay + PATIENCE_MS);
  }

  endLoading() {
    clearTimeout(this.timer);
    this.isLoading = false;
    this.host.onLoaded();
  }

  onEdit() {
    const isKnown = this.original.previews && !this.original.isPending;
    if (this.host.edits().length || !isKnown) return this.load(TYPING_MS);
    this.request.cancel();
    this.show(this.original);
    this.endLoading();
  }

  askAgain() {
    if (this.hasFailed) this.request.start();
    else this.request.askAgain();
  }

  /** @param {Reply} reply */
  onReply(reply) {
    this.hasFailed = reply.error !== undefined;
    if (reply.isPending) this.request.start(this.pause);
    // Each reply holds all the views again, which can be megabytes.
    this.pause = Math.min(2 * this.pause, LONGEST_PAUSE_MS);
    if (!this.hasFailed && !this.host.edits().length) this.original = reply;
    this.isCurrent = true;
    this.show(reply);
    if (!reply.isPending) this.endLoading();
  }

  /** @param {Reply} reply */
  show({ arguments: edited = [], changes = [], previews = [], error }) {
    const { host, parts } = this;
    const isEdited = host.edits().length > 0;
    const failure = isEdited && error ? [h("div", { class: "an-muted" }, spelled(error))] : [];
    const title = isEdited ? "Preview of your edit" : "Preview";
    const drawPreviews = () => drawAll(previews.map((view) => ({ names: [], view })), this.kept.previews).map(({ element }) => element);
    const asked = this.original.arguments ?? [];
    this.update("arguments", asked, () => host.showArguments(drawAll(asked, this.kept.arguments)));
    this.update("changes", failure.length ? [error] : changes, () => parts.changes.replaceChildren(...section("Your changes", "an-changes", [...named(changes), ...failure])));
    this.update("edited", isEdited ? edited : [], () => parts.edited.replaceChildren(...editedCall(isEdited ? edited : [])));
    this.update("previews", previews.length ? [title, previews] : [], () => parts.previews.replaceChildren(...section(title, "an-previews", drawPreviews())));
  }

  /** @param {string} part @param {unknown[]} content @param {() => void} draw */
  update(part, content, draw) {
    const text = JSON.stringify(content);
    if (text === (this.drawn.get(part) ?? "[]")) return;
    this.drawn.set(part, text);
    draw();
    this.host.onChange();
  }

  close() {
    clearTimeout(this.timer);
    this.request.cancel();
  }
}
