// What the reader has chosen. All of it is in the page's address, and each part of the page
// redraws itself when a choice that it depends on changes.

// Each choice is a flag or a text. An empty text leaves the choice to the page.
export const DEFAULTS = {
  section: "", // the id of the part of the page that the reader is at
  output: "",
  feature: "",
  view: "",
  scale: "",
  colour: "",
  split: false,
  anchor: "",
  spacing: "",
  limits: "free",
  hide: false,
  ale: false,
  pair: "",
  interaction: false,
  row: "",
  other: "",
  overlay: false,
  order: "position",
  find: "",
  every: false,
  sort: "",
  levels: "", // how the tables of segments are sorted
  search: "",
  more: false,
  unfold: false,
  quiz: "",
};

// The choices that lose their meaning when another one changes.
const DEPENDENTS = { feature: ["anchor", "colour"], output: ["pair"] };

export const state = { ...DEFAULTS };

const watchers = [];
let isStarted = false;

export function watch(keys, callback) {
  watchers.push({ keys, callback });
}

// The state that would follow from some changes.
export function stateAfter(changes) {
  const next = { ...state };
  for (const [key, dependents] of Object.entries(DEPENDENTS)) {
    if (key in changes && changes[key] !== state[key]) {
      for (const dependent of dependents) next[dependent] = DEFAULTS[dependent];
    }
  }
  return { ...next, ...changes };
}

// Takes on a whole state. The first call tells every watcher, so that each part draws itself.
export function setState(next) {
  const changed = Object.keys(DEFAULTS).filter((key) => !isStarted || next[key] !== state[key]);
  isStarted = true;
  Object.assign(state, next);
  for (const { keys, callback } of watchers) {
    if (keys.some((key) => changed.includes(key))) callback();
  }
}

// Unpacking is asynchronous. A slow, older answer must not be drawn over a newer one.
export function latestOnly(load, show) {
  let latest = 0;
  return async () => {
    latest += 1;
    const ticket = latest;
    const loaded = await load();
    if (ticket === latest) show(loaded);
  };
}
