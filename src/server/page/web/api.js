// The server's routes. Paths are relative, so that the page also works under a proxy's prefix.

import { sleep } from "./dom.js";
import { apiKey } from "./settings.js";

export class Refusal extends Error {
  constructor(message, status, code) {
    super(message);
    Object.assign(this, { status, code });
  }
}

async function call(path, options = {}) {
  const key = apiKey();
  if (/[^ -~]/.test(key)) throw new Refusal("An API key has only ASCII characters.", 401);
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 429) {
    await sleep(1000);
    return call(path, options);
  }
  if (response.status === 401) {
    throw new Refusal(key ? "That API key is wrong." : "This server needs an API key.", 401);
  }
  const error = (await response.json().catch(() => null))?.error;
  const message = error?.message ?? error ?? `The server answered ${response.status}.`;
  throw new Refusal(message, response.status, error?.code);
}

function post(path, fields, signal) {
  const headers = { "Content-Type": "application/json" };
  return call(path, { method: "POST", headers, body: JSON.stringify(fields), signal });
}

export async function listModels() {
  const { data } = await (await call("v1/models")).json();
  return data.map((model) => model.id);
}

// Loads the model, if this is its first use.
export async function describeModel(model) {
  const shown = await (await post("api/show", { model })).json();
  return {
    context: shown.model_info[`${shown.details.family}.context_length`],
    chats: shown.capabilities.includes("completion"),
    reasons: shown.capabilities.includes("thinking"),
  };
}

// The tokens in a chat request's prompt; Infinity for one that is too large even to send.
export async function countTokens(request) {
  try {
    return (await (await post("tokenize", request)).json()).count;
  } catch (error) {
    if (error.status === 413) return Infinity;
    throw error;
  }
}

export async function renderMarkdown(text) {
  return (await call("markdown", { method: "POST", body: text })).text();
}

export async function* streamChat(request, signal) {
  const streamed = { ...request, stream: true, stream_options: { include_usage: true } };
  const response = await post("v1/chat/completions", streamed, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error("The connection broke before the reply was finished.");
    const events = (pending + value).split("\n\n");
    pending = events.pop();
    for (const event of events) {
      const data = event.slice("data: ".length);
      if (data === "[DONE]") return;
      const chunk = JSON.parse(data);
      if (chunk.error) throw new Error(chunk.error.message);
      yield chunk;
    }
  }
}
