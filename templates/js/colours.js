// What a feature's curves can be coloured by.
import { currentOutput } from "./outputs.js";
import { state } from "./state.js";
import { page, unpack } from "./unpack.js";

const columnKey = (name) => `by:${name}`;
const segmentKey = (name) => `segment:${name}`;

// Each choice has a `key` for the address, a `text` for the menu, and packed `data` or `groups`.
export function colourChoices(feature) {
  const output = currentOutput();
  const choices = [{ key: "none", text: "Nothing" }];
  if (!page.columns.length) return choices;
  for (const key of ["subgroups", "clusters"]) {
    if (feature[key]) choices.push({ key, text: feature.views[0][key].title, groups: feature[key] });
  }
  for (const { name, data } of page.segments) {
    choices.push({ key: segmentKey(name), text: `${name} (segment)`, data });
  }
  choices.push({ key: "prediction", text: "The prediction", data: output.predictionColours });
  if (output.targetColours) {
    const text = `The target (${output.targetName})`;
    choices.push({ key: "target", text, data: output.targetColours });
  }
  for (const { name, data } of page.columns) {
    const text = name === feature.partner ? `${name} (partner)` : name;
    choices.push({ key: columnKey(name), text, data });
  }
  return choices;
}

// Resolves to { key, name, legend, codes, texts, canSplit }. A row's code is its place in the legend.
export async function loadColours(feature) {
  const choices = colourChoices(feature);
  const find = (key) => choices.find((choice) => choice.key === key);
  const { key, data, groups } = find(state.colour) ?? find(usualKey(feature)) ?? choices[0];
  if (groups) return { key, ...groups };
  if (!data) return { key, legend: [] };
  const { name, graded, split, texts } = await unpack(data);
  const colouring = state.split && split ? split : graded;
  return { key, name, ...colouring, texts: key === "prediction" ? [] : texts, canSplit: Boolean(split) };
}

export function colourOfRow({ legend, codes }, row) {
  if (!codes) return "curve";
  return legend[codes[row]]?.[1] ?? "other";
}

// What the report was told to colour by, or else the feature's partner.
function usualKey(feature) {
  let name = page.colourBy;
  if (name === null || name === feature.name) name = feature.partner;
  if (page.columns.some((column) => column.name === name)) return columnKey(name);
  if (page.segments.some((segment) => segment.name === name)) return segmentKey(name);
  if (name === "prediction") return "prediction";
  if (name === currentOutput().targetName) return "target";
  return "none";
}
