// One row's curves along every feature, as small multiples, and what would take it past a cut-off.
import { bindControl } from "./address.js";
import { byId, element, fillLegend, link, sentence, watchVisibility } from "./dom.js";
import { setScaleOptions } from "./feature-controls.js";
import { markWhenSeen } from "./memory.js";
import { extentOf, startMultiples } from "./multiples.js";
import { predictionText } from "./numbers.js";
import { currentOutput } from "./outputs.js";
import { profiledRow, profileScaleIndex, startRowChoice } from "./row-choice.js";
import { drawnRows, rowIndex } from "./rows.js";
import { latestOnly, state, watch } from "./state.js";
import { page, unpack } from "./unpack.js";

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
    setScaleOptions(byId("profile-scale"), profileScaleIndex());
    byId("profile-other").disabled = isOverlaid();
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
  markWhenSeen(byId("profile-panels"), () => currentOutput().features.map(({ name }) => name));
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
    return { ...line, row: index, colour, prediction, far: false };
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
