// A text area that is as tall as its text.

import { h } from "../dom.js";

const MOST_MEASURED = 8000; // Characters. More than fill the tallest box.

/**
 * The style sheet sizes the box by a hidden copy of the text, so it follows any change of width.
 * @param {HTMLTextAreaElement} field
 * @returns {HTMLElement}
 */
export function fitted(field, className = "") {
  const box = h("div", { class: `an-fitted ${className}` }, field);
  const copy = () => (box.dataset.text = field.value.slice(0, MOST_MEASURED) || field.placeholder);
  field.addEventListener("input", copy);
  copy();
  return box;
}
