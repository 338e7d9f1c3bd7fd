// What the user has chosen, which holds for every chat.

import { element } from "./dom.js";
import { keepField } from "./store.js";

export const apiKey = () => element("key").value.trim();

export const systemMessage = () => element("system").value.trim();

// The fields of a chat request. A null leaves the choice to the server.
export function requestFields() {
  const number = (id) => (element(id).value === "" ? null : element(id).valueAsNumber);
  return {
    model: element("model").value,
    temperature: number("temperature"),
    max_tokens: number("max-tokens"),
    reasoning_effort: (!element("effort").hidden && element("effort").value) || null,
  };
}

// Points out the first setting that is not valid, if there is one.
export function checkSettings() {
  if (element("settings").checkValidity()) return true;
  element("settings").togglePopover(true);
  return element("settings").reportValidity();
}

export function askForKey() {
  element("key-field").hidden = false;
  element("settings").togglePopover(true);
  element("key").focus();
}

for (const id of ["system", "temperature", "max-tokens", "effort"]) {
  keepField(element(id), "localStorage");
}
keepField(element("key"), "sessionStorage"); // a secret, so it goes with the tab
element("key-field").hidden = !apiKey();

element("settings").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input")) element("settings").hidePopover();
});
