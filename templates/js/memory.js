// Remembers which features' curves the reader has seen, and their answers to the quiz.
//
// It is kept in the browser, so that it lasts through a reload and into a new tab.
import { watchVisibility } from "./dom.js";
import { DEFAULTS, watch } from "./state.js";
import { page } from "./unpack.js";

const GLANCE_MS = 500; // scrolling past a chart is not a look, but pausing on it is
const storageKey = `icereport:${page.key}`;
let memory = { seen: [], answers: [] };

export const wasSeen = (name) => recalled().seen.includes(name);
export const answerTo = (quiz) => recalled().answers.find((answer) => answer.quiz === quiz);

export function keepAnswer(answer) {
  keep({ answers: [...recalled().answers, answer] });
}

export function markSeen(names) {
  keep({ seen: [...new Set([...recalled().seen, ...names])] });
}

// Marks the features that `names()` gives as seen, whenever `target` stays on the screen.
export function markWhenSeen(target, names) {
  let isVisible = false;
  let timer;

  function restart() {
    clearTimeout(timer);
    if (isVisible) timer = setTimeout(() => markSeen(names()), GLANCE_MS);
  }

  watchVisibility(target, "-40px 0px", (visible) => {
    isVisible = visible;
    restart();
  });
  watch(Object.keys(DEFAULTS), restart);
}

function recalled() {
  try {
    memory = JSON.parse(localStorage.getItem(storageKey)) ?? memory;
  } catch {
    // A sandboxed frame has no storage, and remembers only until it is reloaded.
  }
  return memory;
}

function keep(changes) {
  memory = { ...memory, ...changes };
  try {
    localStorage.setItem(storageKey, JSON.stringify(memory));
  } catch {
    // As in `recalled`.
  }
}
