// What a card says around the call: what the tool does, what the model said, why it asks, and where
// it comes from.

import { h, literal, spelled } from "../dom.js";
import { firstSentence, folded, startOf } from "./folds.js";

const MOST_IN_LINE = 60; // Characters of one argument, in an answered card's line.

/**
 * @typedef {Partial<Record<"source" | "folder" | "host" | "user" | "task", string | null>>} Origin
 * @typedef {{ name: string, text: string, kind: string }} Field
 * @typedef {object} Prompt
 * @property {string} ticket
 * @property {string} [name]
 * @property {string | null} tool
 * @property {string} [call] For a result: the call that gave it.
 * @property {string} [hints] What the tool's MCP server claims of it.
 * @property {string} reason
 * @property {Field[]} fields
 * @property {string} [description]
 * @property {string} [context]
 * @property {Origin} [origin]
 * @property {string[] | null} choices
 * @property {string | null} [default]
 * @property {boolean} asks_for_secret
 * @property {boolean} can_grant
 */

/** @param {string} text */
const prose = (text) => [spelled(text)];
/** @param {string | undefined} text */
const tidy = (text) => (text ?? "").replaceAll("\r\n", "\n").trim();

/** @param {string} text */
function withCode(text) {
  return text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", {}, literal(part)) : spelled(part)));
}

/** @param {Prompt} prompt */
export function description(prompt) {
  const text = tidy(prompt.description);
  // A docstring's line breaks are for its source file.
  const draw = (/** @type {string} */ part, /** @type {boolean} */ isCut) => prose(isCut ? part.replace(/\n\s*/g, " ") : part);
  return text ? h("div", { class: "an-description" }, folded(text, firstSentence(text), draw)) : null;
}

/**
 * The source is named by its file. Its path is added only if the folder does not give it.
 * @param {Origin} origin
 */
export function originWords({ source, folder, host, user, task }) {
  const file = source?.split(/[/\\]/).at(-1);
  const isInFolder = !source || source === file || source.slice(0, -`/${file}`.length) === folder;
  const join = (/** @type {unknown[]} */ parts, between = " · ") => parts.filter(Boolean).join(between);
  return { main: join([file, task]), rest: join([!isInFolder && source, folder && (isInFolder ? folder : `working in ${folder}`), join([user, host], "@")]) };
}

/** @param {string} label @param {HTMLElement} value */
function fact(label, value) {
  return h("div", { class: "an-fact" }, h("dt", {}, label), h("dd", {}, value));
}

/** @param {Origin} origin */
function from(origin) {
  const { main, rest } = originWords(origin);
  const machine = () => h("div", { class: "an-machine", title: spelled(rest) }, h("bdi", { dir: "ltr" }, spelled(rest)));
  const parts = [main && h("div", {}, folded(main, startOf(main, 120, 1), prose)), rest && machine()];
  return main || rest ? fact("From", h("div", { class: "an-origin" }, parts)) : null;
}

/**
 * The model's words are plain text in a quotation of their own, so they cannot pass for the card's.
 * @param {Prompt} prompt
 * @param {string} whyId
 */
export function facts(prompt, whyId) {
  const [said, why] = [tidy(prompt.context).replace(/\n\s*\n/g, "\n"), prompt.reason];
  const quote = () => h("blockquote", { class: "an-context" }, folded(said, startOf(said, 360, 4), prose));
  const reason = () => h("div", { class: "an-why", id: whyId }, folded(why, startOf(why, 360, 4), withCode));
  const { call, hints } = prompt;
  const ran = call && fact("The call", h("div", { class: "an-call" }, folded(call, startOf(call, 360, 4), (part) => [h("code", {}, literal(part))])));
  const claims = hints && fact("Its server claims", h("div", { class: "an-hints" }, spelled(hints)));
  const rows = [ran, claims, said && fact("The model says", quote()), prompt.tool && why && fact("Why it asks", reason()), from(prompt.origin ?? {})];
  return rows.some(Boolean) ? h("dl", { class: "an-card-facts" }, rows) : null;
}

/**
 * The call or the question, as one line.
 * @param {Prompt} prompt
 * @param {string[]} edited Names of arguments. What was typed into them is not masked, so it is left out.
 */
export function oneLine({ tool, reason, fields, call }, edited) {
  if (call) return call.length > 5 * MOST_IN_LINE ? `${startOf(call, 4 * MOST_IN_LINE, 1)}…` : call;
  if (!tool) return reason.slice(0, 5 * MOST_IN_LINE).replace(/\s*\n\s*/g, " ");
  const valueOf = (/** @type {Field} */ { name, text, kind }) => {
    if (edited.includes(name)) return "(edited)";
    const start = startOf(text, MOST_IN_LINE, 1);
    const shown = start === text ? text : `${start}…`;
    return kind === "text" ? `"${shown}"` : shown;
  };
  return `${tool}(${fields.slice(0, 10).map((field) => `${field.name}=${valueOf(field)}`).join(", ")}${fields.length > 10 ? ", …" : ""})`;
}

/**
 * What takes an answered card's place.
 * @param {Prompt} prompt
 * @param {string} outcome Such as "Approved by ada via inbox".
 * @param {{ isSent: boolean, edited: string[] }} own What this page answered, if it did.
 */
export function answeredLine(prompt, outcome, { isSent, edited }) {
  const [, verb, who] = /^(.*?)((?: by | via ).*|)$/s.exec(spelled(outcome)) ?? [];
  const about = spelled(oneLine(prompt, edited));
  const how = h("span", { class: "an-outcome", title: spelled(outcome) }, h("b", {}, verb), h("span", { class: isSent && "an-own" }, who));
  return h("div", { class: "an-settled" }, how, h(prompt.tool ? "code" : "span", { title: about }, about));
}
