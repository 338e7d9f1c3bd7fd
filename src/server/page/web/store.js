// What the browser keeps: chats in IndexedDB, and fields in web storage. Tabs share the chats.

import { newId } from "./conversation.js";
import { element } from "./dom.js";

export const chats = new Map(); // by id

const THIS_TAB = newId();
const otherTabs = new BroadcastChannel("tritium");
let database = null;

const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const records = (mode) => database.transaction("chats", mode).objectStore("chats");

// Storage may be blocked or full. The page then works from memory, and says so.
function showFailure(error) {
  element("unsaved").textContent =
    `Chats are not being kept in this browser (${error.name}). ` +
    "Export what you need before you leave.";
  element("unsaved").hidden = false;
}

// Runs `change` in a transaction, and then tells the other tabs the id of the chat, which
// `change` returns.
async function write(change) {
  if (!database) return;
  try {
    const store = records("readwrite");
    const committed = new Promise((resolve, reject) => {
      store.transaction.oncomplete = resolve;
      store.transaction.onabort = () => reject(store.transaction.error);
    });
    const [id] = await Promise.all([change(store), committed]);
    element("unsaved").hidden = true;
    otherTabs.postMessage(id);
  } catch (error) {
    showFailure(error);
  }
}

// `onChange` gets a chat's id, and its record unless it was deleted, after another tab's write.
export async function openStore(onChange) {
  try {
    const opening = indexedDB.open("tritium", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore("chats", { keyPath: "id" });
    database = await resultOf(opening);
    for (const chat of await resultOf(records().getAll())) chats.set(chat.id, chat);
    otherTabs.onmessage = async ({ data: id }) => onChange(id, await resultOf(records().get(id)));
  } catch (error) {
    showFailure(error);
  }
}

// A revision names one write. If another tab has made one that this tab never saw, both are kept:
// this chat goes on under a new id.
export function saveChat(chat) {
  if (!chat.turns.length) return deleteChat(chat);
  chats.set(chat.id, chat);
  write(async (store) => {
    const stored = await resultOf(store.get(chat.id));
    if (stored?.id === chat.id && stored.writer !== THIS_TAB && stored.revision !== chat.revision) {
      chat.id = newId();
      chats.set(stored.id, stored).set(chat.id, chat);
    }
    store.put(Object.assign(chat, { writer: THIS_TAB, revision: newId() }));
    return chat.id;
  });
}

export function deleteChat(chat) {
  chats.delete(chat.id);
  write((store) => {
    store.delete(chat.id);
    return chat.id;
  });
}

// `storage` is "localStorage" or "sessionStorage". A blocked one holds nothing.
export function recall(storage, name) {
  try {
    return window[storage].getItem(`tritium.${name}`);
  } catch {
    return null;
  }
}

export function remember(storage, name, value) {
  try {
    window[storage].setItem(`tritium.${name}`, value);
  } catch (error) {
    showFailure(error);
  }
}

export function keepField(field, storage) {
  field.value = recall(storage, field.id) ?? "";
  field.addEventListener("input", () => remember(storage, field.id, field.value));
}
