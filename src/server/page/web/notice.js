// Messages from the page itself: one above the composer, and one for screen readers alone.

import { element } from "./dom.js";
import { askForKey } from "./settings.js";

// `actions` maps the labels of buttons to what they do.
export function showNotice(text, actions = {}) {
  const buttons = Object.entries(actions).map(([textContent, action]) => {
    const button = Object.assign(document.createElement("button"), { textContent });
    button.addEventListener("click", () => {
      clearNotice();
      action();
    });
    return button;
  });
  Object.assign(element("notice"), { hidden: false, className: "" });
  element("notice-text").textContent = text;
  element("notice-actions").replaceChildren(...buttons);
}

export function showProblem(error, actions) {
  showNotice(error.message, actions);
  element("notice").className = "problem";
  if (error.status === 401) askForKey();
}

// The button that deleted something is gone with it, so the focus moves here.
export function offerUndo(text, undo) {
  showNotice(text, { Undo: undo });
  element("notice-actions").firstChild.focus();
}

export function clearNotice() {
  element("notice").hidden = true;
}

export function announce(text) {
  element("status").textContent = text;
}
