// The section "One row": finding a row, its curves along every feature as small multiples, and what
// would take it past a cut-off.
import { bindControl, choose } from "./address.js";
import { byId, element, fillLegend, link, sentence, setOptions, showControl, watchVisibility } from "./dom.js";
import { extentOf, startMultiples } from "./multiples.js";
import { predictionText } from "./numbers.js";
import { chosenScale, currentOutput, scaleOptions } from "./outputs.js";
import { drawnRows, rowIndex } from "./rows.js";
import { latestOnly, state, watch } from "./state.js";
import { page, unpack } from "./unpack.js";

const MOST_LISTED = 8; // of the rows that match a search

export function startProfile() {
  let shown = null;
  let isNear = false;
  let isDue = false;
  const showMultiples = startMultiples((plot, point) => pointText(plot, point, shown));

  async function load() {
    const { lines, scale } = chosenLines();
    const { features, decisions } = currentOutput();
    const row = profiledRow();
    const plots = await Promise.all(features.map(({ name }) => profilePlot(name, lines, scale)));
    const decision = decisions && (await unpack(decisions))[row];
    return { lines, scale, row, decision, plots: plots.filter(hasCurve) };
  }

  function show(loaded) {
    shown = loaded;
    const { lines, scale, row, decision, plots } = loaded;
    const words = currentOutput().scales[scale];
    const legend = lines.map(({ label, colour, prediction }) => {
      return [label, colour, `${words.unnamedQuantity} ${predictionText(prediction, words)}`];
    });
    for (const { label } of plots[0]?.data.cutOff ?? []) legend.push([label, "fail"]);
    const quantity = isOverlaid() ? words.unnamedQuantity : words.quantity;
    fillLegend(byId("profile-legend"), "", legend);
    byId("profile-quantity").textContent = `Vertical axis: ${quantity}`;
    showDecision(decision, drawnRows[row]);
    showMultiples(plots);
  }

  // Ordering the charts needs every feature unpacked, so that waits until the section is near.
  const draw = latestOnly(load, show);
  function update() {
    const scales = scaleOptions();
    setOptions(byId("profile-scale"), scales, scales[profileScaleIndex()][0]);
    showControl(byId("profile-scale"), scales.length > 1);
    byId("profile-other").disabled = isOverlaid();
    // Another row's risk must not stand where that of a row which is not here was asked for.
    const isAbsent = profiledRow() < 0;
    byId("profile-absent").textContent = isAbsent ? `This page has no curves for “${state.row}”.` : "";
    byId("profile-absent").hidden = !isAbsent;
    byId("profile-found").hidden = isAbsent;
    if (isAbsent) return;
    // Charts that are already there must not be left to show an earlier choice, on paper either.
    isDue = !isNear && !shown;
    if (!isDue) draw();
  }

  watchVisibility(byId("profile"), "600px", (near) => {
    isNear = near;
    if (isDue) update();
  });
  startRowChoice();
  bindControl(byId("profile-scale"), "scale");
  if (byId("all-outputs")) bindControl(byId("all-outputs"), "overlay");
  watch(["output", "row", "other", "overlay", "scale"], update);
}

const isOverlaid = () => state.overlay && page.outputs.length > 1;
const hasCurve = ({ data }) => data.series.some(({ curve }) => curve.some(Number.isFinite));

// The lines to draw, each for one row and one output, and the index of the scale that they are on.
function chosenLines() {
  const row = profiledRow();
  let lines;
  if (isOverlaid()) {
    lines = page.outputs.map((output) => {
      return { row, output, label: `${drawnRows[row].name}, ${output.title}` };
    });
  } else {
    const rows = [row, rowIndex(state.other)].filter((index) => index >= 0);
    lines = rows.map((one) => ({ row: one, output: currentOutput(), label: drawnRows[one].name }));
  }
  // An older report holds its rows of interest on its own scale only.
  const wanted = profileScaleIndex();
  const isKnown = ({ row, output }) => Number.isFinite(output.predictions[wanted]?.[row]);
  const scale = lines.every(isKnown) ? wanted : 0;
  for (const [index, line] of lines.entries()) {
    line.colour = page.levelColours[index % page.levelColours.length];
    line.prediction = line.output.predictions[scale][line.row];
  }
  return { lines, scale };
}

async function profilePlot(name, lines, scale) {
  const load = ({ output }) => unpack(output.features.find((one) => one.name === name).data);
  const features = await Promise.all(lines.map(load));
  const series = lines.map(({ row, colour, prediction }, index) => {
    const line = features[index].views[scale].ice.data.rows[row];
    return { ...line, row: index, colour, prediction, far: false, hidden: false };
  });
  const [{ views, own, points }] = features;
  const blank = views[scale].profile;
  const ownValues = new Set(lines.map(({ row }) => own?.[row] ?? "not known"));
  const heights = series.flatMap(({ curve, prediction }) => [...curve, prediction]);
  const cutOffs = (blank.data.cutOff ?? []).map(({ y }) => y);
  return {
    ...blank,
    caption: blank.caption + [...ownValues].join(" and "),
    data: { ...blank.data, series },
    values: { ...blank.values, labelCutOff: false, extent: extentOf([...heights, ...cutOffs]) },
    points,
  };
}

