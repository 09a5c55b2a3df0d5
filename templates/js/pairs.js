// The two-way plot.
import { Chart } from "./chart.js";
import { byId, element, paint, setOptions, slot } from "./dom.js";
import { dot } from "./records.js";
import { bindControl, latestOnly, state, watch } from "./state.js";
import { leftRoom, numberText, xAxis } from "./ticks.js";
import { page, unpack } from "./unpack.js";

export function startPairs() {
  const figure = byId("pair-figure");
  const chart = new Chart(slot(figure, "main"));
  let shown = null;

  function show(pairs) {
    const pair = pairs[state.pair] ?? pairs[0];
    byId("pair-plot").hidden = !pair;
    if (!pair) return;
    shown = { pair, surface: state.interactionOnly ? pair.interaction : pair.joint };
    const { quantity } = page.outputs[state.output].scales[0];
    const caption = state.interactionOnly ? `${quantity}, less both features’ separate effects` : `average ${quantity}`;
    setOptions(byId("pair"), pairs.map(({ x, y }, index) => [index, `${x.name} × ${y.name}`]), pairs.indexOf(pair));
    slot(figure, "caption").textContent = caption;
    slot(figure, "axis").textContent = pair.x.name;
    slot(figure, "y-axis").textContent = pair.y.name;
    slot(figure, "readout").textContent = pair.summary;
    slot(figure, "ramp").replaceChildren(...ramp(shown.surface));
    chart.label(`Heat map of ${caption} over ${pair.x.name} and ${pair.y.name}`);
    chart.show((width) => heatPlan(shown, width));
  }

  const update = latestOnly(() => Promise.all(page.outputs[state.output].pairs.map(unpack)), show);
  const read = (at) => (slot(figure, "readout").textContent = cellText(shown, at));
  for (const type of ["pointermove", "click"]) chart.container.addEventListener(type, (event) => read(chart.locate(event)));
  chart.container.addEventListener("pointerleave", () => read(null));
  bindControl(byId("pair"), "pair", Number);
  bindControl(byId("interaction-only"), "interactionOnly");
  watch(["output", "pair", "interactionOnly"], update);
  update();
}

function ramp({ colours, bounds }) {
  const every = bounds.some((bound) => bound.length > 6) ? 2 : 1;
  return colours.map((colour, index) => {
    const step = element("span", "", element("span", "", index % every ? "" : (bounds[index] ?? "")));
    step.style.setProperty("--key", paint(colour));
    return step;
  });
}

function cellText({ pair, surface }, at) {
  const [a, b] = at ? [Math.round(at.x), Math.round(at.y)] : [];
  const value = surface.values[a]?.[b];
  if (value === undefined) return pair.summary;
  const place = `${pair.x.name} = ${pair.x.points[a]}, ${pair.y.name} = ${pair.y.points[b]}`;
  return `${place}: ${numberText(value)}. Rows here: ${pair.counts[a][b] || (page.rows ? 0 : "under 5")}.`;
}

function heatPlan({ pair, surface }, width) {
  const [across, up] = [pair.x.points.length, pair.y.points.length];
  const axisOf = ({ ticks, points }) => ({ ticks, labels: ticks.map((tick) => points[tick]) });
  const y = { yDomain: [-0.5, up - 0.5], yTicks: pair.y.ticks, yLabels: axisOf(pair.y).labels, yGrid: false };
  const left = leftRoom(y);
  const height = Math.min(340, Math.max(130, up * 22));
  const cellWidth = (width - left - 12) / across;
  const x = xAxis(axisOf(pair.x), pair.x.nominal, cellWidth);
  const largestDot = (0.5 * Math.min(cellWidth, height / up, 30)) ** 2;
  const most = Math.max(...pair.counts.flat());
  const data = { boxes: [], veil: [], dots: [] };
  pair.counts.forEach((counts, a) =>
    counts.forEach((count, b) => {
      const box = { x: a - 0.5, x2: a + 0.5, y: b - 0.5, y2: b + 0.5 };
      data.boxes.push({ ...box, colour: paint(surface.colours[surface.classes[a][b]]) });
      if (count) data.dots.push({ ...dot(a, b, "#fff9", Math.max(5, (largestDot * count) / most)), fill: "#111b" });
      else data.veil.push(box);
    }),
  );
  data.contours = surface.contours.flatMap((points, id) => points.map(([a, b]) => ({ x: a, y: b, id, colour: paint("ink") })));
  const signals = { ...y, ...x.signals, xDomain: [-0.5, across - 0.5] };
  return { kind: "heat", data, signals, height, padding: { left, right: 12, top: 4, bottom: x.room } };
}
