// The chat page. Text from the model or the user enters the document only as text nodes.

const element = (id) => document.getElementById(id);
const conversation = [];
let running = null; // the AbortController of the reply being written

// ---- The API. Paths are relative, so that the page also works under a proxy's prefix. ----

async function call(path, options = {}) {
  const key = element("key").value;
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  const response = await fetch(path, { ...options, headers });
  if (response.ok) return response;
  if (response.status === 401) {
    element("key-field").hidden = false;
    showSettings(true);
    element("key").focus();
    throw new Error(key ? "That API key is wrong." : "This server needs an API key.");
  }
  const error = (await response.json().catch(() => null))?.error;
  if (error?.code === "context_length_exceeded") {
    throw new Error("The conversation no longer fits the model. Send less, or start a new chat.");
  }
  throw new Error(error?.message ?? `The server answered ${response.status}.`);
}

async function* chunksOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (;;) {
    const { value, done } = await reader.read();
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

function requestBody(question) {
  const system = element("system").value.trim();
  const number = (id) => (element(id).value === "" ? null : element(id).valueAsNumber);
  return JSON.stringify({
    model: element("models").value,
    messages: [...(system ? [{ role: "system", content: system }] : []), ...conversation, question],
    temperature: number("temperature"),
    max_tokens: number("max-tokens"),
    stream: true,
    stream_options: { include_usage: true },
  });
}

// ---- The view ----

function addPart(parent, className, text = "") {
  const part = document.createElement("div");
  Object.assign(part, { className, textContent: text, dir: "auto" });
  parent.append(part);
  return part;
}

// Returns a function that draws a reply's reasoning above its answer: unfolded while the model
// thinks, and folded once when the answer begins, so that the reader's own choice then stands.
function addReasoning(parent) {
  const box = document.createElement("details");
  Object.assign(box, { className: "reasoning", hidden: true, open: true });
  const title = box.appendChild(document.createElement("summary"));
  const text = addPart(box, "thoughts");
  parent.append(box);
  let answered = false;
  return (reply) => {
    box.hidden = !reply.reasoning;
    if (text.textContent !== reply.reasoning) text.textContent = reply.reasoning;
    title.textContent = reply.text || reply.ending ? "Reasoning" : "Thinking…";
    if (reply.text && !answered) box.open = false;
    answered = Boolean(reply.text);
  };
}

// Keeps the end in view, unless the reader has scrolled away from it.
function following(change) {
  const scroller = element("scroller");
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 48;
  change();
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

// Tokens can come faster than a long text is laid out, which would leave no time for a click.
function onceAFrame(draw) {
  let pending = false;
  return () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      draw();
    });
  };
}

function showProblem(error) {
  const unreachable = error instanceof TypeError; // how fetch reports the network
  element("problem").textContent = unreachable ? "The server cannot be reached." : error?.message;
  element("problem").hidden = !error;
}

function showSettings(shown) {
  element("settings").hidden = !shown;
  element("show-settings").setAttribute("aria-expanded", shown);
}

function setRunning(controller) {
  running = controller;
  element("send").hidden = Boolean(controller);
  element("stop").hidden = !controller;
}

function setMessage(text) {
  element("message").value = text;
  fitMessageBox();
}

function fitMessageBox() {
  const box = element("message");
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

// The rate runs from the first token to the last, so it leaves out the queue and the prompt. Over
// a moment that would time a burst of the network, so then it runs from the request.
function describe({ tokens, sent, first, last, ending }) {
  const parts = [`${tokens} ${tokens === 1 ? "token" : "tokens"}`];
  const rate = last - first > 250 ? (tokens - 1) / (last - first) : tokens / (last - sent);
  if (tokens > 1 && rate) parts.push(`${(rate * 1000).toFixed(1)} tokens/s`);
  return [...parts, ...(ending ? [ending] : [])].join(" · ");
}

// ---- A turn ----

async function streamReply(question, reply, show) {
  const options = { method: "POST", body: requestBody(question), signal: running.signal };
  for await (const chunk of chunksOf(await call("v1/chat/completions", options))) {
    const choice = chunk.choices[0];
    if (choice?.delta.content || choice?.delta.reasoning_content) {
      reply.text += choice.delta.content ?? "";
      reply.reasoning += choice.delta.reasoning_content ?? "";
      reply.tokens += 1; // nearly always so; the usage at the end is exact
      reply.last = performance.now();
      reply.first ??= reply.last;
    }
    if (choice?.finish_reason === "length") reply.ending = "cut off at the limit";
    if (choice?.finish_reason && reply.reasoning && !reply.text) {
      reply.ending = `${reply.ending ?? "ended"} while still thinking`;
    }
    if (chunk.usage) reply.tokens = chunk.usage.completion_tokens;
    if (reply.tokens) show();
  }
}

async function ask(content) {
  const question = { role: "user", content };
  const asked = addPart(element("log"), "user text", content);
  const answer = addPart(element("log"), "assistant");
  const showReasoning = addReasoning(answer);
  const [text, speed] = [addPart(answer, "text"), addPart(answer, "speed")];
  const reply = { text: "", reasoning: "", tokens: 0, sent: performance.now() };
  const show = () =>
    following(() => {
      showReasoning(reply);
      text.textContent = reply.text;
      speed.textContent = describe(reply);
    });

  answer.setAttribute("aria-busy", true);
  element("scroller").scrollTop = element("scroller").scrollHeight;
  setRunning(new AbortController());
  try {
    await streamReply(question, reply, onceAFrame(show));
  } catch (error) {
    const stopped = running.signal.aborted;
    reply.ending = stopped ? "stopped" : "interrupted";
    if (!stopped) showProblem(error);
  }
  setRunning(null);
  answer.removeAttribute("aria-busy");

  if (!answer.isConnected) return; // the chat was cleared meanwhile
  if (reply.tokens) {
    show();
    const reasoning = reply.reasoning ? { reasoning_content: reply.reasoning } : {};
    conversation.push(question, { role: "assistant", content: reply.text, ...reasoning });
  } else {
    // Nothing came of it, so the question goes back where it can be edited and sent again.
    asked.remove();
    answer.remove();
    setMessage([content, element("message").value].filter(Boolean).join("\n"));
  }
}

async function showModel() {
  try {
    const models = await (await call("v1/models")).json();
    const names = models.data.map((model) => model.id);
    element("model").textContent = names.length > 1 ? "" : names[0];
    element("models").replaceChildren(...names.map((name) => new Option(name, name)));
    element("models").hidden = names.length === 1;
    showProblem(null);
  } catch (error) {
    showProblem(error);
  }
}

element("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const content = element("message").value.trim();
  if (!content || running) return;
  showProblem(null);
  setMessage("");
  ask(content);
});

// On a touch screen there is no Shift, so Enter stays a line break.
element("message").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  if (matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  element("composer").requestSubmit();
});

element("clear").addEventListener("click", () => {
  running?.abort();
  conversation.length = 0;
  element("log").replaceChildren();
  showProblem(null);
  element("message").focus();
});

element("message").addEventListener("input", fitMessageBox);
element("stop").addEventListener("click", () => running?.abort());
element("key").addEventListener("change", showModel);
element("show-settings").addEventListener("click", () => showSettings(element("settings").hidden));
document.addEventListener("keydown", (event) => event.key === "Escape" && running?.abort());

showModel();