// As in "Amount = 1400 · row 17: 33%".
function pointText({ title, points, data }, point, { lines, scale }) {
  const words = currentOutput().scales[scale];
  const values = data.series.map(({ curve, dashed }, index) => {
    const isDashed = dashed.some(([first, last]) => first <= point && point <= last);
    const value = `${words.unnamedQuantity} ${predictionText(curve[point], words, 3)}`;
    return ` · ${lines[index].label}: ${value}${isDashed ? " (unlike the data)" : ""}`;
  });
  return [element("b", "", `${title} = ${points[point] ?? "missing"}`), ...values];
}

function showDecision(decision, { name, key }) {
  byId("decision").hidden = !decision;
  if (!decision) return;
  const items = decision.changes.map(([feature, parts]) => {
    const address = `#feature=${encodeURIComponent(feature)}&row=${encodeURIComponent(key)}`;
    return element("li", "", link(address, ...sentence(parts)));
  });
  const row = element("b", "name", name);
  byId("decision-standing").replaceChildren("For ", row, `, ${decision.standing}`);
  byId("decision-changes").replaceChildren(...items);
  byId("decision-some").hidden = !items.length;
  byId("decision-none").hidden = items.length > 0;
  byId("decision-note").textContent = page.notAdvice;
}

// Choosing the row

// The index of the chosen row, which may be -1. With no choice, it is the first row of interest.
function profiledRow() {
  if (state.row) return rowIndex(state.row);
  return Math.max(0, drawnRows.findIndex((row) => row.ofInterest));
}

// One row is read in plain numbers, such as probabilities, unless the reader chooses a scale.
function profileScaleIndex() {
  if (chosenScale() >= 0) return chosenScale();
  return Math.max(0, currentOutput().scales.findIndex((scale) => scale.isResponse));
}

function startRowChoice() {
  bindControl(byId("profile-row"), "row");
  bindControl(byId("profile-other"), "other");
  bindControl(byId("profile-order"), "order");
  bindControl(byId("profile-find"), "find");
  byId("profile-find").addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter") openTypedRow(target.value.trim());
  });
  watch(["output", "scale", "row", "other", "order", "find"], offerRows);
  watch(["output", "scale"], listExtremes);
}

// Only a whole id will do: "C-12" must not open C-123 just because C-12 is not on the page.
function openTypedRow(text) {
  if (text) choose({ row: exactRow(text)?.key ?? text, section: "profile" });
}

function exactRow(text) {
  return drawnRows[rowIndex(text)] ?? drawnRows.find(({ name }) => name.toLowerCase() === text.toLowerCase());
}

function offerRows() {
  const wanted = state.find.trim();
  const rows = orderedRows();
  const matching = rows.filter(({ name }) => name.toLowerCase().includes(wanted.toLowerCase()));
  const chosenKey = drawnRows[profiledRow()]?.key ?? "";
  const offered = rows.filter((row) => row.key === chosenKey || matching.includes(row)).map(optionOf);
  setOptions(byId("profile-row"), chosenKey ? offered : [["", "No row"], ...offered], chosenKey);
  const otherKey = drawnRows[rowIndex(state.other)]?.key ?? "";
  setOptions(byId("profile-other"), [["", "No other row"], ...rows.map(optionOf)], otherKey);
  showMatches(wanted, matching);
}

function predictedRows() {
  const { predictions, scales } = currentOutput();
  const scale = profileScaleIndex();
  return drawnRows.map((row, index) => {
    const prediction = predictions[scale]?.[index];
    const text = Number.isFinite(prediction) ? predictionText(prediction, scales[scale]) : "";
    return { ...row, size: predictions[0][index], text };
  });
}

function orderedRows() {
  const rows = predictedRows();
  if (state.order === "highest") return rows.sort((one, other) => other.size - one.size);
  if (state.order === "lowest") return rows.sort((one, other) => one.size - other.size);
  return rows.sort((one, other) => other.ofInterest - one.ofInterest);
}

function optionOf({ key, name, ofInterest, text }) {
  return [key, [name, text, ofInterest && "of interest"].filter(Boolean).join(" · ")];
}

const rowLink = ({ key, name }) => link(`#profile&row=${encodeURIComponent(key)}`, name);

// Lists the first few rows that match the search as links, and says if none is the very one.
function showMatches(wanted, matching) {
  const status = byId("profile-matches");
  status.replaceChildren();
  if (!wanted) return;
  const exact = exactRow(wanted);
  const found = [...(exact ? [exact] : []), ...matching.filter(({ key }) => key !== exact?.key)];
  const links = found.slice(0, MOST_LISTED).flatMap((row) => [" ", rowLink(row)]);
  if (!exact) status.append(`No row on this page is exactly “${wanted}”. `);
  if (found.length) status.append(`${found.length} found:`, ...links);
}

function listExtremes() {
  const rows = predictedRows();
  const items = currentOutput().extremes.flatMap((indices, end) => {
    const links = indices.map((index) => {
      return element("span", "", rowLink(rows[index]), " ", element("span", "detail", rows[index].text));
    });
    return [element("dt", "", end ? "Lowest" : "Highest"), element("dd", "", ...links)];
  });
  byId("profile-extremes").replaceChildren(...items);
}
