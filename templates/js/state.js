// What the reader has chosen. Each view redraws itself when a choice that it depends on changes.

export const state = {
  output: 0,
  feature: null,
  colour: "auto",
  split: false,
  anchor: 0,
  spacing: "value",
  limits: "free",
  scale: 0,
  hide: false,
  ale: false,
  row: null, // index among the drawn curves
  hovered: null,
  pair: 0,
  interactionOnly: false,
};

const watchers = [];

export function watch(keys, callback) {
  watchers.push({ keys, callback });
}

export function change(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, callback } of watchers) {
    if (keys.some((key) => changed.includes(key))) callback();
  }
}

export function bindControl(input, key, parse = (value) => value) {
  input.addEventListener("change", () => change({ [key]: input.type === "checkbox" ? input.checked : parse(input.value) }));
}

// Unpacking is asynchronous. A slow, older answer must not be drawn over a newer one.
export function latestOnly(load, show) {
  let latest = 0;
  return async () => {
    const ticket = ++latest;
    const loaded = await load();
    if (ticket === latest) show(loaded);
  };
}
