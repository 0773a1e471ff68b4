// Makes DOM nodes of the tree that conversation/nodes.py describes.

import { h, literal, OWN_KEYS } from "../dom.js";

/** @typedef {{ class?: string, tone?: string, href?: string, start?: number, align?: string }} Attributes */
/** @typedef {string | [string, Attributes, ...unknown[]]} Tree */

const TAGS = new Set(
  "a b blockquote br code details div em hr li ol p pre s span strong summary table tbody td th thead tr ul".split(" "),
);
// A joiner or a variation selector is part of an emoji, and is hidden text anywhere else.
const JOINED_EMOJI = /(\p{Emoji}\ufe0f\u20e3|\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?(?:\u200d\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?)*)/u;

/**
 * @param {Tree} tree
 * @returns {(Node | string)[]}
 */
export function build(tree) {
  if (typeof tree === "string") return tree.split(JOINED_EMOJI).flatMap((part, at) => (at % 2 ? part : literal(part)));
  const [tag, given, ...children] = tree;
  const attributes = { class: given.class, "data-tone": given.tone, "data-align": given.align, start: given.start };
  const nodes = /** @type {Tree[]} */ (children).flatMap(build);
  return [h(TAGS.has(tag) ? tag : "span", { ...attributes, ...behaviourOf(tag, given) }, nodes)];
}

/** @param {string} tag @param {Attributes} given */
function behaviourOf(tag, { href = "" }) {
  if (tag === "summary") return OWN_KEYS;
  if (tag !== "a" || !/^https?:\/\//i.test(href)) return {};
  return { href, target: "_blank", rel: "noopener noreferrer", ...OWN_KEYS };
}
