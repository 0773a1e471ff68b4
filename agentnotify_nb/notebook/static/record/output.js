// A panel's output in a JupyterLab or Notebook 7 document. In other hosts this does nothing.
//
// A cell holds its outputs twice: `outputs` is what it shows, and `sharedModel` what it saves. A
// widget's view is drawn anew whenever its output changes, and reads "model not found" once it is
// saved. So while a panel is live, the cell shows the widget and saves the latest draft of the record.

import { h } from "../dom.js";

const WIDGET = "application/vnd.jupyter.widget-view+json";
const HTML = "text/html";
const DRAFT = "agentnotify-draft";
const ANSWERS = ["approve", "always", "deny", "stop", "answer", "respond"];
// The anchors of the outputs that this page added itself, while nobody has answered here. They
// outlast a widget, which the kernel replaces when another page fails to restore it.
/** @type {Set<string>} */
const unclaimed = new Set();

/** @typedef {Record<string, any>} Bundle */
/** @typedef {{ cell: string | null, page: string | null }} Origin */
/** @typedef {{ cell: any, index: number, shown: Bundle }} Place */

/** @param {Bundle} data */
const outputOf = (data) => ({ output_type: "display_data", data, metadata: {} });
/** A file that is loaded may have a text as a list of its lines. @param {Bundle} data */
const htmlOf = (data) => [data?.[HTML] ?? ""].flat().join("");

export class SavedOutput {
  /** @param {any} model The widget's. */
  constructor(model) {
    this.widgetId = model.get("comm_id");
    this.manager = model.widget_manager;
    this.notebook = this.manager?.context?.model;
    this.anchor = "";
    /** @type {Origin | null} */
    this.origin = null;
    /** @type {Bundle | null} */
    this.draft = null;
    this.lastRow = 0; // The number of the last row in the draft.
    /** What is saved in place of each output that is shown. @type {WeakMap<object, Bundle>} */
    this.saved = new WeakMap();
    /** The cells that have shown this widget. @type {WeakSet<object>} */
    this.shownIn = new WeakSet();
    this.wasFound = false;
    this.lacksView = false; // The cell is untrusted, so it shows the record and no widget.
    this.onSave = (/** @type {unknown} */ _, /** @type {string} */ state) => state === "started" && this.keep();
    this.manager?.context?.saveState?.connect(this.onSave);
  }

  get isInNotebook() {
    return Boolean(this.notebook?.cells);
  }

  /** The record, if the page shows it. A copy of the notebook that was saved mid-run has a draft. */
  get element() {
    return this.anchor ? document.querySelector(`.${this.anchor}${this.draft ? "" : `:not(.${DRAFT})`}`) : null;
  }

  get ranHere() {
    return this.origin?.page === this.manager.kernel?.clientId;
  }

  /** @param {{ anchor: string, origin: Origin | null, draft?: Bundle, lastRow?: number, record?: Bundle }} update */
  onUpdate({ anchor, origin, draft, lastRow, record }) {
    Object.assign(this, { anchor, origin });
    if (record) this.finish(record);
    if (!draft) return;
    Object.assign(this, { draft, lastRow });
    this.keep(true);
  }

  /** Have the cell show the widget and save the draft. A cell that is moved needs this again. */
  keep(isNews = false) {
    const { draft } = this;
    if (!draft) return;
    this.change(draft, isNews, (place) => {
      if (!this.canSaveUnseen(place.cell)) return;
      // The kernel's final record gets here just before the update that says so.
      if (this.ranHere && !htmlOf(place.shown).includes(DRAFT)) return;
      // Here only the kernel takes the widget away, to replace it. Put back, it would hide the next.
      if (this.ranHere && this.shownIn.has(place.cell) && place.shown[WIDGET]?.model_id !== this.widgetId) return;
      this.shownIn.add(place.cell);
      this.showWidget(place, draft);
      this.lacksView = !place.cell.outputs.trusted;
      this.saveUnseen(place, draft);
    });
  }

  /** @param {Place} place @param {Bundle} draft */
  showWidget({ cell, index, shown }, draft) {
    if (shown[WIDGET]?.model_id === this.widgetId) return;
    // JupyterLab would reuse the other widget's box, and hide it when that widget closes.
    if (shown[WIDGET]) cell.outputs.set(index, outputOf(draft));
    const view = { model_id: this.widgetId, version_major: 2, version_minor: 0 };
    cell.outputs.set(index, outputOf({ ...draft, [WIDGET]: view }));
  }

