import assert from "node:assert/strict";
import { test } from "node:test";

import { targetOf } from "../../agentnotify_nb/server/static/address.js";
import { errorIn } from "../../agentnotify_nb/server/static/api.js";

test("a link's query names its prompt, and else its fragment", () => {
  assert.equal(targetOf({ search: "?a=b&prompt=aaaaaaaaaaaa", hash: "#bbbbbbbbbbbb" }).ticket, "aaaaaaaaaaaa");
  assert.equal(targetOf({ search: "?a=b", hash: "#bbbbbbbbbbbb" }).ticket, "bbbbbbbbbbbb");
  assert.equal(targetOf({ search: "", hash: "#top" }).ticket, null);
});

test("a reply that is not the inbox's own says what is wrong", () => {
  const kindOf = (status, said = null, type = "basic") => errorIn({ status, type }, said).kind;
  assert.equal(kindOf(403, { message: "Forbidden" }), "login");
  assert.equal(kindOf(401), "login");
  assert.equal(kindOf(0, null, "opaqueredirect"), "login");
  assert.equal(kindOf(403, { message: "You may not read kernels on this server.", reason: "Not authorized" }), "forbidden");
  assert.equal(kindOf(424), "unreachable");
  assert.equal(kindOf(503), "unreachable");
  assert.equal(kindOf(500), "server");
});
