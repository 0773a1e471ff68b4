// The inbox: shows the view that the address asks for.

import { promptAddress, targetOf, ticketIn } from "./address.js";
import { Api } from "./api.js";
import { Banner } from "./banner.js";
import { LinkedPrompt } from "./linked_prompt.js";
import { showOverview } from "./overview.js";
import { RunPage } from "./run_page.js";
import { ScrollAnchor } from "./scroll_anchor.js";

const { api, xsrf } = document.body.dataset;
const main = document.querySelector("main");
const host = { banner: new Banner(new Api(api, xsrf)), anchor: new ScrollAnchor(main) };
const { ticket, session, run } = targetOf(location);

main.prepend(host.banner.element);
// A link that differs only in its fragment does not load the page again.
addEventListener("hashchange", () => ticketIn(location.hash) && location.replace(promptAddress(ticketIn(location.hash))));
if (ticket && location.hash) history.replaceState(null, "", promptAddress(ticket));
if (ticket) new LinkedPrompt(main, ticket, host).prompts.poll();
else if (session) new RunPage(main, { session, run }, host.banner).poll();
else showOverview(main, host);
