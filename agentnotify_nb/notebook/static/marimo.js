// The widget in marimo, which draws every view in a shadow root. There the panel could not tell
// where the focus is, and its style sheet would not reach toasts and floating cards. So the view
// holds only a slot, and the panel is an ordinary part of the document that shows through it.

import widget from "./panel.js";

const SLOT = "agentnotify";
/** The style sheets that the document has. @type {Set<string>} */
const sheets = new Set();

/** @param {string} css */
function addToDocument(css) {
  document.documentElement.dataset.anHost = "marimo";
  if (sheets.has(css)) return;
  sheets.add(css);
  document.head.append(Object.assign(document.createElement("style"), { textContent: css }));
}

/** An element of the document that shows in the view's place. @param {HTMLElement} view */
function slottedInto(view) {
  const root = view.getRootNode();
  const inside = document.createElement("div");
  if (!(root instanceof ShadowRoot)) return view.appendChild(inside);
  inside.slot = SLOT;
  view.append(Object.assign(document.createElement("slot"), { name: SLOT }));
  return root.host.appendChild(inside);
}

/** The editor would take a key on a button, Enter included, as a command for the cell. @param {Event} event */
const keepFromEditor = (event) => event.stopPropagation();

export default () => {
  const panel = widget();
  return {
    /** @param {{ model: any }} context */
    initialize({ model }) {
      addToDocument(model.get("_css"));
      return panel.initialize({ model });
    },
    /** @param {{ el: HTMLElement }} context */
    render({ el }) {
      const inside = slottedInto(el);
      const remove = panel.render({ el: inside });
      inside.firstElementChild?.addEventListener("keydown", keepFromEditor);
      return () => {
        remove();
        inside.remove();
      };
    },
  };
};
