// Small helpers for the document and the browser.

export const element = (id) => document.getElementById(id);

export const fromTemplate = (name) =>
  document.importNode(element(`${name}-template`).content.firstElementChild, true);

export const isTouchScreen = () => matchMedia("(pointer: coarse)").matches;

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

// Leaves equal text alone, so that a selection in it lasts.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Makes `nodes` the children of `parent`. Those already in place keep their focus.
export function setChildren(parent, nodes) {
  const kept = new Set(nodes);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  nodes.forEach((node, i) => {
    if (parent.children[i] !== node) parent.insertBefore(node, parent.children[i] ?? null);
  });
}

export async function copyText(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page that came from another machine over plain HTTP has only the older way.
  const focused = document.activeElement;
  const box = Object.assign(document.createElement("textarea"), { value: text, readOnly: true });
  box.className = "spoken";
  document.body.append(box);
  box.select();
  const copied = document.execCommand("copy");
  box.remove();
  focused?.focus();
  if (!copied) throw new Error("The browser did not allow copying. Select the text instead.");
}

export function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
