// Lets the reader pick a row's curve in a chart, with the pointer or with the arrow keys.
import { choose } from "./address.js";
import { drawnRows, rowIndex } from "./rows.js";
import { state } from "./state.js";

const REACH = 0.06; // how near the pointer must be to a curve, as a share of the chart's height
const STEP_OF_KEY = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// `onHover` gets the index of the row under the pointer, or -1.
export function allowPointing(figure, onHover) {
  const area = figure.main.container;
  const chooseRow = (row, options) => {
    choose({ row: drawnRows[row]?.key ?? "", section: "curves" }, options);
  };

  area.setAttribute("aria-describedby", "readout");
  area.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse") onHover(rowAt(figure, event));
  });
  area.addEventListener("pointerleave", () => onHover(-1));
  area.addEventListener("click", (event) => chooseRow(rowAt(figure, event)));
  area.addEventListener("keydown", (event) => {
    if (event.key === "Escape") chooseRow(-1);
    const step = STEP_OF_KEY[event.key];
    if (!step || !figure.plot.data.rows) return;
    event.preventDefault();
    onHover(-1);
    const current = rowIndex(state.row);
    const next = current < 0 ? 0 : (current + step + drawnRows.length) % drawnRows.length;
    chooseRow(next, { replace: current >= 0 });
  });
}

function rowAt({ main, plot }, event) {
  const at = main.locate(event);
  if (!at) return -1;
  const place = placeOf(at.x, plot.layout.x);
  const { anchor, hideExtrapolated } = plot.values;
  let nearest = -1;
  let leastDistance = REACH * at.span;
  for (const { row, curve, solid, dashed, far, hidden } of plot.data.rows ?? []) {
    const stretches = hideExtrapolated ? solid : [...solid, ...dashed];
    const drawnPlace = nearestDrawnPlace(stretches, place);
    const level = Number.isFinite(anchor) ? curve[anchor] : 0;
    if (far || hidden || drawnPlace === null || level === null) continue;
    const distance = Math.abs(heightAt(curve, drawnPlace) - level - at.y);
    if (distance < leastDistance) {
      nearest = row;
      leastDistance = distance;
    }
  }
  return nearest;
}

// The fractional grid index at `x`, given where each grid point stands.
function placeOf(x, xs) {
  const after = xs.findIndex((one) => one >= x);
  if (after === 0) return 0;
  if (after < 0) return xs.length - 1;
  return after - 1 + (x - xs[after - 1]) / (xs[after] - xs[after - 1]);
}

// A lone point, such as "missing", is drawn as a short stroke, so it is found from either side.
function nearestDrawnPlace(stretches, place) {
  for (const [first, last] of stretches) {
    if (first <= place && place <= last) return place;
    if (first === last && Math.round(place) === first) return first;
  }
  return null;
}

function heightAt(curve, place) {
  const before = curve[Math.floor(place)];
  const after = curve[Math.ceil(place)];
  return before + (place % 1) * (after - before);
}
