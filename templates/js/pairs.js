// The two-way plot of a pair, and the readout of the cell that the reader points at.
import { bindControl, expectKnown } from "./address.js";
import { byId, element, fillFacts, indexOfLeast, paint, setOptions, showVerdict } from "./dom.js";
import { Figure } from "./figure.js";
import { predictionText } from "./numbers.js";
import { currentOutput } from "./outputs.js";
import { latestOnly, state, watch } from "./state.js";
import { page, unpack } from "./unpack.js";

const MOVE_OF_KEY = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// An address names a pair as "a*b", in either order, or by its rank from 0.
const keysOf = ({ names: [one, other] }, rank) => [`${one}*${other}`, `${other}*${one}`, `${rank}`];

function currentPair() {
  const { pairs } = currentOutput();
  return pairs.find((pair, rank) => keysOf(pair, rank).includes(state.pair)) ?? pairs[0];
}

export function startPairs() {
  const figure = new Figure(byId("pair-figure"));
  const area = figure.main.container;
  let shown = null;
  let cell = null; // its index along the feature, and along the partner

  function show(pair) {
    byId("pair-plot").hidden = !pair;
    if (!pair) return;
    const { pairs } = currentOutput();
    const options = pairs.map((one) => [keysOf(one)[0], one.names.join(" × ")]);
    setOptions(byId("pair"), options, keysOf(pair)[0]);
    shown = { ...pair, ...(state.interaction ? pair.interaction : pair.joint) };
    const isHeatMap = shown.plot.kind === "heat";
    figure.show(isHeatMap ? { ...shown.plot, legend: [] } : shown.plot);
    byId("pair-ramp").replaceChildren(...(isHeatMap ? rampOf(shown.plot) : []));
    byId("heat-note").hidden = !isHeatMap;
    byId("lines-note").hidden = isHeatMap;
    byId("pair-names").textContent = pair.names.join(" × ");
    showVerdict(byId("pair-verdict"), pair.verdict);
    byId("pair-meaning").textContent = pair.meaning;
    fillFacts(byId("pair-facts"), pair.facts);
    read(null);
  }

  function read(chosen) {
    cell = chosen;
    byId("pair-readout").textContent = cellText(shown, cell);
    byId("pair-readout").classList.toggle("active", Boolean(cell));
    figure.main.light(litIndex(shown, cell));
  }

  function readAtPointer(event) {
    const at = figure.main.locate(event);
    if (at) read(cellAt(shown, at));
  }

  area.tabIndex = 0;
  area.setAttribute("aria-describedby", "pair-readout");
  area.addEventListener("pointermove", readAtPointer);
  area.addEventListener("click", readAtPointer);
  area.addEventListener("keydown", (event) => {
    if (!(event.key in MOVE_OF_KEY)) return;
    event.preventDefault();
    read(cell ? moved(shown, cell, MOVE_OF_KEY[event.key]) : [0, 0]);
  });

  bindControl(byId("pair"), "pair");
  bindControl(byId("interaction-only"), "interaction");
  expectKnown("pair", "plot of the pair", (key) => currentOutput().pairs.flatMap(keysOf).includes(key));
  const load = () => currentPair() && unpack(currentPair().data);
  watch(["output", "pair", "interaction"], latestOnly(load, show));
}

// The colours of a heat map, with the values that part them.
function rampOf({ legend, values: { colourBounds } }) {
  const isCrowded = colourBounds.length > 6 && colourBounds.some((bound) => bound.length > 5);
  return legend.map(([, colour], index) => {
    const step = element("span");
    step.style.setProperty("--key", paint(colour));
    if (index === 0) step.append(element("span", "first", colourBounds[0]));
    const isThinned = isCrowded && (legend.length - index) % 2 === 0;
    if (!isThinned) step.append(element("span", "", colourBounds[index + 1] ?? ""));
    return step;
  });
}

function cellAt({ plot, labels }, at) {
  const across = indexOfLeast(plot.layout.x.map((x) => Math.abs(x - at.x)));
  if (plot.kind === "heat") return [across, clamp(Math.floor(at.y), labels[1].length)];
  const line = indexOfLeast(plot.data.series.map(({ curve }) => Math.abs(curve[across] - at.y)));
  return plot.values.lineSide === 0 ? [line, across] : [across, line];
}

// A heat map outlines the cell. A chart of lines marks its place along the axis.
function litIndex({ plot, labels }, cell) {
  if (!cell) return -1;
  if (plot.kind === "heat") return cell[0] * labels[1].length + cell[1];
  return cell[1 - plot.values.lineSide];
}

function moved({ plot, labels }, cell, [across, up]) {
  const move = plot.values.lineSide === 0 ? [up, across] : [across, up];
  return cell.map((index, side) => clamp(index + move[side], labels[side].length));
}

function cellText({ plot, names, labels, values, probabilities, counts }, cell) {
  if (!cell) return "Point at the chart, tap it, or use the arrow keys, to read a value.";
  const place = cell.map((index, side) => `${names[side]} = ${labels[side][index]}`).join(", ");
  const [first, second] = cell;
  let count = counts[first][second];
  if (count === 0 && !page.rows) count = "under 5";
  let value = predictionText(values[first][second], plot.values);
  if (probabilities) {
    value = `${predictionText(probabilities[first][second], { percent: true })} (log-odds ${value})`;
  }
  return `${place}: ${value}. Rows here: ${count}.`;
}

const clamp = (index, length) => Math.max(0, Math.min(index, length - 1));
