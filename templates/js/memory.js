// Which features the reader has seen, and their quiz answers. It lasts as long as the tab, reloads included.
import { page } from "./unpack.js";

const storageKey = `icereport:${page.key}`;
const memory = { opened: [], answers: [], ...recalled() };

function recalled() {
  try {
    return JSON.parse(sessionStorage.getItem(storageKey));
  } catch {
    return {}; // a sandboxed frame has no storage, and remembers only until it is reloaded
  }
}

function keep() {
  try {
    sessionStorage.setItem(storageKey, JSON.stringify(memory));
  } catch {
    // as above
  }
}

export const wasOpened = (name) => memory.opened.includes(name);
export const answerTo = (quiz) => memory.answers.find((answer) => answer.quiz === quiz);

export function markOpened(name) {
  if (!wasOpened(name)) memory.opened.push(name);
  keep();
}

export function keepAnswer(answer) {
  memory.answers.push(answer);
  keep();
}
