// What each of a feature's three charts shows, given the reader's choices.
import { paint } from "./dom.js";
import { along, line, minus } from "./records.js";
import { state } from "./state.js";
import { extent, numberText, padded, roundTicks } from "./ticks.js";
import { curvesOf, page } from "./unpack.js";

export const layoutOf = (feature) => feature.layouts[state.spacing] ?? feature.layouts.value;
export const anchorText = (feature) => `${feature.name} = ${feature.points[state.anchor]}`;

export function axisTitle(feature) {
  return layoutOf(feature) === feature.layouts.value ? feature.title : `${feature.title}, spaced by quantile`;
}

export function scenes(feature, colours) {
  const index = Math.min(state.scale, page.outputs[state.output].scales.length - 1);
  const [view, scale] = [feature.views[index], page.outputs[state.output].scales[index]];
  const shared = { feature, colours, layout: layoutOf(feature), axisTitle: axisTitle(feature) };
  const ale = state.ale && index === 0 ? feature.ale : null;
  return {
    ice: { ...shared, ...levels(view, scale, ale), strip: distribution(shared.layout) },
    cice: { ...shared, ...changes(feature, view, scale, ale), strip: distribution(shared.layout) },
    dice: view.slopes ? { ...shared, ...slopes(feature, view, scale, shared.layout) } : null,
  };
}

function limitsOf(arrays, sharedLimits) {
  return padded(extent([...arrays, ...(state.limits === "shared" ? [sharedLimits] : [])].filter(Boolean)));
}

function levels({ curves: packed, average, band }, scale, ale) {
  const curves = band ? [] : curvesOf(packed);
  const caption = band ? `${scale.quantity}: the average, and the middle 80% of rows` : scale.quantity;
  return { curves, average, ale, band, caption, limits: limitsOf([...curves, average, ale, ...(band ?? [])], scale.levels) };
}

function changes(feature, view, scale, aleLevels) {
  const centred = (curve) => curve && minus(curve, curve[state.anchor]);
  const [curves, average, ale] = [curvesOf(view.curves).map(centred), centred(view.average), centred(aleLevels)];
  const second = scale.range ? `; right: as a share of ${scale.rangeOf} range` : "";
  const caption = `change in ${scale.quantity} from ${anchorText(feature)}${second}`;
  const limits = limitsOf([...curves, average, ale], scale.changes);
  return { curves, average, ale, caption, limits, range: scale.range, zero: true };
}

function slopes(feature, view, scale, { x }) {
  const [curves, points] = [curvesOf(view.slopes), feature.points.length];
  const shade = view.regions.map(([start, end]) => ({ x: along(x, start), x2: along(x, end) }));
  const strip = {
    axis: stripAxis(Math.max(...view.slopeSd), (value) => numberText(value)),
    data: {
      shade: shade.map((record) => ({ ...record })),
      band: view.slopeSd.map((y, point) => ({ x: x[point], y, y2: 0 })),
      bold: line(x, view.slopeSd, points, "sd", paint("accent")),
    },
  };
  const caption = `slope of ${scale.quantity}, per ${feature.per} of ${feature.name}`;
  const limits = padded(extent([...curves, view.averageSlope, [0]]));
  return { curves, average: view.averageSlope, caption, limits, shade, strip, zero: true };
}

function distribution({ bars }) {
  const boxes = bars.filter((bar) => bar[2]).map(([x, x2, y]) => ({ x, x2, y, y2: 0, colour: paint("bar") }));
  const axis = stripAxis(Math.max(...bars.map((bar) => bar[2])), (share) => `${numberText(100 * share)}%`);
  return { axis, data: { boxes } };
}

function stripAxis(top, text) {
  const yTicks = top ? [0, roundTicks([0, top], 4).ticks.at(-1)] : [0];
  return { yDomain: [0, top * 1.05 || 1], yTicks, yLabels: yTicks.map((tick) => (tick ? text(tick) : "0")) };
}
