// Where a message is written or edited. A draft is { question, attachments, editing }, and
// `editing` is the index of the turn that it will replace, or null.

import { readAttachment } from "./attachments.js";
import { element, fromTemplate, isTouchScreen } from "./dom.js";
import { announce, clearNotice, showProblem } from "./notice.js";
import { recall, remember } from "./store.js";

const EMPTY = { question: "", attachments: [], editing: null };

const box = element("message");
let { attachments, editing } = EMPTY;
let setAside = EMPTY; // the draft that an edit interrupted
let listeners;

export const currentDraft = () => ({ question: box.value, attachments, editing });

// On a touch screen this would raise the keyboard over the reply.
export function focusComposer() {
  if (!isTouchScreen()) box.focus();
}

function onInput() {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
  remember("sessionStorage", "draft", editing === null ? box.value : setAside.question);
}

function attachmentView(attachment) {
  const node = fromTemplate("attachment");
  node.querySelector("span").textContent = attachment.name;
  node.querySelector("button").title = `Remove ${attachment.name}`;
  node.querySelector("button").addEventListener("click", () => {
    setAttachments(attachments.filter((other) => other !== attachment));
    focusComposer();
    listeners.attachmentsChanged();
  });
  return node;
}

function setAttachments(files) {
  attachments = files;
  element("attachments").replaceChildren(...files.map(attachmentView));
}

function setDraft(draft) {
  box.value = draft.question;
  editing = draft.editing;
  element("editing").hidden = editing === null;
  setAttachments(draft.attachments);
  onInput();
}

export function beginEdit({ question, attachments: files }, index) {
  if (editing === null) setAside = currentDraft();
  setDraft({ question, attachments: files, editing: index });
  box.focus();
}

export function cancelEdit() {
  if (editing !== null) setDraft(setAside);
}

// Null if there is nothing to send.
export function takeDraft() {
  // Blank lines go, but not the indentation of pasted code.
  const draft = { ...currentDraft(), question: box.value.replace(/^\s*\n/, "").trimEnd() };
  if (!draft.question && !attachments.length) return null;
  setDraft(editing === null ? EMPTY : setAside);
  return draft;
}

// For a draft that got no reply. Whatever was typed since then stays.
export function giveBack(draft) {
  if (draft.editing !== null) return beginEdit(draft, draft.editing);
  cancelEdit();
  const question = [draft.question, box.value].filter(Boolean).join("\n");
  setDraft({ question, attachments: [...draft.attachments, ...attachments], editing: null });
}

async function attach(files) {
  clearNotice();
  const results = await Promise.allSettled([...files].map(readAttachment));
  const read = results.flatMap((result) => result.value ?? []);
  const problems = results.flatMap((result) => result.reason?.message ?? []);
  setAttachments([...attachments, ...read]);
  if (read.length) announce(`Attached ${read.map((file) => file.name).join(", ")}.`);
  if (problems.length) showProblem(new Error(problems.join(" ")));
  focusComposer();
  listeners.attachmentsChanged();
}

function onKey(event) {
  if (event.isComposing || event.shiftKey) return;
  // On a touch screen there is no Shift, so Enter stays a line break.
  if (event.key === "Enter" && (!isTouchScreen() || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    listeners.send();
  } else if (event.key === "ArrowUp" && !box.value && editing === null) {
    event.preventDefault();
    listeners.editLast();
  }
}

// `handlers` is { send, sendOrStop, editLast, attachmentsChanged }.
export function startComposer(handlers) {
  listeners = handlers;
  box.value ||= recall("sessionStorage", "draft") ?? "";
  onInput();
  box.addEventListener("input", onInput);
  box.addEventListener("keydown", onKey);
  element("composer").addEventListener("submit", (event) => {
    event.preventDefault();
    listeners.sendOrStop();
  });
  element("cancel-edit").addEventListener("click", () => {
    cancelEdit();
    focusComposer();
  });

  element("attach").addEventListener("click", () => element("files").click());
  element("files").addEventListener("change", ({ target }) => {
    attach(target.files);
    target.value = ""; // so that the same file can be chosen again
  });
  document.addEventListener("dragover", (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    attach(event.dataTransfer.files);
  });
}
