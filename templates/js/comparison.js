// The charts of a comparison: models laid over each other.
import { Chart } from "./chart.js";
import { byId, fillLegend, paint, setOptions, slot } from "./dom.js";
import { linesPlan } from "./lines.js";
import { followLinks, goTo, parameters, remember } from "./links.js";
import { levelColour, multiples } from "./multiples.js";
import { startOutputs } from "./outputs.js";
import { startRanking } from "./ranking.js";
import { minus, stretches } from "./records.js";
import { change, latestOnly, state, watch } from "./state.js";
import { extent, numberText, padded } from "./ticks.js";
import { curvesOf, page, unpack } from "./unpack.js";

const current = () => page.outputs[state.output];
const modelsOf = (feature) => feature.models.flatMap((model, index) => (model ? [{ ...model, colour: levelColour(index) }] : []));

function startOverlay() {
  const [averages, centred] = ["average", "centred"].map((key) => new Chart(slot(byId(`${key}-figure`), "main"), { eager: true }));

  function draw(chart, caption, feature, plan) {
    const figure = chart.container.closest("figure");
    slot(figure, "caption").textContent = caption;
    slot(figure, "axis").textContent = feature.title;
    chart.label(`Chart of ${caption} for each model`);
    chart.show(plan);
  }

  function show(feature) {
    const { quantity, features } = current();
    const models = modelsOf(feature);
    const shared = { feature, layout: feature.layouts.value, height: 280 };
    byId("feature-name").textContent = feature.name;
    setOptions(byId("feature"), features.map(({ name }, index) => [index, name]), features.findIndex(({ name }) => name === feature.name));
    const series = models.map(({ average, colour }) => ({ curve: average, colour }));
    draw(averages, `average ${quantity}`, feature, linesPlan({ ...shared, series, limits: padded(extent(series.map(({ curve }) => curve))) }));
    draw(centred, `change in ${quantity} from ${feature.name} = ${feature.points[0]}`, feature, centredPlan(shared, models));
  }

  const load = () => unpack((current().features.find(({ name }) => name === state.feature) ?? current().features[0]).data);
  watch(["output", "feature"], latestOnly(load, show));
  byId("feature").addEventListener("change", (event) => {
    change({ feature: current().features[event.target.value].name });
    remember(`#feature=${encodeURIComponent(state.feature)}`);
  });
  fillLegend(byId("model-legend"), "", page.names.map((name, index) => [name, levelColour(index)]));
}

function centredPlan(shared, models) {
  const fromStart = (curve) => minus(curve, curve[0]);
  const thin = { solid: [], dashed: [] };
  const all = models.flatMap(({ curves, marks, colour }) =>
    curvesOf(curves).map((curve, row) => ({ curve: fromStart(curve), marks: marks[row], colour })),
  );
  all.forEach(({ curve, marks, colour }, id) => {
    const { solid, dashed } = stretches(shared.layout.x, curve, marks, id, paint(colour));
    thin.solid.push(...solid);
    thin.dashed.push(...dashed);
  });
  const series = models.map(({ average, colour }) => ({ curve: fromStart(average), colour }));
  return linesPlan({ ...shared, series, thin, zero: true, limits: padded(extent([...all, ...series].map(({ curve }) => curve))) });
}

function startRows() {
  const showMultiples = multiples();
  const select = byId("profile-row");

  function show(features) {
    const row = current().rows[select.value];
    byId("rows").hidden = !row;
    if (!row) return;
    const entries = page.names.map((name, index) => [name, levelColour(index), numberText(row.predictions[index], 4)]);
    fillLegend(byId("profile-legend"), "", entries);
    byId("profile-quantity").textContent = `Vertical axis: ${current().quantity}`;
    const panelOf = (feature) => ({ feature, series: modelsOf(feature).map(({ rows, colour }) => ({ ...rows[select.value], colour })) });
    showMultiples(features.map(panelOf));
  }

  const update = latestOnly(() => Promise.all(current().features.map(({ data }) => unpack(data))), show);
  function offerRows() {
    setOptions(select, current().rows.map(({ name }, index) => [index, name]), 0);
    update();
  }
  select.addEventListener("change", update);
  watch(["output"], offerRows);
  offerRows();
}

startOutputs((output) => change({ output }));
startRanking();
if (byId("curves")) startOverlay();
if (byId("rows")) startRows();
followLinks((fragment) => {
  const name = parameters(fragment).get("feature");
  change({ feature: name ?? state.feature ?? "" });
  goTo(byId(name === null ? fragment : "curves"));
});
