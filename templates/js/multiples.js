// Small multiples of what-if curves: in order of effect, and on one vertical axis.
import { choose, sectionOf } from "./address.js";
import { byId, element } from "./dom.js";
import { Figure, withValues } from "./figure.js";
import { state, watch } from "./state.js";

const PANELS_AT_FIRST = 12;

// Returns a function that shows plots in partials/multiples.html.
export function startMultiples() {
  const showAll = byId("all-profiles");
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
      return figure;
    });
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
