// The list of chats, the latest first.

import { titleOf } from "./conversation.js";
import { element, fromTemplate, setChildren, setText } from "./dom.js";
import { chats } from "./store.js";

let rows = new Map(); // by the id of a chat
let openId = null;

const mentions = (chat, sought) =>
  chat.turns.some(({ question, answer, attachments }) =>
    [question, answer, ...attachments.map((file) => file.name)].some((text) =>
      text.toLowerCase().includes(sought),
    ),
  );

function rowOf(chat) {
  const row = rows.get(chat.id) ?? fromTemplate("chat");
  const [link, remove] = row.children;
  row.dataset.id = chat.id;
  link.href = `#${chat.id}`;
  link.setAttribute("aria-current", chat.id === openId ? "page" : "false");
  setText(link, titleOf(chat));
  remove.setAttribute("aria-label", `Delete chat: ${titleOf(chat)}`);
  return row;
}

export function showChats(id) {
  openId = id;
  const sought = element("search").value.trim().toLowerCase();
  const found = [...chats.values()].filter((chat) => !sought || mentions(chat, sought));
  found.sort((a, b) => b.updated - a.updated);
  rows = new Map(found.map((chat) => [chat.id, rowOf(chat)]));
  setChildren(element("chats"), [...rows.values()]);
  element("no-chats").hidden = found.length > 0;
  element("no-chats").textContent = chats.size ? "No chat mentions that." : "No chats yet.";
}

export function startSidebar(deleteChat) {
  element("search").addEventListener("input", () => showChats(openId));
  element("chats").addEventListener("click", ({ target }) => {
    if (!target.closest("a, button")) return;
    element("sidebar").togglePopover(false);
    if (target.closest("button")) deleteChat(chats.get(target.closest("li").dataset.id));
  });
}
