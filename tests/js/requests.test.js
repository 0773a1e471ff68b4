import assert from "node:assert/strict";
import { test } from "node:test";

import { LatestRequest } from "../../agentnotify_nb/notebook/static/card/requests.js";

function requests() {
  const shown = [];
  let onSent;
  const latest = new LatestRequest((id) => onSent(id), (reply) => shown.push(reply.error));
  const ask = () => new Promise((resolve) => ((onSent = resolve), latest.start()));
  return { latest, shown, ask };
}

test("only the reply to the latest request is shown, and only once", async () => {
  const { latest, shown, ask } = requests();
  const [first, second] = [await ask(), await ask()];
  latest.receive({ request: first, error: "early and stale" });
  latest.receive({ request: second, error: "latest" });
  latest.receive({ request: first, error: "late and stale" });
  latest.receive({ request: second, error: "again" });
  assert.deepEqual(shown, ["latest"]);
});

test("a reply is stale as soon as more is typed, before the next request is sent", async () => {
  const { latest, shown, ask } = requests();
  const request = await ask();
  latest.start(60_000);
  latest.receive({ request, error: "stale" });
  latest.cancel();
  assert.deepEqual(shown, []);
});
