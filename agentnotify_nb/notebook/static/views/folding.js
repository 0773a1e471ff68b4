// Drawing content with folds that a person can open, and close again.

import { button, h, OWN_KEYS } from "../dom.js";

/** @typedef {[start: number, end: number]} Range */

/**
 * Something long, addressed by position: the characters of a text, or the lines of a diff.
 * @typedef {object} Content
 * @property {number} length
 * @property {Range[]} folds In order.
 * @property {(start: number, end: number) => Range[]} [foldsWithin] Those left when a fold opens.
 * @property {(start: number, end: number) => (Node | string)[]} draw
 * @property {(start: number, end: number) => string} label
 * @property {(start: number, end: number) => number} stepFrom Where one press stops, so that the page
 *   never freezes.
 */

const OPENED = "an-fold-opened";

/**
 * @param {Content} content
 * @param {Range} range
 * @param {Range[]} folds
 * @returns {(Node | string)[]}
 */
export function withFolds(content, range = [0, content.length], folds = content.folds) {
  let position = range[0];
  const nodes = folds.flatMap(([start, end]) => {
    const before = content.draw(position, start);
    position = end;
    return [...before, fold(content, start, end)];
  });
  return [...nodes, ...content.draw(position, range[1])];
}

/**
 * @param {Content} content
 * @param {number} start
 * @param {number} end
 * @returns {HTMLElement}
 */
function fold(content, start, end) {
  const open = () => {
    const stop = Math.min(end, content.stepFrom(start, end));
    const opened = h("span", { class: "an-opened" }, withFolds(content, [start, stop], content.foldsWithin?.(start, stop) ?? []));
    element.dispatchEvent(new CustomEvent(OPENED, { bubbles: true }));
    element.replaceWith(opened, ...(stop < end ? [fold(content, stop, end)] : []));
  };
  const element = button(content.label(start, end), open, { class: "an-fold", title: "Show", "aria-expanded": "false" });
  return element;
}

/**
 * A box that scrolls once a fold in it is opened, so that the card's buttons stay near.
 * @param {HTMLElement} box
 * @param {() => (Node | string)[]} draw
 * @returns {HTMLElement[]} The box, and the button that folds it again.
 */
export function foldingBox(box, draw) {
  /** @param {boolean} isOpen */
  const setOpen = (isOpen) => {
    box.classList.toggle("an-view-open", isOpen);
    less.hidden = !isOpen;
    box.tabIndex = isOpen ? 0 : -1;
    // The pressed button goes away, and the focus must not fall to the notebook.
    box.focus({ preventScroll: true });
  };
  const close = () => {
    box.replaceChildren(...draw());
    setOpen(false);
  };
  const less = button("Show less", close, { class: "an-link an-view-less", hidden: "" });
  for (const [name, value] of Object.entries(OWN_KEYS)) box.setAttribute(name, value);
  box.addEventListener(OPENED, () => setOpen(true));
  box.append(...draw());
  return [box, less];
}
