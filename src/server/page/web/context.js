// What the model is sent, how much of its context that fills, and how to make room.

import { countTokens } from "./api.js";
import { messagesOf } from "./conversation.js";
import { element } from "./dom.js";
import { requestFields, systemMessage } from "./settings.js";

const figure = (count) => count.toLocaleString("en");

export const turnsInContext = (turns) => turns.filter((turn) => !turn.leftOut);

// The request that answers the last turn, or goes on with the answer that it has.
export function requestFor(turns) {
  const messages = messagesOf(systemMessage(), [
    ...turnsInContext(turns.slice(0, -1)),
    turns.at(-1),
  ]);
  if (turns.at(-1).answer) return { ...requestFields(), messages, continue_final_message: true };
  return { ...requestFields(), messages: messages.slice(0, -1) };
}

// The count is the server's own, through the model's template. The meter needs no sampling, so a
// half-typed setting does not disturb it.
export const tokensOf = (turns) =>
  countTokens({ ...requestFor(turns), temperature: null, max_tokens: null });

export function showMeter(used, context) {
  const text = `${used === Infinity ? "far more than" : `${figure(used)} of`} ${figure(context)}`;
  const levels = { max: context, low: 0.75 * context, high: 0.9 * context };
  Object.assign(element("meter"), levels, { value: Math.min(used, context) });
  element("meter").setAttribute("aria-valuetext", `${text} tokens`);
  element("context-text").textContent = text;
  element("context").hidden = false;
}

export function hideMeter() {
  element("context").hidden = true;
}

// Null if leaving out earlier turns would make room for the last; otherwise the reason why not.
export async function whyNoRoom(turns, context) {
  const alone = await tokensOf(turns.slice(-1));
  if (alone < context && turnsInContext(turns.slice(0, -1)).length) return null;
  if (turns.at(-1).answer) return "This reply has filled the model's context by itself.";
  const size = alone === Infinity ? "is too large for this server" : `has ${figure(alone)} tokens`;
  return `This message ${size}, and the model's context holds ${figure(context)}. Send less.`;
}

// Leaves out the earliest turns until half of the context is free, or only the last turn is left.
// Freeing so much at once keeps the server's cache of the prompt useful for the turns to come.
export async function makeRoom(turns, context) {
  const earlier = turnsInContext(turns.slice(0, -1));
  let [fewest, most] = [1, earlier.length];
  while (fewest < most) {
    const middle = (fewest + most) >> 1;
    if ((await tokensOf([...earlier.slice(middle), turns.at(-1)])) <= context / 2) most = middle;
    else fewest = middle + 1;
  }
  for (const turn of earlier.slice(0, most)) turn.leftOut = true;
}
