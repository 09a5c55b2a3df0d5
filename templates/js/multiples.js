// Small multiples of what-if curves: in order of effect, and on one vertical axis.
import { choose, sectionOf } from "./address.js";
import { byId, element, indexOfLeast } from "./dom.js";
import { Figure, withValues } from "./figure.js";
import { state, watch } from "./state.js";

const PANELS_AT_FIRST = 12;
const STEP_OF_ARROW = { ArrowRight: 1, ArrowLeft: -1 };

// Returns a function that shows plots in partials/multiples.html. If `describe` is given, the reader
// can point at a chart, and describe(plot, point) gives the readout for that grid point.
export function startMultiples(describe = null) {
  const showAll = byId("all-profiles");
  const readout = byId("profile-readout");
  let figures = [];
  let current = [];

  function show(plots) {
    current = plots;
    const ordered = [...plots].sort((one, other) => effectOf(other) - effectOf(one));
    const shown = state.every ? ordered : ordered.slice(0, PANELS_AT_FIRST);
    const alsoCover = extentOf(plots.flatMap((plot) => plot.values.extent));
    showAll.hidden = shown.length === plots.length;
    for (const figure of figures) figure.remove();
    figures = shown.map((plot) => {
      const figure = new Figure(byId("profile-panels").appendChild(element("figure")));
      figure.show({ ...withValues(plot, { alsoCover }), legend: [] });
      if (describe) allowReading(figure, (point) => read(figure, point));
      return figure;
    });
    readout.hidden = !describe;
    readout.classList.remove("active");
    readout.textContent = "Point at a chart, tap it, or use the arrow keys, to read a value.";
  }

  function read(figure, point) {
    for (const { main } of figures) {
      const lit = main === figure.main ? point : -1;
      if (main.litRow !== lit) main.light(lit);
    }
    readout.classList.add("active");
    readout.replaceChildren(...describe(figure.plot, point));
  }

  showAll.addEventListener("click", () => choose({ every: true, section: sectionOf(showAll) }));
  watch(["every"], () => show(current));
  return show;
}

export function extentOf(values) {
  const known = values.filter(Number.isFinite);
  if (!known.length) return [0, 0];
  return [Math.min(...known), Math.max(...known)];
}

function effectOf(plot) {
  const extents = plot.data.series.map(({ curve }) => extentOf(curve));
  return Math.max(...extents.map(([low, high]) => high - low));
}

// Calls `onPoint` with the grid point that the reader points at, or steps to.
function allowReading({ main, plot }, onPoint) {
  const area = main.container;
  const xs = plot.layout.x;

  function readAtPointer(event) {
    const at = main.locate(event);
    if (at) onPoint(indexOfLeast(xs.map((x) => Math.abs(x - at.x))));
  }

  area.tabIndex = 0;
  area.setAttribute("aria-describedby", "profile-readout");
  area.addEventListener("pointermove", readAtPointer);
  area.addEventListener("click", readAtPointer);
  area.addEventListener("keydown", (event) => {
    if (!(event.key in STEP_OF_ARROW)) return;
    event.preventDefault();
    onPoint(Math.max(0, Math.min(main.litRow + STEP_OF_ARROW[event.key], xs.length - 1)));
  });
}
