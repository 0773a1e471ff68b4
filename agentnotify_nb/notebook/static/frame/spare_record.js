// When a cell is run again and displays at once, VS Code can lose the output's display id. It then
// ignores the record that should replace the panel, and the output goes blank as the widget closes.

import { h } from "../dom.js";
import { canFloat } from "./floating.js";

/**
 * Leave the record beside the view, hidden while the panel is there. A host that does replace the
 * output removes both.
 * @param {HTMLElement | undefined} view
 * @param {Record<string, string>} record The MIME bundle, in which the kernel has escaped every text.
 */
export function leaveSpareRecord(view, record) {
  if (!view?.isConnected || canFloat(view)) return;
  const spare = view.parentElement?.querySelector(":scope > .an-spare") ?? h("div", { class: "an-spare" });
  spare.innerHTML = record["text/html"];
  view.after(spare);
}
