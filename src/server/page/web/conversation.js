// A chat as plain data, which is also what the browser stores.
//
// chat: { id, updated, model, turns }
// turn: { id, question, attachments, answer, reasoning, model, tokens, rate, ending, leftOut,
//         earlier, later }
//
// `turns` are those on show. Editing or regenerating one makes a new version of the chat from there
// on, and the turn then holds the other versions, each a list of turns, as `earlier` and `later`.

// crypto.randomUUID is missing from a page that came over plain HTTP.
export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export const newChat = () => ({ id: newId(), updated: Date.now(), model: null, turns: [] });

export function newTurn({ question, attachments }) {
  const reply = { answer: "", reasoning: "", model: null, tokens: 0, rate: null, ending: null };
  return { id: newId(), question, attachments, ...reply, leftOut: false, earlier: [], later: [] };
}

export function titleOf(chat) {
  const { question, attachments } = chat.turns[0];
  const start = (question || attachments[0].name).slice(0, 400).replace(/\s+/g, " ");
  return [...start].slice(0, 80).join("");
}

// ---- Versions ----

// Removes the turns from `index` on, and returns them among their other versions.
function takeVersions(turns, index) {
  const shown = turns.splice(index);
  if (!shown.length) return { versions: [], position: 0 };
  const { earlier, later } = shown[0];
  Object.assign(shown[0], { earlier: [], later: [] });
  return { versions: [...earlier, shown, ...later], position: earlier.length };
}

function showVersion(turns, versions, wanted) {
  if (!versions.length) return;
  const position = Math.max(0, Math.min(wanted, versions.length - 1));
  const [earlier, later] = [versions.slice(0, position), versions.slice(position + 1)];
  Object.assign(versions[position][0], { earlier, later });
  turns.push(...versions[position]);
}

export function addTurn(chat, index, turn) {
  const { versions } = takeVersions(chat.turns, index);
  showVersion(chat.turns, [...versions, [turn]], versions.length);
}

export function switchVersion(chat, index, step) {
  const { versions, position } = takeVersions(chat.turns, index);
  showVersion(chat.turns, versions, position + step);
}

// The turns after it move up, and its other versions stay.
export function removeTurn(chat, index) {
  const { versions, position } = takeVersions(chat.turns, index);
  const rest = takeVersions(versions[position], 1);
  versions.splice(position, 1, ...rest.versions);
  showVersion(chat.turns, versions, position + rest.position);
}

// ---- Messages ----

// The fence is longer than any run of backticks in the file.
function fenced({ name, text }) {
  const runs = text.match(/`+/g) ?? [];
  const fence = "`".repeat(runs.reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `File: ${name}\n${fence}\n${text}\n${fence}`;
}

const promptOf = ({ question, attachments }) =>
  [...attachments.map(fenced), question].filter(Boolean).join("\n\n");

// The turns as OpenAI's messages.
export function messagesOf(system, turns) {
  const exchanges = turns.flatMap((turn) => [
    { role: "user", content: promptOf(turn) },
    {
      role: "assistant",
      content: turn.answer,
      ...(turn.reasoning && { reasoning_content: turn.reasoning }),
    },
  ]);
  return [...(system ? [{ role: "system", content: system }] : []), ...exchanges];
}

export function markdownOf(system, turns) {
  const quoted = (text) => text && `**Reasoning**\n\n${text.trim()}`.replace(/^/gm, "> ");
  const parts = turns.flatMap((turn) => [
    "## You",
    promptOf(turn),
    `## ${turn.model}`,
    quoted(turn.reasoning),
    turn.answer,
  ]);
  return `${[system && `## System\n\n${system}`, ...parts].filter(Boolean).join("\n\n")}\n`;
}
