// The chat page: which chat is open, and what each of the user's actions does to it.

import * as composer from "./composer.js";
import { hideMeter, makeRoom, requestFor, showMeter, tokensOf, whyNoRoom } from "./context.js";
import * as conversation from "./conversation.js";
import { download, element, setText } from "./dom.js";
import { chooseModel, chosenModel, loadModels } from "./models.js";
import { announce, clearNotice, offerUndo, showNotice, showProblem } from "./notice.js";
import { writeReply } from "./reply.js";
import { checkSettings, systemMessage } from "./settings.js";
import { showChats, startSidebar } from "./sidebar.js";
import { chats, deleteChat, openStore, saveChat } from "./store.js";
import * as transcript from "./transcript.js";

const SAVE_MILLISECONDS = 1000; // the most of a reply that closing the page can lose

let current = conversation.newChat();
const running = new Map(); // from a chat to the AbortController of its reply

// ---- Showing ----

function draw() {
  const busy = running.has(current);
  const empty = !current.turns.length;
  transcript.showTurns(current.turns, busy);
  showChats(current.id);
  setText(element("send"), busy ? "Stop" : "Send");
  element("send").classList.toggle("stop", busy);
  element("show-export").disabled = empty;
  document.title = empty ? "Tritium" : `${conversation.titleOf(current)} · Tritium`;
  history.replaceState(null, "", empty ? location.pathname : `#${current.id}`);
}

let measurements = 0;

// Shows the tokens that the next prompt will have, attachments included, before the user's words.
async function measure() {
  const latest = ++measurements;
  if (running.has(current)) return;
  try {
    const { context } = await chosenModel();
    const { attachments, editing } = composer.currentDraft();
    const turns = current.turns.slice(0, editing ?? undefined);
    const next = conversation.newTurn({ question: "", attachments });
    const blank = !turns.length && !attachments.length && !systemMessage();
    const used = blank ? 0 : await tokensOf([...turns, next]);
    if (latest === measurements) showMeter(used, context);
  } catch (error) {
    if (latest !== measurements) return;
    hideMeter();
    if (element("notice").hidden) showProblem(error);
  }
}

function show(chat) {
  current = chat;
  composer.cancelEdit();
  clearNotice();
  chooseModel(chat.model);
  draw();
  transcript.scrollToEnd();
  measure();
}

// As `show`, and adds an entry to the browser's history.
function goTo(chat) {
  if (current.turns.length) history.pushState(null, "");
  show(chat);
  composer.focusComposer();
}

// ---- Replies ----

const stop = () => running.get(current)?.abort();

// Tokens can come faster than they can be drawn or saved.
function progressOf(chat) {
  let drawing = false;
  let saved = performance.now();
  return () => {
    if (performance.now() - saved > SAVE_MILLISECONDS) {
      saved = performance.now();
      saveChat(chat);
    }
    if (drawing) return;
    drawing = true;
    requestAnimationFrame(() => {
      drawing = false;
      if (running.has(chat)) transcript.showLastTurn(chat.turns.at(-1));
    });
  };
}

// `retry(true)` is to repeat the user's action, making room first.
async function offerRoom(chat, turns, retry) {
  const reason = await whyNoRoom(turns, (await chosenModel()).context);
  if (chat !== current || running.has(chat)) return;
  if (reason) return showProblem(new Error(reason));
  showNotice("This chat has filled the model's context.", {
    "Leave out the earliest messages": () => retry(true),
    "Start a new chat": () => goTo(conversation.newChat()),
  });
}

// Lets `prepare` change the open chat, and then has the model write the last turn's reply. If
// no reply arrives, the chat is put back as it was, and `onNothing` is called.
async function generate({ prepare, needsRoom, retry, onNothing }) {
  const chat = current;
  const before = structuredClone(chat.turns);
  const controller = new AbortController();
  prepare?.(chat);
  const { turns } = chat;
  const turn = turns.at(-1);
  const tokensBefore = turn.tokens;
  running.set(chat, controller);
  clearNotice();
  composer.focusComposer();
  announce("Writing a reply.");

  let failure = null;
  try {
    Object.assign(turn, { ending: "interrupted", leftOut: false, model: element("model").value });
    chat.updated = Date.now();
    saveChat(chat);
    draw();
    transcript.scrollToEnd();
    const { context } = await chosenModel();
    if (needsRoom) await makeRoom(turns, context);
    const request = requestFor(turns);
    chat.model = turn.model = request.model;
    draw();
    await writeReply(turn, request, context, controller.signal, progressOf(chat));
  } catch (error) {
    if (controller.signal.aborted) turn.ending = "stopped";
    else failure = error;
  }
  running.delete(chat);
  if (!chats.has(chat.id)) return; // it was deleted meanwhile

  const nothing = turn.tokens === tokensBefore && (failure || controller.signal.aborted);
  if (nothing) chat.turns = before;
  saveChat(chat);
  if (failure && chat !== current) goTo(chat);
  if (nothing) onNothing?.();
  else if (chat === current) announce(turn.answer || "The reply is empty.");
  draw();

  if (failure?.code === "context_length_exceeded" || failure?.status === 413) {
    await offerRoom(chat, turns, retry).catch(showProblem);
  } else if (failure) showProblem(failure);
  else if (turn.ending === "full") {
    const goOn = turn.answer ? resume : (room) => regenerate(turns.length - 1, room);
    await offerRoom(chat, turns, goOn).catch(showProblem);
  }
  measure();
}

