// Building elements. Text from the kernel only ever becomes text nodes.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", class: "an-button", onclick, ...OWN_KEYS, ...attributes }, label);
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Jupyter would take the keys for its own shortcuts, and MathJax the dollar signs.
export const OWN_SPACE = { "data-lm-suppress-shortcuts": "true", "data-jp-suppress-context-menu": "" };
// A notebook's shortcuts match whatever has the focus, before Jupyter looks at its ancestors.
export const OWN_KEYS = { "data-lm-suppress-shortcuts": "true" };
export const NO_MATH = "tex2jax_ignore mathjax_ignore";

// All that draws nothing, or changes how its neighbours are drawn, but for tab, newline and space.
const HIDDEN = /(?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const EMOJI_GLUE = /[\u200d\ufe0f]/;
const MOST_MARKS = 500;

function codeOf(character) {
  return `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
}

export function hasHidden(text) {
  return text.search(HIDDEN) >= 0;
}

// For reading, not for approving: emoji stay whole.
export function spelled(text) {
  return text.replace(HIDDEN, (found) => (EMOJI_GLUE.test(found) ? found : `⟨${codeOf(found)}⟩`));
}

// Text as nodes, with each hidden character shown as a marked code.
export function literal(text) {
  const nodes = [];
  let position = 0;
  for (const match of text.matchAll(HIDDEN)) {
    if (nodes.length >= 2 * MOST_MARKS) break;
    const mark = h("mark", { class: "an-mark", title: "Invisible character" }, codeOf(match[0]));
    nodes.push(text.slice(position, match.index), mark);
    position = match.index + match[0].length;
  }
  return [...nodes, text.slice(position).replace(HIDDEN, (found) => `⟨${codeOf(found)}⟩`)];
}

export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  if (whole < 60) return `${whole} s`;
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function uniqueId() {
  return `an-${Math.random().toString(36).slice(2)}`;
}
