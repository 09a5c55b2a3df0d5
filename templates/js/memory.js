// Remembers which features' curves the reader has seen, and their answers to the quiz.
//
// It is kept in the browser, so that it lasts through a reload and into a new tab.
import { page } from "./unpack.js";

const storageKey = `icereport:${page.key}`;
let memory = { seen: [], answers: [] };

export const wasSeen = (name) => recalled().seen.includes(name);
export const answerTo = (quiz) => recalled().answers.find((answer) => answer.quiz === quiz);

export function keepAnswer(answer) {
  keep({ answers: [...recalled().answers, answer] });
}

// Only chart.js calls this, for whatever it draws in the reader's sight.
export function markSeen(names) {
  if (!page.lineups?.length || names.every(wasSeen)) return;
  keep({ seen: [...new Set([...recalled().seen, ...names])] });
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
