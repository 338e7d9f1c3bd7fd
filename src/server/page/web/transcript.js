// The turns of the open chat, on the screen.

import { copyText, element, fromTemplate, setChildren, setText } from "./dom.js";
import { markdownView } from "./markdown.js";
import { announce, showProblem } from "./notice.js";

const ENDINGS = {
  stopped: "stopped",
  interrupted: "interrupted",
  limit: "cut off at the limit",
  full: "cut off by a full context",
};

let views = new Map(); // by the id of a turn
let shown = []; // the turns

// ---- A turn ----

function describe(turn, busy) {
  const thinking = turn.reasoning && !turn.answer;
  const ending = ENDINGS[turn.ending] ?? (thinking && "ended");
  const parts = [
    turn.model,
    turn.tokens && `${turn.tokens} ${turn.tokens === 1 ? "token" : "tokens"}`,
    turn.rate && `${turn.rate.toFixed(1)} tokens/s`,
    !busy && ending && (thinking ? `${ending} while still thinking` : ending),
  ];
  return parts.filter(Boolean).join(" · ");
}

function fileView({ name, text }) {
  const node = fromTemplate("file");
  node.querySelector("summary").textContent = name;
  node.querySelector("pre").textContent = text;
  return node;
}

// Returns the turn's node, and a function that brings it up to date.
function turnView({ question, attachments }) {
  const node = fromTemplate("turn");
  const part = (name) => node.querySelector(`.${name}`);
  const button = (action) => node.querySelector(`.actions [data-action=${action}]`);
  const showAnswer = markdownView(part("answer"));
  let answered = null;
  part("question").textContent = question;
  part("files").append(...attachments.map(fileView));

  // Open while the model thinks, and folded once when the answer begins, so that the reader's own
  // choice then stands.
  function showReasoning(turn, busy) {
    part("reasoning").hidden = !turn.reasoning;
    setText(part("thoughts"), turn.reasoning);
    setText(part("reasoning summary"), busy && !turn.answer ? "Thinking…" : "Reasoning");
    if (answered !== Boolean(turn.answer)) part("reasoning").open = !turn.answer;
    answered = Boolean(turn.answer);
  }

  function showActions(turn, next, locked) {
    const count = turn.earlier.length + 1 + turn.later.length;
    part("versions").hidden = count === 1;
    setText(part("position"), `${turn.earlier.length + 1} / ${count}`);
    button("previous").disabled = locked || !turn.earlier.length;
    button("next").disabled = locked || !turn.later.length;
    for (const action of ["regenerate", "edit", "remove"]) button(action).disabled = locked;
    button("copy").disabled = !turn.answer;
    button("resume").hidden = Boolean(locked || next || !turn.ending || !turn.answer);
    part("cut").hidden = !turn.leftOut || Boolean(next?.leftOut);
    part("cut button").disabled = locked;
  }

  function update(turn, next, running) {
    const busy = running && !next;
    node.classList.toggle("writing", busy);
    showReasoning(turn, busy);
    showAnswer(turn.answer);
    setText(part("speed"), describe(turn, busy));
    showActions(turn, next, running);
  }
  return { node, update };
}

// While a reply is `running`, it is that of the last turn.
export function showTurns(turns, running) {
  shown = turns;
  views = new Map(turns.map((turn) => [turn.id, views.get(turn.id) ?? turnView(turn)]));
  turns.forEach((turn, i) => views.get(turn.id).update(turn, turns[i + 1], running));
  const nodes = [...views.values()].map((view) => view.node);
  setChildren(element("log"), nodes);
}

export function showLastTurn(turn) {
  views.get(turn.id)?.update(turn, undefined, true);
}

// ---- Buttons ----

async function copy(button, text) {
  try {
    await copyText(text);
    announce("Copied.");
    button.classList.add("copied");
    setTimeout(() => button.classList.remove("copied"), 1500);
  } catch (error) {
    showProblem(error);
  }
}

// `actions` has a function for each `data-action` that changes the chat. It gets the turn's index.
export function onTurnAction(actions) {
  element("log").addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    if (!button) return;
    const { action } = button.dataset;
    const index = [...element("log").children].indexOf(button.closest(".turn"));
    if (action === "copy") copy(button, shown[index].answer);
    else if (action === "copyCode") {
      // Pasted into a shell, a last line break would run the command.
      copy(button, button.closest(".code").querySelector("code").textContent.replace(/\n$/, ""));
    } else actions[action](index);
  });
}

export function focusVersions(index, action) {
  const versions = element("log").children[index].querySelector(".versions");
  const same = versions.querySelector(`[data-action=${action}]:enabled`);
  (same ?? versions.querySelector(":enabled")).focus();
}

// ---- Scrolling. The end stays in view, unless the reader has left it. ----

const scroller = element("scroller");
const distanceToEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
let following = true;
let lastTop = 0;

function follow() {
  if (following) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  element("to-end").hidden = distanceToEnd() < 100;
}

export function scrollToEnd() {
  following = true;
  follow();
}

scroller.addEventListener("scroll", () => {
  if (scroller.scrollTop < lastTop) following = distanceToEnd() < 1;
  if (scroller.scrollTop > lastTop) following = distanceToEnd() < 48;
  follow();
});
// What the reader unfolds should stay where it is.
scroller.addEventListener("click", (event) => {
  if (event.target.closest("summary")) following = false;
});
element("to-end").addEventListener("click", scrollToEnd);
const sizes = new ResizeObserver(follow);
sizes.observe(element("log"));
sizes.observe(scroller);
