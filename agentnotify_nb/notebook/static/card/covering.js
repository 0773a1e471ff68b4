// A floating card can lie over one that is in its cell, and hide the end of a command.

export const COVERED = "Part of this card is behind a floating one. Answer that first, or scroll.";

/** @param {DOMRect[]} boxes */
function overlap(...boxes) {
  const width = Math.min(...boxes.map((box) => box.right)) - Math.max(...boxes.map((box) => box.left));
  const height = Math.min(...boxes.map((box) => box.bottom)) - Math.max(...boxes.map((box) => box.top));
  return width > 0 && height > 0;
}

/** @param {HTMLElement} card */
export function isCovered(card) {
  const [dock, body] = [document.querySelector(".an-dock:not(:empty)"), card.querySelector(".an-card-body")];
  if (!dock || !body || dock.contains(card)) return false;
  return overlap(dock.getBoundingClientRect(), body.getBoundingClientRect());
}
