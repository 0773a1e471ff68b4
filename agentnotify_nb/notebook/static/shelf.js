// A column of cards, and of the lines that answered cards leave.

import { Unsteadiness } from "./card/movement.js";
import { h } from "./dom.js";

export class Shelf {
  constructor(className, mostLines) {
    this.mostLines = mostLines;
    this.lines = [];
    this.unsteadiness = new Unsteadiness();
    this.element = h("div", { class: className });
  }

  get isUnderPointer() {
    // On a touch screen, :hover sticks to whatever was last tapped.
    return matchMedia("(any-hover: none) and (any-pointer: coarse)").matches ? false : this.element.matches(":hover");
  }

  add(node) {
    this.element.append(node);
  }

  // Old lines go only now, when the cards move anyway. At any other time it would be a second jump.
  retire(node, line) {
    node.replaceWith(line);
    this.lines.push(line);
    if (this.lines.length > this.mostLines) this.lines.shift().remove();
  }

  clearIfAllAnswered() {
    if (!this.element.querySelector(".an-card")) for (const line of this.lines.splice(0)) line.remove();
  }
}
