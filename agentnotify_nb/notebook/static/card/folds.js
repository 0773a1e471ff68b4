// Long text, of which a part is shown until the person asks for all.

import { button, counted, h } from "../dom.js";

const LEAST_HIDDEN = 40; // Characters. Fewer take less room than the button would.

/**
 * A button that says how much is hidden.
 * @param {number} hidden How many characters.
 * @param {(isOpen: boolean) => void} draw
 * @returns {HTMLElement}
 */
export function foldButton(hidden, draw) {
  const more = `Show all (${counted(hidden, "more character")})`;
  let isOpen = false;
  const onclick = () => {
    isOpen = !isOpen;
    draw(isOpen);
    toggle.textContent = isOpen ? "Show less" : more;
    toggle.setAttribute("aria-expanded", isOpen);
  };
  const toggle = button(more, onclick, { class: "an-link an-more", "aria-expanded": "false" });
  return toggle;
}

/**
 * The start of a text, cut between words where it can be.
 * @param {string} text
 * @param {number} characters
 * @param {number} lines
 */
export function startOf(text, characters, lines) {
  const start = text.slice(0, characters + LEAST_HIDDEN).split("\n").slice(0, lines).join("\n");
  if (start.length === text.length || start.length <= characters) return start;
  const space = start.lastIndexOf(" ", characters);
  return start.slice(0, space > characters / 2 ? space : characters).replace(/\p{Surrogate}$/u, "");
}

/** @param {string} text */
export function firstSentence(text) {
  const start = startOf(text, 160, 3);
  if (start === text && !text.includes("\n")) return text;
  const paragraph = start.split(/\n\s*\n/, 1)[0];
  return /^.{20,}?[.!?](?=\s|$)/s.exec(paragraph)?.[0] ?? paragraph;
}

/**
 * @param {string} text
 * @param {string} start What shows at first.
 * @param {(text: string, isCut: boolean) => (string | Node)[]} draw
 * @returns {HTMLElement[]} The text, and its button if any is hidden.
 */
export function folded(text, start, draw) {
  const hidden = text.length - start.length;
  const closed = () => (hidden ? [...draw(start, true), /[.!?]$/.test(start) ? " " : "… "] : draw(text, false));
  const element = h("span", { class: "an-prose" }, closed());
  if (!hidden) return [element];
  return [element, foldButton(hidden, (isOpen) => element.replaceChildren(...(isOpen ? [...draw(text, false), " "] : closed())))];
}
