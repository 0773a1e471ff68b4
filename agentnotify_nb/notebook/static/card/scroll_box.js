// A part of a floating card that scrolls when the window is too low for it, and says what is left.

import { counted, h, OWN_KEYS, setText } from "../dom.js";

const LINE_PX = 19;

/**
 * @param {string} label
 * @param {HTMLElement[]} children
 * @returns {HTMLElement}
 */
export function scrollBox(label, children) {
  const content = h("div", { class: "an-subject" }, children);
  const scroller = h("div", { class: "an-scroller", role: "group", "aria-label": label, ...OWN_KEYS }, content);
  const note = h("div", { class: "an-scroll-note", hidden: "" });
  const box = h("div", { class: "an-scroll-box" }, scroller, note);
  const update = () => {
    const hidden = scroller.scrollHeight - scroller.clientHeight;
    const below = Math.ceil((hidden - scroller.scrollTop - 4) / LINE_PX);
    if (hidden > 1) scroller.tabIndex = 0;
    else scroller.removeAttribute("tabindex");
    note.hidden = below <= 0;
    setText(note, below > 0 ? `Scroll for ${counted(below, "more line")} ↓` : "");
    box.style.setProperty("--an-content-height", `${content.offsetHeight}px`);
  };
  scroller.addEventListener("scroll", update, { passive: true });
  // In the next frame, as changing a size from within an observer is reported as an error.
  const observer = new ResizeObserver(() => requestAnimationFrame(update));
  for (const each of [scroller, content]) observer.observe(each);
  return box;
}