const canGenerate = () => !running.has(current) && checkSettings();

function send(needsRoom = false) {
  const draft = canGenerate() && composer.takeDraft();
  if (!draft) return;
  const index = draft.editing ?? current.turns.length;
  const prepare = (chat) => conversation.addTurn(chat, index, conversation.newTurn(draft));
  generate({ prepare, needsRoom, retry: send, onNothing: () => composer.giveBack(draft) });
}

function regenerate(index, needsRoom = false) {
  if (!canGenerate()) return;
  composer.cancelEdit();
  const prepare = (chat) =>
    conversation.addTurn(chat, index, conversation.newTurn(chat.turns[index]));
  generate({ prepare, needsRoom, retry: (room) => regenerate(index, room) });
}

function resume(needsRoom = false) {
  if (canGenerate()) generate({ needsRoom, retry: resume });
}

// ---- Other changes ----

function change(apply) {
  composer.cancelEdit();
  clearNotice();
  apply(current);
  saveChat(current);
  draw();
  measure();
}

function edit(index) {
  if (running.has(current) || !current.turns[index]) return;
  clearNotice();
  composer.beginEdit(current.turns[index], index);
}

function switchVersion(index, step, action) {
  change((chat) => conversation.switchVersion(chat, index, step));
  transcript.focusVersions(index, action);
}

function removeTurn(index) {
  const before = structuredClone(current.turns);
  change((chat) => conversation.removeTurn(chat, index));
  offerUndo("The message and its reply were deleted.", () => {
    change((chat) => (chat.turns = before));
    composer.focusComposer();
  });
}

function restoreContext() {
  change((chat) => chat.turns.forEach((turn) => (turn.leftOut = false)));
  composer.focusComposer();
}

function removeChat(chat) {
  running.get(chat)?.abort();
  deleteChat(chat);
  if (chat === current) show(conversation.newChat());
  else draw();
  offerUndo("The chat was deleted.", () => {
    saveChat(chat);
    goTo(chat);
  });
}

function exportChat(extension, type, text) {
  const words = conversation.titleOf(current).match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["chat"];
  download(`${words.slice(0, 8).join("-")}.${extension}`, type, text);
  element("export").hidePopover();
}

// A chat that is being answered here keeps its own state; saveChat then keeps both.
function takeFromOtherTab(id, record) {
  const known = chats.get(id);
  if (running.has(known)) return;
  if (record) chats.set(id, record);
  else chats.delete(id);
  if (id !== current.id) return showChats(current.id);
  if (!record) return show(conversation.newChat());
  current = record;
  clearNotice(); // its offer may be out of date
  draw();
}

// ---- Starting ----

async function connect() {
  try {
    await loadModels(current.model);
    clearNotice();
    draw();
    measure();
  } catch (error) {
    showProblem(error, error.status === 401 ? {} : { "Try again": connect });
  }
}

const chatInAddress = () => chats.get(location.hash.slice(1)) ?? conversation.newChat();
const on = (id, event, listener) => element(id).addEventListener(event, listener);

composer.startComposer({
  send,
  sendOrStop: () => (running.has(current) ? stop() : send()),
  editLast: () => edit(current.turns.length - 1),
  attachmentsChanged: measure,
});
transcript.onTurnAction({
  previous: (index) => switchVersion(index, -1, "previous"),
  next: (index) => switchVersion(index, 1, "next"),
  regenerate,
  edit,
  remove: removeTurn,
  resume: () => resume(),
  restore: restoreContext,
});
startSidebar(removeChat);

on("new-chat", "click", () => goTo(conversation.newChat()));
on("key", "change", connect);
for (const id of ["model", "effort", "system"]) {
  on(id, "change", () => {
    clearNotice();
    measure();
  });
}
on("export-markdown", "click", () => {
  exportChat("md", "text/markdown", conversation.markdownOf(systemMessage(), current.turns));
});
on("export-json", "click", () => {
  const messages = conversation.messagesOf(systemMessage(), current.turns);
  const text = JSON.stringify({ model: current.model, messages }, null, 2);
  exportChat("json", "application/json", `${text}\n`);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.isComposing) return;
  if (document.querySelector(":popover-open")) return; // the browser closes that first
  if (running.has(current)) stop();
  else composer.cancelEdit();
});
window.addEventListener("hashchange", () => show(chatInAddress()));

await openStore(takeFromOtherTab);
if (!current.turns.length) current = chatInAddress();
draw();
await connect();
