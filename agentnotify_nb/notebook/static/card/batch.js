// Answering together the calls of one tool that are in view. Each card sends its own answer.

import { h, spelled } from "../dom.js";
import { visibleBand } from "../frame/band.js";
import { Readiness } from "./readiness.js";

const INSET_PX = 12;

/** @import { Approval } from "./approval.js" */

/**
 * Whether the call on a card can be read: not scrolled away, in a hidden tab, or under something.
 * @param {Approval} approval
 */
function isInView({ card, subject }) {
  const [{ top }, { left, right, bottom }] = [card.element, subject].map((each) => each.getBoundingClientRect());
  if (subject.querySelector(".an-scroller[tabindex]")) return false; // A part is scrolled away.
  const band = visibleBand();
  if (right === left || top + INSET_PX < band.top || bottom - INSET_PX > band.bottom) return false;
  const points = [left + INSET_PX, (left + right) / 2].flatMap((x) => [[x, top + INSET_PX], [x, bottom - 2]]);
  return points.every(([x, y]) => card.element.contains(document.elementFromPoint(x, y)));
}

/** @param {Approval} approval */
function mayJoin(approval) {
  return !approval.isInUse && !approval.card.isSent && isInView(approval);
}

/** @param {{ approval: Approval | null }[]} cards The open ones. */
export function offerBatches(cards, joins = mayJoin) {
  // Each result is there to be read, so none is passed on with another.
  const approvals = cards.flatMap(({ approval }) => (approval && approval.card.prompt.name !== "result" ? approval : []));
  /** @type {Map<string | null, Approval[]>} */
  const byTool = new Map(approvals.map(({ card }) => [card.prompt.tool, []]));
  if (byTool.size < approvals.length) for (const each of approvals.filter(joins)) byTool.get(each.card.prompt.tool)?.push(each);
  for (const each of approvals) {
    const members = byTool.get(each.card.prompt.tool) ?? [];
    each.batch.offer(members.length > 1 && members.includes(each) ? members : []);
  }
}

/** One card's "Approve all" and "Deny all". */
export class Batch {
  /** @param {Approval} owner */
  constructor(owner) {
    this.title = `Every call of ${spelled(owner.card.prompt.tool)} that is in view`;
    /** @type {Approval[]} */
    this.members = [];
    /** @type {Readiness | null} */
    this.readiness = null;
    /** @type {HTMLElement} */
    this.element = h("span", { class: "an-batch" });
  }

  /** @param {Approval[]} members */
  offer(members) {
    if (members.length === this.members.length && members.every((each, at) => each === this.members[at])) return;
    this.members = members;
    this.readiness?.close();
    this.readiness = null;
    // Else the focus falls to the page, where Jupyter takes the next key for a shortcut.
    if (this.element.contains(document.activeElement)) /** @type {HTMLElement | null} */ (this.element.closest(".an-card"))?.focus({ preventScroll: true });
    this.element.replaceChildren(...(members.length ? this.links(members) : []));
  }

  /** @param {Approval[]} members */
  links(members) {
    const readiness = (this.readiness = new Readiness(this.element, () => !members.every(({ card }) => card.readiness.isReady)));
    /** @param {string} verb @param {(member: Approval) => void} answer */
    const link = (verb, answer) => {
      const all = (/** @type {MouseEvent} */ event) => members.every((each) => mayJoin(each) && each.card.readiness.accepts(event)) && members.forEach(answer);
      return readiness.button(`${verb} all ${members.length}`, all, { class: "an-link", title: this.title });
    };
    return [link("Approve", (each) => each.approve()), link("Deny", (each) => each.deny())];
  }
}
