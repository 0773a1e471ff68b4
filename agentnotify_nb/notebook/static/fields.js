// A call's arguments on a card: for reading, and as a form.

import { fitted } from "./card/fitted.js";
import { foldButton } from "./card/folds.js";
import { counted, h, hasHidden, literal, OWN_KEYS, uniqueId } from "./dom.js";
import { nullHint } from "./nulls.js";

const PREVIEW_LINES = 12;
const PREVIEW_CHARACTERS = 1200;
const END_LINES = 3;
const END_CHARACTERS = 200;
const CODE_NAME = /(^|_)(code|sql|query|statement|command|cmd|script|source|src|expression|patch|diff)$/i;

function isBlock({ name, text }) {
  return CODE_NAME.test(name) || text.length > 80 || text.includes("\n");
}

function rowClass(field) {
  return isBlock(field) ? "an-field an-wide" : "an-field";
}

function readable(field) {
  const { text } = field;
  if (text === "") return [h("i", { class: "an-muted" }, "empty")];
  if (!isBlock(field)) return [h("code", { class: "an-value" }, literal(text))];
  const preview = text.slice(0, PREVIEW_CHARACTERS).split("\n").slice(0, PREVIEW_LINES).join("\n");
  // The end stays in view, as that is where a long command says what else it runs.
  const end = text.slice(preview.length).slice(-END_CHARACTERS).split("\n").slice(-END_LINES).join("\n");
  const hidden = text.length - preview.length - end.length;
  const gap = () => h("i", { class: "an-muted" }, `\n… ${counted(hidden, "character")} not shown …\n`);
  const folded = () => (hidden ? [...literal(preview), gap(), ...literal(end)] : literal(text));
  const block = h("pre", { class: "an-value an-block" }, folded());
  if (!hidden) return [block];
  const toggle = foldButton(hidden, (open) => {
    block.classList.toggle("an-whole", open);
    block.replaceChildren(...(open ? literal(text) : folded()));
    block.tabIndex = open ? 0 : -1;
  });
  return [block, toggle];
}

function control(field, id) {
  const common = { id, class: "an-input", spellcheck: "false", autocomplete: "off", autocapitalize: "off", ...OWN_KEYS };
  if (field.kind === "boolean") return h("select", common, h("option", {}, "true"), h("option", {}, "false"));
  // A short value wraps too, but Enter must not add a line break that is hard to see.
  const onkeydown = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && !isBlock(field) && event.preventDefault();
  return h("textarea", { ...common, rows: 1, onkeydown });
}

export class Fields {
  constructor(fields, reveals) {
    this.fields = fields;
    this.reveals = reveals;
    this.views = [];
    this.element = h("div", { class: "an-fields" });
    this.read();
  }

  get canEdit() {
    return this.fields.some((field) => field.kind !== "fixed");
  }

  get isEditing() {
    return this.inputs.length > 0;
  }

  // Each view is `{ names, element }`, and stands in for the rows of those arguments.
  setViews(views) {
    this.views = views;
    if (!this.isEditing) this.read();
  }

  read() {
    this.reveals.hideAll();
    this.inputs = [];
    const drawn = new Set();
    const rows = this.fields.flatMap((field) => {
      const view = this.views.find(({ names }) => names.includes(field.name));
      if (!view) return [this.readRow(field)];
      return drawn.has(view) ? [] : [drawn.add(view) && this.viewRow(view)];
    });
    // Else the focus falls to the page, where Jupyter takes the next key for a shortcut.
    if (this.element.contains(document.activeElement)) this.element.closest(".an-card").focus({ preventScroll: true });
    this.element.replaceChildren(...(rows.length ? rows : [h("i", { class: "an-muted" }, "No arguments")]));
  }

  viewRow({ names, element }) {
    const fields = this.fields.filter((field) => names.includes(field.name));
    const reveals = fields.flatMap((field) => this.reveals.control(field.name, (text) => readable({ ...field, text }), fields.length > 1));
    const name = h("span", { class: "an-name" }, literal(names.join(", ")));
    return h("div", { class: "an-field an-wide" }, name, h("div", {}, element, reveals));
  }

  readRow(field) {
    const name = h("span", { class: "an-name" }, literal(field.name));
    return h("div", { class: rowClass(field) }, name, h("div", {}, readable(field), this.reveals.control(field.name, (text) => readable({ ...field, text }))));
  }

  edit() {
    this.reveals.hideAll();
    const rows = this.fields.map((field) => (field.kind === "fixed" ? this.readRow(field) : this.editRow(field)));
    this.element.replaceChildren(...rows);
  }

  focus() {
    this.inputs[0].input.focus();
  }

  editRow(field) {
    const id = uniqueId();
    const input = control(field, id);
    input.value = field.text;
    const error = h("div", { class: "an-error", id: `${id}-error`, role: "alert" });
    input.setAttribute("aria-describedby", error.id);
    const warning = h("div", { class: "an-muted" });
    const warn = () => (warning.textContent = hasHidden(input.value) ? "Holds invisible characters." : "");
    input.addEventListener("input", warn);
    warn();
    const reveal = this.reveals.control(field.name, (text) => readable({ ...field, text }));
    // The browser may tidy a value as it takes it, so compare with what it made of it.
    this.inputs.push({ field, input, error, untouched: input.value });
    const label = h("label", { class: "an-name", for: id }, literal(field.name));
    return h("div", { class: rowClass(field) }, label, h("div", {}, field.kind === "boolean" ? input : fitted(input), warning, nullHint(field, input), error, reveal));
  }

  // Pairs of name and text, for the changed fields only.
  edits() {
    const changed = this.inputs.filter(({ input, untouched }) => input.value !== untouched);
    return changed.map(({ field, input }) => {
      const usesCrLf = field.text.includes("\r\n") && !/(^|[^\r])\n/.test(field.text);
      return [field.name, usesCrLf ? input.value.replaceAll("\n", "\r\n") : input.value];
    });
  }

  // Put an error that begins with a field's name beside that field. False if it names none.
  blame(message) {
    const names = ({ field }) => message.startsWith(`${field.name}:`) || message.startsWith(`${field.name}.`);
    const culprit = this.inputs.find(names);
    for (const each of this.inputs) {
      each.error.textContent = each === culprit ? message : "";
      each.input.setAttribute("aria-invalid", each === culprit);
    }
    culprit?.error.scrollIntoView({ block: "nearest" });
    return Boolean(culprit);
  }
}
