// One row's curves along every feature, as small multiples.
import { bindControl } from "./address.js";
import { byId, fillLegend, watchVisibility } from "./dom.js";
import { setScaleOptions } from "./feature-controls.js";
import { markWhenSeen } from "./memory.js";
import { extentOf, startMultiples } from "./multiples.js";
import { predictionText } from "./numbers.js";
import { currentOutput } from "./outputs.js";
import { profiledRow, startRowChoice } from "./row-choice.js";
import { drawnRows, rowIndex, scaleIndex } from "./rows.js";
import { latestOnly, state, watch } from "./state.js";
import { page, unpack } from "./unpack.js";

export function startProfile() {
  const showMultiples = startMultiples();
  let isNear = false;
  let isDue = false;

  async function load() {
    const { lines, scale } = chosenLines();
    const names = currentOutput().features.map(({ name }) => name);
    return { lines, scale, plots: await Promise.all(names.map((name) => profilePlot(name, lines, scale))) };
  }

  function show({ lines, scale, plots }) {
    const words = currentOutput().scales[scale];
    const legend = lines.map(({ label, colour, prediction }) => {
      return [label, colour, predictionText(prediction, words)];
    });
    const quantity = isOverlaid() ? words.unnamedQuantity : words.quantity;
    fillLegend(byId("profile-legend"), "", legend);
    byId("profile-quantity").textContent = `Vertical axis: ${quantity}`;
    showMultiples(plots);
  }

  // Ordering the charts needs every feature unpacked, so that waits until the section is near.
  const draw = latestOnly(load, show);
  function update() {
    setScaleOptions(byId("profile-scale"));
    byId("profile-other").disabled = isOverlaid();
    isDue = !isNear;
    if (isNear) draw();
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

// The lines to draw, each for one row and one output, and the index of the scale that they are on.
function chosenLines() {
  const row = profiledRow();
  let lines;
  if (isOverlaid()) {
    lines = page.outputs.map((output) => ({ row, output, label: output.title }));
  } else {
    const rows = [row, rowIndex(state.other)].filter((index) => index >= 0);
    lines = rows.map((one) => ({ row: one, output: currentOutput(), label: drawnRows[one].name }));
  }
  // An older report holds its rows of interest on its own scale only.
  const isKnown = ({ row, output }) => Number.isFinite(output.predictions[scaleIndex()]?.[row]);
  const scale = lines.every(isKnown) ? scaleIndex() : 0;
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
    return { ...features[index].views[scale].ice.data.rows[row], row: index, colour, prediction };
  });
  const blank = features[0].views[scale].profile;
  const ownValues = new Set(lines.map(({ row }) => features[0].own[row]));
  const extent = extentOf(series.flatMap(({ curve, prediction }) => [...curve, prediction]));
  return {
    ...blank,
    caption: blank.caption + [...ownValues].join(" and "),
    data: { ...blank.data, series },
    values: { ...blank.values, extent },
  };
}
