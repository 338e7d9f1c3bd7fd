// The menu of models, and what is known of the chosen one.

import { describeModel, listModels } from "./api.js";
import { element } from "./dom.js";
import { recall, remember } from "./store.js";

const menu = element("model");
const descriptions = new Map(); // by name

// A name that this server does not have leaves the choice as it is.
export function chooseModel(name) {
  if ([...menu.options].some((option) => option.value === name)) menu.value = name;
}

export async function loadModels(preferred) {
  const names = await listModels();
  descriptions.clear();
  menu.replaceChildren(...names.map((name) => new Option(name, name)));
  chooseModel(recall("localStorage", "model"));
  chooseModel(preferred);
}

// Returns { context, reasons }. Offers the choice of thinking if the model can make use of it.
export async function chosenModel() {
  if (!menu.options.length) await loadModels();
  const name = menu.value;
  if (!descriptions.has(name)) descriptions.set(name, await describeModel(name));
  if (name !== menu.value) return chosenModel(); // the choice changed meanwhile
  const model = descriptions.get(name);
  element("effort").hidden = !model.reasons;
  if (!model.chats) throw new Error(`${name} is an embedding model, so it cannot chat.`);
  return model;
}

menu.addEventListener("change", () => remember("localStorage", "model", menu.value));
