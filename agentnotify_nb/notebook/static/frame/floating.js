// Whether anything can float. It can where the page scrolls its own outputs, as JupyterLab does even
// in a frame. VS Code and Colab move the whole frame instead, and what is fixed moves with it.

import { isInFrame } from "./band.js";

const LEAST_SHARE = 1 / 4; // Of the frame's height. A smaller scroller belongs to one output.

/** @type {boolean | undefined} */
let answer;

/** @param {Element | null} element @returns {Element[]} */
function scrollersAround(element) {
  const parent = element?.parentElement;
  if (!parent || parent === document.body) return [];
  const scrolls = /auto|scroll/.test(getComputedStyle(parent).overflowY) && parent.clientHeight >= innerHeight * LEAST_SHARE;
  return [...(scrolls ? [parent] : []), ...scrollersAround(parent)];
}

/** A box that is only as tall as its content is no scroller, whatever its style says. @param {Element} output */
function isInScroller(output) {
  const scrollers = scrollersAround(output);
  const heights = scrollers.map((each) => each.clientHeight);
  const filler = output.appendChild(document.createElement("div"));
  filler.style.height = "100px";
  const isFixed = scrollers.some((each, at) => each.clientHeight === heights[at]);
  filler.remove();
  return isFixed;
}

/** @param {Element | null} output A panel, a part of one, or a record. It need not be shown. */
export function canFloat(output) {
  if (!isInFrame()) return true;
  if (answer === undefined && output?.clientWidth) answer = isInScroller(output);
  // A page that was reloaded may have prompts, but no output to judge by.
  return answer ?? scrollersAround(document.elementFromPoint(innerWidth / 2, innerHeight / 2)).length > 0;
}
