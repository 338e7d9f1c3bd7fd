// Shows Markdown. The server turns it into HTML that is safe (markdown.c), and this is the only
// place where the page parses any. All other text enters the document as text nodes.

import { renderMarkdown } from "./api.js";
import { fromTemplate, sleep } from "./dom.js";

const rules = { createHTML: (html) => html };
const policy = window.trustedTypes?.createPolicy("markdown", rules) ?? rules;

// Brackets count only in pairs, and the sentence keeps its punctuation.
const BARE_ADDRESS = /(\bhttps?:\/\/(?:\([^\s()]*\)|[^\s<>"()])+(?<![.,:;!?'\]]))/;

function linkBareAddresses(root) {
  const texts = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts.filter((text) => !text.parentElement?.closest("a, code"))) {
    const link = (href) => Object.assign(document.createElement("a"), { href, text: href });
    const parts = text.data.split(BARE_ADDRESS);
    if (parts.length > 1) text.replaceWith(...parts.map((part, i) => (i % 2 ? link(part) : part)));
  }
}

function wrap(node, wrapper) {
  node.replaceWith(wrapper);
  wrapper.append(node);
}

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = policy.createHTML(html);
  const root = template.content;
  linkBareAddresses(root);
  for (const link of root.querySelectorAll("a")) {
    Object.assign(link, { target: "_blank", rel: "noreferrer", title: link.href });
  }
  for (const code of root.querySelectorAll("pre")) {
    const frame = fromTemplate("code");
    frame.querySelector("span").textContent = code.dataset.language;
    wrap(Object.assign(code, { tabIndex: 0, dir: "ltr" }), frame);
  }
  for (const table of root.querySelectorAll("table")) table.tabIndex = 0; // it may scroll
  return root;
}

function asPlainText(text, error) {
  const paragraph = (className, textContent) =>
    Object.assign(document.createElement("p"), { className, textContent });
  const root = document.createDocumentFragment();
  root.append(paragraph("plain", text), paragraph("hint", `Not formatted: ${error.message}`));
  return root;
}

// Changes only what differs, so that focus, selections and scrolling outlast a growing reply.
function patch(target, source) {
  const wanted = [...source.childNodes];
  wanted.forEach((node, i) => {
    const old = target.childNodes[i];
    if (!old) target.append(node);
    else if (old.isEqualNode(node)) return;
    else if (node instanceof Element && old.cloneNode().isEqualNode(node.cloneNode())) {
      patch(old, node);
    } else old.replaceWith(node);
  });
  while (target.childNodes.length > wanted.length) target.lastChild.remove();
}

// Returns a function that shows a text in `target`. It may be called for every token: it has one
// request under way at most, and waits longer between them as the text grows.
export function markdownView(target) {
  let wanted = "";
  let formatted = "";
  let working = false;

  async function catchUp() {
    working = true;
    let text;
    do {
      text = wanted;
      try {
        patch(target, parse(await renderMarkdown(text)));
        formatted = text;
      } catch (error) {
        patch(target, asPlainText(text, error));
        formatted = null;
      }
      if (text === wanted) target.removeAttribute("aria-busy");
      await sleep(80 + Math.min(text.length / 100, 1000));
    } while (text !== wanted);
    target.removeAttribute("aria-busy");
    working = false;
  }

  return (text) => {
    if (text === (working ? wanted : formatted)) return;
    wanted = text;
    target.setAttribute("aria-busy", true);
    if (!working) catchUp();
  };
}
