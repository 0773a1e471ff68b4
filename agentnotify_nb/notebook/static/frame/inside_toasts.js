// Toasts where nothing can float. Each lies over a visible part of its own panel or record that has
// no card and no control. It takes no room, so it moves nothing. Without such a part, it waits unseen.

import { h, NO_MATH } from "../dom.js";
import { visibleBand } from "./band.js";

export const WAITS = "an-waits";
const ONE_LINE = "an-one-line";
const GAP_PX = 2;
const KEPT_CLEAR = ".an-card, .an-alarm, .an-line > *, .an-meter, .an-notify, button, input, select, textarea";

/** @import { Band } from "./band.js" */

/**
 * The top of a place for a toast: where it is now if that is still free, or else the highest.
 * @param {Band} own
 * @param {Band} room
 * @param {Band[]} taken
 */
export function freeTop(own, room, taken) {
  const height = own.bottom - own.top;
  const tops = [room, ...taken].map((each) => (each === room ? each.top : each.bottom) + GAP_PX).sort((a, b) => a - b);
  const isFree = (/** @type {number} */ top) => taken.every((other) => other.bottom <= top || top + height <= other.top);
  return [own.top, ...tops].find((top) => top > room.top && top + height < room.bottom && isFree(top));
}

/** @param {Element} output */
function layerOf(output) {
  const layer = output.querySelector(":scope > .an-inside");
  if (layer) return layer;
  output.prepend(h("div", { class: `an-root an-inside ${NO_MATH}`, role: "region", "aria-label": "Agent notifications" }));
  return /** @type {Element} */ (output.firstElementChild);
}

/** @param {HTMLElement} toast @param {Band} room @param {DOMRect[]} taken @returns {boolean} Whether it fits. */
function fit(toast, room, taken) {
  const own = toast.getBoundingClientRect();
  const top = freeTop(own, room, taken.filter((other) => other.left < own.right && own.left < other.right));
  if (top !== undefined && top !== own.top) toast.style.top = `${(parseFloat(toast.style.top) || 0) + top - own.top}px`;
  return top !== undefined;
}

/** @param {Element} output A panel or a record. @param {HTMLElement[]} toasts The first gets the best place. */
export function placeInside(output, toasts) {
  const layer = layerOf(output);
  const [band, box] = [visibleBand(), output.getBoundingClientRect()];
  const room = { top: Math.max(band.top, box.top), bottom: Math.min(band.bottom, box.bottom) };
  const taken = [...output.querySelectorAll(KEPT_CLEAR)].filter((each) => !layer.contains(each)).map((each) => each.getBoundingClientRect());
  for (const toast of toasts) {
    if (toast.parentElement !== layer) layer.appendChild(toast).style.top = "0";
    const fits = [false, true].some((isOneLine) => {
      toast.classList.toggle(ONE_LINE, isOneLine);
      return fit(toast, room, taken);
    });
    toast.classList.toggle(WAITS, !fits);
    if (fits) taken.push(toast.getBoundingClientRect());
  }
}
