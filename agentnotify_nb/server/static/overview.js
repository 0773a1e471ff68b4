// The inbox's first page: every open prompt, the grants, and recent runs.

import { counted, h, setText } from "../panel/dom.js";
import { InboxGrants } from "./grants.js";
import { Prompts } from "./prompts.js";
import { RunList } from "./run_list.js";

/** @param {string} name @param {string} title @param {...HTMLElement} children @returns {HTMLElement} */
function section(name, title, ...children) {
  return h("section", { "aria-labelledby": `${name}-title`, tabindex: -1 }, h("h2", { id: `${name}-title` }, title), children);
}

/**
 * @param {HTMLElement} main
 * @param {Pick<import("./prompts.js").Host, "banner" | "anchor">} host
 */
export function showOverview(main, host) {
  const [state, grantsState] = ["state", "grants"].map((id) => h("p", { id, class: "an-muted", role: "status" }, "Loading…"));
  const [cards, runs] = [h("div", { id: "prompts" }), section("runs", "Recent runs")];
  main.append(section("waiting", "Waiting for you", state, cards), section("grants", "Always allowed", grantsState), runs);
  const grants = new InboxGrants(grantsState, host.banner.api);
  const onChange = (/** @type {Set<string>} */ { size }) => {
    setText(state, size ? counted(size, "prompt") : "Nothing is waiting.");
    document.title = `${size ? `(${size}) ` : ""}Agent inbox`;
  };
  new Prompts(cards, { ...host, only: null, onChange, onGrant: () => grants.refresh() }).poll();
  grants.poll();
  new RunList(runs, host.banner.api).poll();
}
