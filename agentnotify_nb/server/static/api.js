// Requests to the server, and what to tell the person when they fail.

const SLOW_SECONDS = 10;
const PATIENCE_SECONDS = 60;
const ANSWER_PATIENCE_SECONDS = 150; // The server itself may wait two minutes for a process.

/** @typedef {"login" | "forbidden" | "unreachable" | "slow" | "server"} Kind */

export class RequestError extends Error {
  /** @param {Kind} kind @param {string} message */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

export const SLOW = new RequestError("slow", "The server is not responding, so this page may be out of date.");

/**
 * What is wrong with a reply that is not one of the inbox's own.
 * @param {{ status: number, type: string }} response
 * @param {any} said Its JSON, if it has any.
 */
export function errorIn({ status, type }, said) {
  if (type === "opaqueredirect") return new RequestError("login", "Your login has ended, or your server was stopped.");
  if (status === 403 && said?.reason === "Not authorized") return new RequestError("forbidden", said.message);
  if (status === 401 || status === 403) return new RequestError("login", "Your login has ended.");
  if (status === 424 || status === 502 || status === 503) return new RequestError("unreachable", `Your server is not running, or cannot be reached (status ${status}).`);
  return new RequestError("server", `The server gave an unexpected reply (status ${status}). Its log may say why.`);
}

export class Api {
  /** @param {string} root @param {string} xsrf */
  constructor(root, xsrf) {
    this.root = root;
    // A hub wants the token on a GET too.
    this.headers = { "X-XSRFToken": xsrf, "Content-Type": "application/json" };
  }

  /**
   * Throws a `RequestError`, unless the inbox itself replied.
   * @param {string} path
   * @param {{ body?: object, method?: string, onSlow?: () => void }} options
   * @returns {Promise<any>}
   */
  async call(path, { body, method = body ? "POST" : "GET", onSlow } = {}) {
    const aborter = new AbortController();
    const patience = method === "GET" ? PATIENCE_SECONDS : ANSWER_PATIENCE_SECONDS;
    let seconds = 0; // Counted, not read from the clock, which runs on while a phone sleeps.
    const timer = setInterval(() => {
      if (++seconds === SLOW_SECONDS) onSlow?.();
      if (seconds === patience) aborter.abort();
    }, 1000);
    try {
      const sent = { method, headers: this.headers, body: body && JSON.stringify(body), signal: aborter.signal };
      const response = await fetch(this.root + path, { ...sent, redirect: "manual" });
      const said = parsed(await response.text());
      if (said !== null && (response.ok || "success" in said)) return said;
      throw errorIn(response, said);
    } catch (error) {
      if (error instanceof RequestError) throw error;
      throw aborter.signal.aborted ? SLOW : new RequestError("unreachable", "The server cannot be reached.");
    } finally {
      clearInterval(timer);
    }
  }
}

/** @param {string} text */
function parsed(text) {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" ? value : null;
  } catch {
    return null;
  }
}
