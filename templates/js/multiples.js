// Small multiples of what-if curves, in order of effect, on one vertical axis.
import { Chart } from "./chart.js";
import { byId, element } from "./dom.js";
import { linesPlan } from "./lines.js";
import { extent, padded } from "./ticks.js";

const PANELS_AT_FIRST = 12;
const LEVEL_COLOURS = 7;

export const levelColour = (index) => `level-${index % LEVEL_COLOURS}`;

const effectOf = ({ series }) => Math.max(...series.map(({ curve }) => Math.max(...curve) - Math.min(...curve)));

// Returns a function that shows panels, each { feature, series }.
export function multiples() {
  let [most, charts, current] = [PANELS_AT_FIRST, [], []];

  function show(panels) {
    current = panels;
    const shown = panels.sort((one, other) => effectOf(other) - effectOf(one)).slice(0, most);
    const limits = padded(extent(shown.flatMap(({ series }) => series.map(({ curve }) => curve))));
    byId("all-profiles").hidden = panels.length <= most;
    charts.forEach((chart) => chart.remove());
    byId("profile-panels").replaceChildren();
    charts = shown.map((panel) => addPanel(panel, limits));
  }

  byId("all-profiles").addEventListener("click", () => {
    most = Infinity;
    show(current);
  });
  return show;
}

function addPanel({ feature, series }, limits) {
  const values = [...new Set(series.map(({ text }) => text))].join(" and ");
  const area = element("div", "chart");
  area.setAttribute("role", "img");
  const caption = element("figcaption", "", element("b", "", feature.name), `own value: ${values}`);
  byId("profile-panels").append(element("figure", "", caption, area));
  const chart = new Chart(area);
  chart.label(`Chart of the prediction as ${feature.name} changes`);
  chart.show(linesPlan({ feature, layout: feature.layouts.value, series, limits, height: 120, asDots: true }));
  return chart;
}
