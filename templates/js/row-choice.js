// The menus of rows in "One row", which the reader can search and sort.
import { bindControl } from "./address.js";
import { byId, link, setOptions } from "./dom.js";
import { predictionText } from "./numbers.js";
import { currentOutput } from "./outputs.js";
import { drawnRows, rowIndex, scaleIndex } from "./rows.js";
import { state, watch } from "./state.js";

const MOST_LISTED = 8;

// The index of the chosen row, or else of the first row of interest, or else of the first row.
export function profiledRow() {
  const chosen = rowIndex(state.row);
  if (chosen >= 0) return chosen;
  return Math.max(0, drawnRows.findIndex((row) => row.ofInterest));
}

// One row is read in plain numbers, such as probabilities, unless the reader chooses a scale.
export function profileScaleIndex() {
  if (state.scale) return scaleIndex();
  return Math.max(0, currentOutput().scales.findIndex((scale) => scale.isResponse));
}

export function startRowChoice() {
  bindControl(byId("profile-row"), "row");
  bindControl(byId("profile-other"), "other");
  bindControl(byId("profile-order"), "order");
  bindControl(byId("profile-find"), "find");
  watch(["output", "scale", "row", "other", "order", "find"], offerRows);
}

function offerRows() {
  const wanted = state.find.trim().toLowerCase();
  const rows = orderedRows();
  const matching = rows.filter(({ name }) => name.toLowerCase().includes(wanted));
  const chosenKey = drawnRows[profiledRow()].key;
  const offered = rows.filter((row) => row.key === chosenKey || matching.includes(row));
  setOptions(byId("profile-row"), offered.map(optionOf), chosenKey);
  const otherKey = rowIndex(state.other) < 0 ? "" : state.other;
  setOptions(byId("profile-other"), [["", "No other row"], ...rows.map(optionOf)], otherKey);
  showMatches(wanted, matching);
}

function orderedRows() {
  const { predictions } = currentOutput();
  const rows = drawnRows.map((row, index) => {
    const prediction = predictions[profileScaleIndex()]?.[index];
    return { ...row, size: predictions[0][index], prediction };
  });
  if (state.order === "highest") return rows.sort((one, other) => other.size - one.size);
  if (state.order === "lowest") return rows.sort((one, other) => one.size - other.size);
  return rows.sort((one, other) => other.ofInterest - one.ofInterest);
}

function optionOf({ key, name, ofInterest, prediction }) {
  const parts = [name];
  const scale = currentOutput().scales[profileScaleIndex()];
  if (Number.isFinite(prediction)) parts.push(predictionText(prediction, scale));
  if (ofInterest) parts.push("of interest");
  return [key, parts.join(" · ")];
}

// Lists the first few rows that match the search as links, or says how to add one that is not here.
function showMatches(wanted, matching) {
  const isExact = ({ key, name }) => [key, name].some((text) => text.toLowerCase() === wanted);
  const exact = matching.filter(isExact);
  const first = [...new Set([...exact, ...matching])].slice(0, MOST_LISTED);
  const links = first.flatMap(({ key, name }) => [" ", link(`#profile&row=${encodeURIComponent(key)}`, name)]);
  const status = byId("profile-matches");
  status.replaceChildren();
  if (!wanted) return;
  if (!exact.length) status.append(`No row on this page is exactly “${state.find.trim()}”. `);
  if (first.length) status.append(`${matching.length} found:`, ...links);
}
