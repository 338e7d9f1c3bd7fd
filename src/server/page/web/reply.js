// Streams a reply into a turn.

import { streamChat } from "./api.js";

// The rate runs from the first token to the last, so it leaves out the queue and the prompt. A very
// short reply may arrive in one burst, so its rate runs from the request instead.
function rateOf(tokens, { sent, first, last }) {
  if (tokens < 2 || !(last > sent)) return null;
  return 1000 * (last - first > 250 ? (tokens - 1) / (last - first) : tokens / (last - sent));
}

// Adds to what the turn has, and calls `onProgress` for each piece. The turn counts as interrupted
// until its reply ends, so that is what a copy saved meanwhile says.
export async function writeReply(turn, request, context, signal, onProgress) {
  const times = { sent: performance.now() };
  const earlier = turn.tokens;
  let tokens = 0;
  let finish = null;
  turn.ending = "interrupted";
  for await (const { choices, usage } of streamChat(request, signal)) {
    const { content, reasoning_content: reasoning } = choices[0]?.delta ?? {};
    finish = choices[0]?.finish_reason ?? finish;
    if (content || reasoning) {
      turn.answer += content ?? "";
      turn.reasoning += reasoning ?? "";
      tokens += 1; // nearly always so; the usage at the end is exact
      times.last = performance.now();
      times.first ??= times.last;
    }
    if (usage) {
      tokens = usage.completion_tokens;
      const cause = usage.total_tokens >= context ? "full" : "limit";
      turn.ending = finish === "length" ? cause : null;
    }
    Object.assign(turn, { tokens: earlier + tokens, rate: rateOf(tokens, times) });
    onProgress();
  }
}
