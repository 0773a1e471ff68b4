// The controls of a card that asks a question, or asks for more budget.

import { h, literal, OWN_KEYS, spelled, uniqueId } from "../dom.js";
import { folded, startOf } from "./folds.js";

const SKIP = "Give no answer";
const STOP = "Stop this run";
const HEADER_BUTTONS = ["Pause", "Resume", "Step", "Stop the run", "Notify me"];
const OTHER_BUTTONS = [SKIP, STOP, ...HEADER_BUTTONS, "Go to cell", "Show less"];
const PRIMARY = { class: "an-button an-primary" };

/** @import { Card } from "./approval.js" */

/**
 * A name for each choice's button that no other button has, to the eye or to a screen reader.
 * @param {string[]} choices
 */
export function choiceNames(choices) {
  const keyOf = (/** @type {string} */ name) => name.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "").replace(/\s+/g, " ").trim().toLowerCase();
  const taken = new Set(["", ...OTHER_BUTTONS.map(keyOf)]);
  return choices.map((choice, at) => {
    let name = spelled(choice);
    if (taken.has(keyOf(name))) name = `Answer “${name}”`;
    while (taken.has(keyOf(name))) name = `${name} (${at + 1})`;
    taken.add(keyOf(name));
    return name;
  });
}

/** @param {Card} card @param {string} label */
function stopButton(card, label) {
  return card.readiness.button(label, () => card.send({ action: "stop" }), { class: "an-button an-danger", title: "End the whole run" });
}

/** @param {Card} card @param {HTMLElement} element @param {() => void} act */
function onEnter(card, element, act) {
  element.addEventListener("keydown", (event) => {
    if (event.target === element && event.key === "Enter" && !event.isComposing && card.readiness.accepts(event)) act();
  });
}

/** @param {Card} card @param {string | undefined} describedBy */
function textAnswer(card, describedBy) {
  const kind = card.prompt.asks_for_secret ? { type: "password", autocomplete: "off" } : { type: "text" };
  const named = { placeholder: "Your answer", "aria-label": "Your answer", "aria-describedby": describedBy };
  const box = h("input", { class: "an-input an-say", ...kind, ...named, ...OWN_KEYS });
  const send = () => card.send({ action: "answer", value: box.value });
  onEnter(card, box, send);
  if (describedBy) onEnter(card, card.element, send);
  return [box, card.readiness.button("Send", send, PRIMARY)];
}

/** @param {Card} card @param {string[]} choices */
function choiceButtons(card, choices) {
  const answer = (/** @type {string} */ value) => () => card.send({ action: "answer", value });
  const usual = choices.findIndex((choice) => choice === card.prompt.default);
  if (usual >= 0) onEnter(card, card.element, answer(choices[usual]));
  return choiceNames(choices).map((name, at) => card.readiness.button(name, answer(choices[at]), at === usual ? PRIMARY : {}));
}

/** @param {string} text */
function defaultLine(text) {
  const value = text === "" ? h("i", {}, "empty") : h("code", { class: "an-value" }, folded(text, startOf(text, 200, 3), literal));
  return h("div", { class: "an-default", id: uniqueId() }, h("span", { class: "an-muted" }, "Default: "), value);
}

/** @param {Card} card */
export function questionControls(card) {
  const { choices, default: usual } = card.prompt;
  const line = usual == null ? null : defaultLine(usual);
  const answers = choices ? choiceButtons(card, choices) : textAnswer(card, line?.id);
  const skip = card.readiness.button(SKIP, () => card.send({ action: "deny" }));
  return [line, h("div", { class: "an-actions" }, answers, h("div", { class: "an-actions an-push" }, skip, stopButton(card, STOP)))];
}

/** @param {Card} card */
export function budgetControls(card) {
  const more = card.readiness.button("Allow more", () => card.send({ action: "approve" }), PRIMARY);
  return [h("div", { class: "an-actions" }, more, stopButton(card, "Stop"))];
}
