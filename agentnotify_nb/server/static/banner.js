// Says what is wrong with the connection. It lies over the page, so that its coming moves no button.

import { button, h, setText } from "../panel/dom.js";
import { RequestError, SLOW } from "./api.js";

export class Banner {
  /** @param {import("./api.js").Api} api */
  constructor(api) {
    this.api = api;
    this.text = h("span", { role: "alert" });
    // Loading the page again leads through the login and back to this address.
    this.action = button("", () => location.reload());
    /** @type {HTMLElement} */
    this.element = h("div", { id: "trouble", hidden: "" }, this.text, this.action);
  }

  /**
   * A GET whose outcome the banner shows. `null` if it failed.
   * @param {string} path
   */
  async get(path) {
    try {
      const said = await this.api.call(path, { onSlow: () => this.show(SLOW) });
      this.show(null);
      return said;
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      this.show(error);
      return null;
    }
  }

  /** @param {RequestError | null} error */
  show(error) {
    const needsPerson = error?.kind === "login" || error?.kind === "forbidden";
    this.element.hidden = !error;
    document.body.classList.toggle("an-locked-out", needsPerson);
    setText(this.text, error ? `${error.message}${needsPerson ? "" : " Trying again…"}` : "");
    setText(this.action, error?.kind === "login" ? "Log in again" : "Reload");
  }
}
