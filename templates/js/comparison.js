// Starts a comparison's page, where the models' curves lie over each other.
import { bindControl, expectKnown, startAddress } from "./address.js";
import { byId, fillLegend, setOptions } from "./dom.js";
import { Figure, startFixedFigures } from "./figure.js";
import { startMultiples } from "./multiples.js";
import { numberText } from "./numbers.js";
import { currentFeature, currentOutput, startOutputs } from "./outputs.js";
import { startRanking } from "./ranking.js";
import { latestOnly, state, watch } from "./state.js";
import { page, unpack } from "./unpack.js";

function startOverlay() {
  const average = new Figure(byId("average-figure"), { eager: true });
  const centred = new Figure(byId("centred-figure"));

  function show(plots) {
    const { name } = currentFeature();
    const options = currentOutput().features.map((one) => [one.name, one.name]);
    byId("feature-name").textContent = name;
    setOptions(byId("feature"), options, name);
    average.show({ ...plots.average, legend: [] });
    centred.show({ ...plots.centred, legend: [] });
  }

  bindControl(byId("feature"), "feature");
  watch(["output", "feature"], latestOnly(() => unpack(currentFeature().data), show));
  fillLegend(byId("model-legend"), "", page.legend);
}

function startRows() {
  const showMultiples = startMultiples();

  async function load() {
    const { rows } = currentOutput();
    const row = rows.find(({ key }) => key === state.row) ?? rows[0];
    return { row, plots: row && (await unpack(row.data)) };
  }

  function show({ row, plots }) {
    const { rows, quantity } = currentOutput();
    byId("rows").hidden = !row;
    if (!row) return;
    setOptions(byId("profile-row"), rows.map(({ key, name }) => [key, name]), row.key);
    const legend = page.legend.map((entry, model) => [...entry, numberText(row.predictions[model], 4)]);
    fillLegend(byId("profile-legend"), "", legend);
    byId("profile-quantity").textContent = `Vertical axis: ${quantity}`;
    showMultiples(plots);
  }

  bindControl(byId("profile-row"), "row");
  expectKnown("row", "row", () => currentOutput().rows.map(({ key }) => key));
  watch(["output", "row"], latestOnly(load, show));
}

startOutputs();
startRanking();
startFixedFigures();
if (byId("curves")) startOverlay();
if (byId("rows")) startRows();
startAddress();
