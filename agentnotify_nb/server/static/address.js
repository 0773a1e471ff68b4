// The page's addresses. They are queries, as a login keeps those and drops a fragment.

/** @param {string} text */
export const isTicket = (text) => /^[0-9a-f]{12}$/.test(text);

export const inboxAddress = () => location.pathname;

/** @param {string} ticket */
export const promptAddress = (ticket) => `${location.pathname}?${new URLSearchParams({ prompt: ticket })}`;

/** @param {string} session @param {string | null} run With none, it is all that the session did in no task. */
export function runAddress(session, run) {
  return `${location.pathname}?${new URLSearchParams(run ? { session, run } : { session })}`;
}

/** Release 0.1 put the ticket in the fragment. @param {string} hash */
export const ticketIn = (hash) => (isTicket(hash.slice(1)) ? hash.slice(1) : null);

/**
 * What an address asks for.
 * @param {{ search: string, hash: string }} address
 */
export function targetOf({ search, hash }) {
  const query = new URLSearchParams(search);
  return { ticket: query.get("prompt") || ticketIn(hash), session: query.get("session"), run: query.get("run") };
}
