// What a card calls things: before a tool runs, and when its result is under review.

const CALL = {
  verb: " wants to run ",
  subject: "Arguments",
  approve: "Approve",
  approveEdit: "Approve edit",
  deny: "Deny",
  respond: "Respond",
  respondTitle: "Give the model a result yourself, without running the tool",
  respondEffect: " will not run. The model gets only this text, as its result.",
  send: "Send response",
};

/** @type {typeof CALL} */
const RESULT = {
  verb: " waits for the result of ",
  subject: "Result",
  approve: "Pass on",
  approveEdit: "Pass on edit",
  deny: "Withhold",
  respond: "Replace",
  respondTitle: "Give the model your own text in place of this result",
  respondEffect: " has run. The model gets only this text, as its result.",
  send: "Send replacement",
};

/** @typedef {typeof CALL} Words */

/** @param {{ name?: string }} prompt */
export const wordsFor = ({ name }) => (name === "result" ? RESULT : CALL);
