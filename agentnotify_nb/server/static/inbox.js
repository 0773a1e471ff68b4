// The inbox: the panel's own cards, for the prompts of every notebook and script.

import { Card } from "../panel/card.js";
import { offerBatches } from "../panel/card/batch.js";
import { clock, counted, h, setText, spelled } from "../panel/dom.js";
import { Shelf } from "../panel/shelf.js";
import { InboxGrants } from "./grants.js";
import { RequestQueue } from "./request_queue.js";

const POLL_MS = 1000;
const RUNS_MS = 5000;
const TICK_MS = 500;
const MOST_LINES = 5;
const MOST_KNOWN = 300; // Tickets in one URL.
const TONES = { completed: "success", running: "running", failed: "error", lost: "error" };

const { api, xsrf } = document.body.dataset;
const state = document.getElementById("state");
const shelf = new Shelf("an-cards", MOST_LINES);
const open = new Map();
const closed = new Set(); // A list that was asked for earlier may still name these.
const grants = new InboxGrants(document.getElementById("grants"), call);
const viewRequests = new RequestQueue();

async function call(path, body, method = body ? "POST" : "GET") {
  const headers = { "X-XSRFToken": xsrf, "Content-Type": "application/json" };
  const response = await fetch(api + path, { method, headers, body: body && JSON.stringify(body) });
  const said = await response.json();
  if (response.status === 403 && !said.status) throw new Error("You may not do that, or your login has ended. Reload.");
  return said;
}

function add(prompt) {
  const card = new Card({ ...prompt, tool: prompt.tool_name }, { send, jump() {} });
  const slot = h("div", { class: "an-slot", id: prompt.ticket }, card.element);
  open.set(prompt.ticket, { card, slot });
  shelf.add(slot);
  if (location.hash === `#${prompt.ticket}`) {
    slot.classList.add("an-linked");
    card.whenShown.then(() => slot.scrollIntoView());
  }
}

function close(ticket, said) {
  const { card, slot } = open.get(ticket) ?? {};
  open.delete(ticket);
  closed.add(ticket);
  if (card) shelf.retire(slot, card.settle(said.outcome ?? said.message.replace(/\.$/, "")));
  recount();
}

function explain(error) {
  return error instanceof TypeError ? "The server cannot be reached. Try again." : error.message;
}

async function fetchChoices(ticket, { request, edits, rule }) {
  const said = await call(`prompts/${ticket}/choices`, { edits, rule }).catch((error) => ({ message: explain(error) }));
  open.get(ticket)?.card.approval.receive("choices", said.covers ? { ...said, request } : { error: said.message, request });
}

async function fetchViews(ticket, { request, edits }) {
  if (!open.has(ticket)) return;
  const said = await call(`prompts/${ticket}/views`, { edits }).catch((error) => ({ message: explain(error) }));
  open.get(ticket)?.card.approval.receive("views", said.previews ? { ...said, request } : { error: said.error ?? said.message, request });
}

async function send({ ticket, ...message }) {
  if (message.action === "choices") return fetchChoices(ticket, message);
  if (message.action === "views") return viewRequests.add(ticket, () => fetchViews(ticket, message));
  const card = open.get(ticket)?.card;
  try {
    const said = await call(`prompts/${ticket}`, message);
    if (["accepted", "settled", "dead", "unknown"].includes(said.status)) close(ticket, said);
    else card?.refuse(said.message);
    if (message.action === "always") grants.refresh();
  } catch (error) {
    card?.refuse(explain(error));
  }
}

function recount(trouble) {
  setText(state, trouble ?? (open.size ? counted(open.size, "prompt") : "Nothing is waiting."));
  document.title = `${open.size ? `(${open.size}) ` : ""}Agent inbox`;
  for (const { card } of open.values()) {
    if (card.isOffline && !trouble) card.approval?.askAgain();
    card.setState({ isOffline: Boolean(trouble) });
  }
  tick();
}

function tick() {
  for (const { card } of open.values()) card.tick();
  offerBatches([...open.values()].map(({ card }) => card));
}

async function showPrompts() {
  try {
    const prompts = await call(`prompts?known=${[...open.keys()].slice(0, MOST_KNOWN)}`);
    const tickets = new Set(prompts.map((prompt) => prompt.ticket));
    for (const prompt of prompts) if (prompt.fields && !open.has(prompt.ticket) && !closed.has(prompt.ticket)) add(prompt);
    for (const ticket of [...open.keys()].filter((each) => !tickets.has(each))) {
      const said = await call(`prompts/${ticket}`);
      if (said.status && open.has(ticket)) close(ticket, said);
    }
    recount();
  } catch (error) {
    recount(error instanceof TypeError || error instanceof SyntaxError ? "Reconnecting…" : error.message);
  }
  setTimeout(showPrompts, POLL_MS);
}

function runRow(run) {
  const facts = [
    new Date(run.timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    run.duration_seconds !== null && clock(run.duration_seconds),
    run.steps && counted(run.steps, "step"),
    run.tokens && counted(run.tokens, "token"),
    run.denials && `${run.denials} refused`,
  ];
  const about = run.error ?? run.task_description;
  return h(
    "li",
    {},
    h("b", {}, spelled(run.task_name)),
    h("span", { class: "an-state", "data-tone": TONES[run.status] ?? "warning" }, run.status),
    about && h("div", {}, spelled(about.slice(0, 200))),
    h("div", { class: "an-muted" }, facts.filter(Boolean).join(" · ")),
  );
}

async function showRuns() {
  const runs = document.hidden ? null : await call("runs").catch(() => null);
  const rows = runs?.length ? runs.map(runRow) : [h("li", { class: "an-muted" }, "None yet.")];
  const list = document.getElementById("runs");
  if (runs && rows.map((row) => row.textContent).join("") !== list.textContent) list.replaceChildren(...rows);
  setTimeout(showRuns, RUNS_MS);
}

// An alert's link may be followed after its prompt has closed.
async function explainLink() {
  const ticket = location.hash.slice(1);
  const said = /^[0-9a-f]{12}$/.test(ticket) && (await call(`prompts/${ticket}`).catch(() => null));
  if (said?.status) state.before(h("p", { role: "status" }, spelled(said.message)));
}

document.getElementById("prompts").append(shelf.element);
setInterval(tick, TICK_MS);
showPrompts();
grants.poll();
showRuns();
explainLink();