  // JupyterLab has had silent changes since 4.3, which also brought `appendStreamOutput`. In a shared
  // document, a change is silent only in the page that makes it.
  /** @param {any} cell */
  canSaveUnseen(cell) {
    return Boolean(cell.sharedModel?.appendStreamOutput) && !this.notebook.collaborative;
  }

  /** @param {Place} place @param {Bundle} data */
  saveUnseen({ cell, index }, data) {
    const output = cell.outputs.get(index);
    if (this.saved.get(output) === data) return;
    this.saved.set(output, data);
    cell.sharedModel.updateOutputs(index, index + 1, [outputOf(data)], "silent-change");
  }

  // The kernel shows the final record itself, but its message cannot reach a page that was loaded
  // since the cell began, and a dead kernel sends none.
  /** @param {Bundle} record */
  finish(record) {
    const wasLive = this.draft !== null;
    this.draft = null;
    this.lacksView = false;
    this.change(record, wasLive, (place) => {
      const { cell, index, shown } = place;
      if (shown[WIDGET] || htmlOf(shown) !== record[HTML]) cell.outputs.set(index, outputOf(record));
      else if (wasLive && this.canSaveUnseen(cell)) this.saveUnseen(place, record);
    });
  }

  /** End with the last draft. @param {string} cause @param {string} rows What the page saw after it. */
  abandon(cause, rows) {
    const said = `${cause}${rows ? ". Last seen:" : "."}`;
    const note = h("div", { class: "mathjax_ignore" }, h("b", {}, said), rows && h("pre", { style: "margin:0;white-space:pre-wrap" }, rows));
    const draft = this.draft ?? this.places()[0]?.shown;
    if (!draft) return;
    const text = [draft["text/plain"], said, rows].filter(Boolean).join("\n");
    this.finish({ [HTML]: htmlOf(draft) + note.outerHTML, "text/plain": text });
  }

  /** Once a person has answered in this page, its record is worth saving. @param {{ action: string }} message */
  onSend({ action }) {
    if (ANSWERS.includes(action)) unclaimed.delete(this.anchor);
  }

  /** @param {Bundle} data @param {boolean} isNews @param {(place: Place) => void} apply */
  change(data, isNews, apply) {
    const { notebook } = this;
    if (!this.isInNotebook || notebook.isDisposed) return;
    const wasDirty = notebook.dirty;
    let places = this.places();
    if (!places.length && this.adopt(data)) places = this.places();
    this.wasFound ||= places.length > 0;
    places.forEach(apply);
    // A tab that only looks on must not autosave over the tab that ran the cell.
    if (unclaimed.has(this.anchor)) notebook.dirty = wasDirty;
    else if (isNews && places.length) notebook.triggerContentChange?.();
  }

  /** A page that was loaded from a file saved before the cell ran has no output for the panel. @param {Bundle} data */
  adopt(data) {
    if (this.wasFound || !this.origin || this.ranHere || this.notebook.collaborative) return false;
    const cell = [...this.notebook.cells].find(({ id }) => id === this.origin?.cell);
    if (!cell?.outputs) return false;
    cell.outputs.add(outputOf(data));
    unclaimed.add(this.anchor);
    return true;
  }

  /** Where the panel's output is: in the cell that ran, or else in any. @returns {Place[]} */
  places() {
    const cells = [...(this.notebook?.cells ?? [])];
    const own = cells.filter(({ id }) => id === this.origin?.cell).flatMap((cell) => this.placesIn(cell));
    return own.length ? own : cells.flatMap((cell) => this.placesIn(cell));
  }

  /** @param {any} cell @returns {Place[]} */
  placesIn(cell) {
    return Array.from({ length: cell.outputs?.length ?? 0 }, (_, index) => index)
      .map((index) => ({ cell, index, shown: cell.outputs.get(index).toJSON().data }))
      .filter(({ shown }) => htmlOf(shown).startsWith(`<div id="${this.anchor}"`));
  }

  close() {
    this.manager?.context?.saveState?.disconnect(this.onSave);
  }
}
